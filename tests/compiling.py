"""Compares compiled functions with eager ones."""

import torch
from oracle import assert_same
from torch._inductor.utils import run_and_get_code


def assert_all_same(results, expected):
    for got, right in zip(results, expected, strict=True):
        assert_same(got, right)


def assert_compiles_to_eager(function, *inputs, **options):
    """Returns Inductor's code. Each run gets its own inputs, which must end up alike too."""
    eager_inputs, compiled_inputs = ([tensor.clone() for tensor in inputs] for _ in range(2))
    results, (code,) = run_and_get_code(
        torch.compile(function, fullgraph=True, **options), *compiled_inputs
    )
    expected = function(*eager_inputs)
    for got, right in zip([*results, *compiled_inputs], [*expected, *eager_inputs], strict=True):
        assert_same(got, right)
        assert got.stride() == right.stride()
    return code[code.index("def call(") :]


def is_fused(calls):
    """Whether that code leaves no division to a kernel of ours."""
    return "ops.torch_divv3" not in calls and "ops.cann" not in calls
