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
    return code


def calls_in(code):
    return code[code.index("def call(") :]


def calls_our_kernel(code):
    return "ops.torch_divv3" in calls_in(code) or "ops.cann" in calls_in(code)


def is_fused(code):
    """Whether our arithmetic is in Inductor's C++, and no division is left to a kernel of ours."""
    return "divv3::fused::divide<" in code and not calls_our_kernel(code)
