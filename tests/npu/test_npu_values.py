"""Every route against the oracle, or against the CPU, which test_values.py holds to it."""

import itertools
import math
from functools import partial

import oracle
import pytest
import samples
import torch
from npu_support import assert_divides, assert_matches, to_npu
from releases import can_be_passed
from samples import DTYPES_AND_MODES, FLOATS, INTEGERS, ORDERED, each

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

pytestmark = pytest.mark.usefixtures("casts_that_saturate")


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
        assert_divides(partial(div_v3, mode=mode), div_v3(x.npu(), y.npu(), mode), x, y, expected)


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


ROUNDING_FUNCTIONS = {
    floor_divide: oracle.floor_divide,
    remainder: oracle.remainder,
    fmod: oracle.fmod,
    partial(div, rounding_mode="trunc"): partial(oracle.divide, mode=oracle.TRUNC),
    partial(div, rounding_mode="ceil"): oracle.ceil_divide,
    partial(div, rounding_mode="round"): oracle.round_divide,
    lambda x, y: divmod(x, y)[0]: oracle.floor_divide,
    lambda x, y: divmod(x, y)[1]: oracle.remainder,
}


def near_ties(dtype):
    """Dividends within one of an odd multiple of half the divisor."""
    limits = torch.iinfo(dtype)
    x, y = (operand.tolist() for operand in samples.nearly_exact_pairs(dtype, 300))
    x = [min(max(a + b // 2, limits.min), limits.max) for a, b in zip(x, y, strict=True)]
    return torch.tensor(x, dtype=dtype), torch.tensor(y, dtype=dtype)


@each("dtype", INTEGERS)
def test_the_drop_in_divides_integers_exactly(dtype):
    edges, limits = samples.edge_values(dtype), torch.iinfo(dtype)
    divisors = samples.without_zeros(edges)
    ends = torch.cat([divisors[:2], divisors[len(edges) // 2 - 2 :][:4], divisors[-2:]])
    numbers = {1, 2, 6, 7, 64, limits.max // 2 + 1, limits.max, limits.min}
    numbers |= {-1, -2, -7} if dtype.is_signed else set()
    pairs = [samples.nearly_exact_pairs(dtype, 300), near_ties(dtype)]
    pairs += [(edges[::3, None].clone(), ends), (torch.tensor(100, dtype=dtype), divisors)]
    pairs += [(edges, number) for number in filter(can_be_passed, numbers - {0})]
    for x, y in pairs:
        on_npu = x.npu() if x.dim() else 100, y.npu() if torch.is_tensor(y) else y
        for ours, right in ROUNDING_FUNCTIONS.items():
            assert_matches(ours(*on_npu), right(x, y))


@each("dtype", FLOATS)
def test_the_drop_in_divides_floats_exactly(dtype):
    x, y = samples.hard_float_pairs(dtype, 400)
    tiny = torch.finfo(dtype).tiny
    few = torch.cat([x[::9], samples.edge_values(dtype), (torch.arange(-50, 50) * 20.5).to(dtype)])
    numbers = [0.1, 41, -7.0, 1, 0.25, 360, 1009, 2 * math.pi, 3 * tiny / 4, -3e37, 2.0**-140]
    numbers += [0.0, -0.0, math.inf, -math.inf, math.nan]
    for dividend, divisor in ((x, y), *((few, number) for number in numbers)):
        on_npu = dividend.npu(), divisor.npu() if torch.is_tensor(divisor) else divisor
        for ours, right in {div: oracle.divide, **ROUNDING_FUNCTIONS}.items():
            assert_divides(ours, ours(*on_npu), dividend, divisor, right(dividend, divisor))


@each("dtype", FLOATS[:3])
def test_any_float_beside_a_special_one(dtype):
    limits, edges = torch.finfo(dtype), samples.edge_values(dtype)
    near_ends = samples.random_pair(dtype, 60)[0].tanh()
    floats = torch.cat(
        [samples.random_bits(dtype, 80), near_ends * limits.max, near_ends * limits.tiny]
    )
    pairs = [samples.all_pairs(floats, edges), samples.all_pairs(edges, floats)]
    for x, y in (*pairs, (floats, limits.max), (floats, -limits.max)):
        quotient, rest = divmod(x.npu(), y.npu() if torch.is_tensor(y) else y)
        assert_matches(quotient, oracle.floor_divide(x, y))
        assert_matches(rest, oracle.remainder(x, y))


@each("dtype", FLOATS)
def test_floats_in_other_shapes(dtype):
    x, y = samples.random_pair(dtype, (2, 1, 2, 1, 2, 1), (1, 2, 1, 2, 1, 2))
    single = torch.tensor(0.1)
    for pair in ((x, y), (x.flatten()[0], y), (x, single), (x.flatten()[0], y.flatten()[0])):
        for ours in ROUNDING_FUNCTIONS:
            assert_divides(ours, ours(*map(to_npu, pair)), *pair)
            assert_divides(ours, ours(7.5, to_npu(pair[1])), 7.5, pair[1])


def test_the_reported_floats():
    def of(*values):
        return torch.tensor(values).npu()

    assert remainder(of(1e9), 7).item() == remainder(of(1e9), of(7.0)).item() == 6
    assert fmod(of(1.0), math.inf).item() == 1
    assert 0 <= remainder(of(1e30), 1e-10).item() < 1e-10
    assert floor_divide(of(16777222.0), 3).item() == 5592407
    assert [part.item() for part in divmod(of(1.0), 0.1)] == [9, pytest.approx(0.1)]


def test_int32_by_scalars_up_to_and_past_the_limit_of_two_passes():
    x = torch.cat([samples.edge_values(torch.int32), samples.random_bits(torch.int32, 1000)])
    for size in (2, 3, 255, 1009, 2**23 - 1025, 2**23 - 1024, 2**23 - 1023, 2**24 - 1, 2**24 + 1):
        near = (x.long() // size * size + torch.arange(len(x)) % 3 - 1).int()
        for number, dividends in itertools.product((size, -size), (x, near)):
            results = remainder(dividends.npu(), number), floor_divide(dividends.npu(), number)
            assert_matches(results[0], oracle.remainder(dividends, number))
            assert_matches(results[1], oracle.floor_divide(dividends, number))


@each("other_dtype", [torch.bool, torch.uint8, torch.int16, torch.int64, torch.float64])
@each("dtype", [torch.int8, torch.int32, torch.float16, torch.float32])
def test_the_drop_in_promotes(dtype, other_dtype):
    x, y = torch.tensor([100, 7, 9], dtype=dtype), torch.tensor([1, 2, 4]).to(other_dtype)
    for operands in ((x, y), (x, y[1]), (x[1], y), (x, y[1:2]), (x, 0.25)):
        on_npu = [o.npu() if torch.is_tensor(o) else o for o in operands]
        for function in (div, floor_divide, remainder):
            assert_matches(function(*on_npu), function(*operands), function is div)


@each("dtype", INTEGERS)
def test_an_out_of_another_integer_dtype_wraps(dtype):
    x = samples.edge_values(dtype)
    x = x[: len(x) // 2 * 2].view(2, -1).t()
    for out_dtype in INTEGERS:
        out = torch.empty(x.shape, dtype=out_dtype)
        assert_matches(floor_divide(to_npu(x), 1, out=out.npu()), floor_divide(x, 1, out=out))


def test_remainders_promote_and_write_into_slices():
    x, y = torch.tensor([2**30 + 1, -7], dtype=torch.int32), torch.tensor([2, 3], dtype=torch.uint8)
    assert remainder(x.npu(), y.npu()).tolist() == [1, 2]
    # The second remainder does not fit int32, and wraps.
    for large in (torch.tensor(2**32 + 5).npu(), torch.tensor(2**32 + 5), 2**32 + 5):
        assert remainder(x.npu(), large).tolist() == [2**30 + 1, -2]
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


def test_a_rank_above_8_is_refused():
    with pytest.raises(RuntimeError, match="rank 9, but an NPU supports at most 8"):
        floor_divide(torch.ones([1] * 9).npu(), 2)


def test_div_no_nan():
    for dtype in (torch.float32, torch.float16, torch.float64, torch.int32, torch.complex64):
        x, y = (torch.tensor(values, dtype=dtype).npu() for values in ([7, 7, 0], [2, 0, 0]))
        assert div_no_nan(x, y).tolist() == [3.5, 0, 0]
        assert not div_no_nan(-x, y).cpu().real.signbit()[1:].any()
        assert (div_no_nan(x, 0).tolist(), div_no_nan(x, 2).tolist()) == ([0] * 3, [3.5, 3.5, 0])


def test_unravel_index():
    found = unravel_index(torch.tensor([0, 2**30 + 1], dtype=torch.int32).npu(), (2**29, 3))
    assert [coordinate.tolist() for coordinate in found] == [[0, 357913941], [0, 2]]
    indices = torch.arange(-5, 130)
    for shape in ((120,), (4, 5, 6), (3, 1, 8, 5)):
        found = unravel_index(indices.npu(), shape)
        for actual, expected in zip(found, torch.unravel_index(indices, shape), strict=True):
            assert_matches(actual, expected)
