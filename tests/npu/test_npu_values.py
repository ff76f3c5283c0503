"""Every route against the oracle, or against the CPU, which tests/test_values.py holds to it."""

from functools import partial

import oracle
import samples
import torch
from npu_support import assert_matches
from releases import can_be_passed
from samples import DTYPES_AND_MODES, INTEGERS, ORDERED, each

from torch_divv3 import (
    div,
    div_no_nan,
    div_v3,
    divmod,
    floor_divide,
    fmod,
    greater,
    remainder,
    unravel_index,
)


@each("dtype, mode", DTYPES_AND_MODES)
def test_div_v3(dtype, mode):
    pairs = [samples.random_pair(dtype, 2000)]
    if not dtype.is_complex:
        pairs.append(samples.edge_pairs(dtype))
    if dtype in INTEGERS:
        pairs.append(samples.nearly_exact_pairs(dtype, 2000))
    for x, y in pairs:
        # A stride with no factor in common with a row still meets every value of both operands.
        step = 11 if len(x) > 30_000 else 1
        x, y = x[::step].clone(), y[::step].clone()
        expected = div_v3(x, y) if dtype.is_complex else oracle.divide(x, y, mode)
        assert_matches(div_v3(x.npu(), y.npu(), mode), expected)


@each("dtype", ORDERED)
def test_greater(dtype):
    values = samples.edge_values(dtype)
    x, y = values.view(-1, 1), values[::7].clone()
    assert_matches(greater(x.npu(), y.npu()), oracle.greater(x, y))


@each("dtype", INTEGERS)
def test_integers_as_numbers(dtype):
    x, limits = samples.edge_values(dtype), torch.iinfo(dtype)
    for number in filter(can_be_passed, (limits.min or 1, 7, limits.max)):
        for mode in range(3):
            assert_matches(div_v3(x.npu(), number, mode), div_v3(x, number, mode))
    bounds = (limits.min - 1, limits.min, 7, limits.max - 1, limits.max + 1)
    for number in filter(can_be_passed, bounds):
        assert_matches(greater(x.npu(), number), greater(x, number))


@each("dtype", INTEGERS)
@each("rounding", ["trunc", "floor"])
def test_the_drop_in_divides_integers_exactly(dtype, rounding):
    x, y = samples.nearly_exact_pairs(dtype, 500)
    for operands in ((x, y), (x, 7), (100, y)):
        on_npu = (o.npu() if isinstance(o, torch.Tensor) else o for o in operands)
        assert_matches(div(*on_npu, rounding_mode=rounding), div(*operands, rounding_mode=rounding))


def test_the_drop_in_promotes_and_leaves_floats_to_torch_npu():
    x, y = torch.tensor([2**40 + 1, -7]), torch.tensor([1, 2], dtype=torch.int8)
    assert floor_divide(x.npu(), y.npu()).tolist() == [2**40 + 1, -4]
    x, y = (operand.npu() for operand in samples.random_pair(torch.float32, 500))
    for rounding in (None, "trunc", "floor"):
        expected = torch.div(x, y, rounding_mode=rounding).cpu()
        assert_matches(div(x, y, rounding_mode=rounding), expected)
    x, y = (torch.tensor([value, value]).bfloat16().npu() for value in (560, 3))
    assert floor_divide(x, y).tolist() == [186, 186]


INTEGER_FUNCTIONS = {
    remainder: oracle.remainder,
    fmod: oracle.fmod,
    partial(div, rounding_mode="ceil"): oracle.ceil_divide,
    lambda x, y: divmod(x, y)[0]: oracle.python_floor_divide,
    lambda x, y: divmod(x, y)[1]: oracle.remainder,
}


@each("dtype", INTEGERS)
def test_integer_remainders_and_ceilings_are_exact(dtype):
    edges = samples.edge_values(dtype)
    divisors = samples.without_zeros(edges)
    ends = torch.cat([divisors[:2], divisors[len(edges) // 2 - 2 :][:4], divisors[-2:]])
    pairs = samples.nearly_exact_pairs(dtype, 300), (edges[::3, None].clone(), ends), (edges, 7)
    for x, y in pairs:
        for ours, right in INTEGER_FUNCTIONS.items():
            assert_matches(ours(x.npu(), y.npu() if torch.is_tensor(y) else y), right(x, y))


def test_remainders_promote_and_write_into_slices():
    x, y = torch.tensor([2**30 + 1, -7], dtype=torch.int32), torch.tensor([2, 3], dtype=torch.uint8)
    assert remainder(x.npu(), y.npu()).tolist() == [1, 2]
    assert remainder(x.npu(), torch.tensor(2**32 + 5).npu()).tolist() == [0, 3]
    assert fmod(-7, x.npu()).tolist() == [-7, 0]
    whole = torch.full((4,), 99, dtype=torch.int32).npu()
    remainder(x.npu(), y.npu(), out=whole[::2])
    assert whole.tolist() == [1, 99, 2, 99]
    for dtype, wrapped in (
        (torch.uint8, [44, 254]),
        (torch.int16, [300, -2]),
        (torch.int32, [300, -2]),
    ):
        out = torch.empty(2, dtype=dtype).npu()
        assert floor_divide(torch.tensor([2**33 + 600, -4]).npu(), 2, out=out).tolist() == wrapped


def test_float_remainders_are_torch_npus():
    x, y = (operand.npu() for operand in samples.random_pair(torch.float32, 500))
    for ours, theirs in ((remainder, torch.remainder), (fmod, torch.fmod)):
        assert_matches(ours(x, y), theirs(x, y).cpu())
        assert_matches(ours(x, 0.5), theirs(x, 0.5).cpu())
    assert_matches(div(x, y, rounding_mode="ceil"), -floor_divide(-x, y).cpu())


def test_div_no_nan():
    for dtype in (torch.float32, torch.float16, torch.int32, torch.complex64):
        x, y = (torch.tensor(values, dtype=dtype).npu() for values in ([7, 7, 0], [2, 0, 0]))
        assert div_no_nan(x, y).tolist() == [3.5, 0, 0]
        assert (div_no_nan(x, 0).tolist(), div_no_nan(x, 2).tolist()) == ([0] * 3, [3.5, 3.5, 0])


def test_unravel_index():
    found = unravel_index(torch.tensor([0, 2**30 + 1], dtype=torch.int32).npu(), (2**29, 3))
    assert [coordinate.tolist() for coordinate in found] == [[0, 357913941], [0, 2]]
