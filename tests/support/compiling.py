"""Compares compiled functions with eager ones."""

import samples
import torch
from oracle import assert_same
from torch._inductor.utils import run_and_get_code

import torch_divv3
from torch_divv3 import div, fmod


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


def every_rounding(x, y):
    quotients = [div(x, y, rounding_mode=mode) for mode in ("trunc", "ceil", "round")]
    return [*quotients, *torch_divv3.divmod(x, y), fmod(x, y)]


def hard_pairs(dtype):
    """With a tail. Dtypes that Inductor does not vectorise are fused only while they are few."""
    x, y = samples.edge_pairs(dtype)
    if dtype in (torch.int16, torch.uint16, torch.uint32, torch.uint64):
        step = len(x) // 4000 + 1
        x, y = x[::step], y[::step]
    length = (len(x) - 5) // 32 * 32 + 5
    return x[-length:].clone(), y[-length:].clone()
