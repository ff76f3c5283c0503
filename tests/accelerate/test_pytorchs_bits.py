"""accelerate() beside the PyTorch of this processor, on the operands where processors differ."""

import platform
from functools import partial

import pytest
import samples
import torch
from float_states import UNUSUAL, float_state
from oracle import assert_same
from samples import FLOATS, each
from sve import is_taken

import torch_divv3
from torch_divv3 import accelerate

ROUNDED = {
    "floor": torch.floor_divide,
    "trunc": partial(torch.div, rounding_mode="trunc"),
    "remainder": torch.remainder,
    "fmod": torch.fmod,
}
# Narrowed to 16 bits by way of float32, each of the first two becomes a tie and rounds down.
NUMBERS = [1 + 2**-11 + 2**-30, 1 + 2**-8 + 2**-30, 0.1, 6e-8, 1e-40, 65519.0, 1e300, -0.0, 2049]


def assert_taken_with_the_same_bits(function, x, y):
    expected = function(x, y)
    with accelerate() as handle:
        result = function(x, y)
    assert handle.calls == is_taken(x.dtype)
    if function in (torch.remainder, torch.fmod) and x.is_floating_point():
        # Where a quotient overflows, PyTorch gives NaN in some positions.
        quotient = x.double() / torch.as_tensor(y, dtype=torch.float64).to(x.dtype)
        is_huge = quotient.abs() > (1e300 if x.dtype == torch.float64 else 1e38)
        expected = torch.where(expected.isnan() & is_huge, result, expected)
    assert_same(result, expected)


def with_gaps(tensor):
    """PyTorch computes these in its scalar loop, where a compiler may contract."""
    return tensor.repeat_interleave(2)[::2]


@each("function", ROUNDED)
@each("dtype", FLOATS)
def test_floats_in_pytorchs_vector_and_scalar_loops(function, dtype):
    pairs = samples.edge_pairs(dtype), samples.large_quotients(dtype, 1000)
    x, y = map(torch.cat, zip(*pairs, samples.random_pair(dtype, 2000), strict=True))
    if function is ROUNDED["trunc"]:  # which is taken only on rows too short for PyTorch's vectors
        rows = x[:, None].repeat(1, 8)[:, :5]
        assert_taken_with_the_same_bits(function, rows.contiguous(), y[:, None])
        for number in NUMBERS if dtype != torch.float64 else ():  # whose rows are never that short
            assert_taken_with_the_same_bits(function, rows, number)
        return
    for layout in (torch.clone, with_gaps):
        assert_taken_with_the_same_bits(function, layout(x), layout(y))
        for number in NUMBERS:
            assert_taken_with_the_same_bits(function, layout(x[::7]), number)


@each("dtype", [torch.float16, torch.bfloat16])
def test_a_number_is_narrowed_as_pytorch_narrows_it(dtype):
    x = samples.edge_values(dtype)
    for number in NUMBERS:
        assert_taken_with_the_same_bits(lambda x, y: torch.floor_divide(y, x), x, number)
        assert_taken_with_the_same_bits(torch.div, x, number)


@each("function", ROUNDED)
@each("dtype", [torch.uint8, *samples.SIGNED])
def test_the_limits_of_integers_and_zero_divisors(function, dtype):
    x, y = samples.edge_pairs(dtype)
    if platform.machine() != "aarch64" and dtype.itemsize >= 4:  # MIN by -1 traps
        x = x.clamp(min=torch.iinfo(dtype).min + 1)
    assert_taken_with_the_same_bits(function, x, y)
    assert_taken_with_the_same_bits(function, x, 255 if dtype == torch.uint8 else -1)
    y[-1] = 0
    for divisor in (y, 0):
        with pytest.raises(RuntimeError) as theirs:
            function(x, divisor)
        with accelerate(), pytest.raises(RuntimeError) as ours:
            function(x, divisor)
        assert str(ours.value) == str(theirs.value)


@pytest.mark.kernels
@each("state", UNUSUAL)
def test_float16_overflows_and_flushes_as_in_pytorch(state):
    """Toward zero, Arm narrows an overflow to 65504, and x86 to infinity."""
    x, y = (tensor[:1024] for tensor in samples.edge_pairs(torch.float16))
    pairs = (x, y), (torch.tensor(3448), y[:64]), (x, torch.tensor(1e-3))
    with float_state(state):
        for operands in pairs:
            expected = torch.div(*operands)
            with accelerate() as handle:
                assert_same(torch.div(*operands), expected)
            assert handle.calls == 0
            # PyTorch's scalar x86 kernels narrow by additions, which follow the state.
            if platform.machine() == "aarch64" or torch_divv3.cpu_capability() != "scalar":
                assert_same(torch_divv3.div(*operands), expected)
