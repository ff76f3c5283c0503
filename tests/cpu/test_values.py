"""The arithmetic, on flat operands. The decompositions must give the same values."""

import itertools
from fractions import Fraction

import numpy as np
import oracle
import pytest
import samples
import torch
from oracle import FLOOR, REAL, TRUNC, assert_quotient, assert_same
from other_devices import Decomposed
from samples import DTYPES_AND_MODES, FLOATS, INTEGERS, LENGTHS, ORDERED, each

import torch_divv3

pytestmark = pytest.mark.kernels


@pytest.fixture(params=["kernels", "decomposition"])
def ours(request):
    device = "cuda" if torch.cuda.is_available() else "cpu"
    return torch_divv3 if request.param == "kernels" else Decomposed(device)


@each("dtype, mode", DTYPES_AND_MODES)
def test_limits_and_special_values(ours, dtype, mode):
    x, y = samples.edge_pairs(dtype)
    assert_quotient(ours.div_v3(x, y, mode), x, y, mode)


@each("dtype, mode", DTYPES_AND_MODES)
def test_random_bits(ours, dtype, mode):
    count = 3000 if dtype.is_complex else 30_000
    x = samples.random_bits(dtype, count)
    y = samples.without_zeros(samples.random_bits(dtype, count, seed=1))
    assert_quotient(ours.div_v3(x, y, mode), x, y, mode)


@each("dtype", [torch.int8, torch.uint8])
def test_every_pair_of_bytes(ours, dtype):
    values = torch.arange(256).to(dtype)
    x, y = samples.all_pairs(values, values[1:])
    for mode in (REAL, TRUNC, FLOOR):
        expected = oracle.divide(x, y, mode)
        assert_same(ours.div_v3(x, y, mode), expected)
        by_numbers = [ours.div_v3(values, number, mode) for number in values[1:].tolist()]
        assert_same(torch.stack(by_numbers, 1).flatten(), expected)
    x, y = samples.all_pairs(values, values)
    assert_same(ours.greater(x, y), oracle.greater(x, y))


@each("dtype", INTEGERS)
@each("mode", [TRUNC, FLOOR])
def test_integers_next_to_a_multiple_of_the_divisor(ours, dtype, mode):
    x, y = samples.nearly_exact_pairs(dtype, 30_000)
    assert_quotient(ours.div_v3(x, y, mode), x, y, mode)
    # In order of size, whole vectors are small enough for the shortcuts, up to their bounds.
    sizes = np.maximum(*(abs(oracle.to_numpy(operand).astype(float)) for operand in (x, y)))
    x, y = (torch.from_numpy(operand.numpy()[np.argsort(sizes)]) for operand in (x, y))
    assert_quotient(ours.div_v3(x, y, mode), x, y, mode)


@each("dtype, mode", DTYPES_AND_MODES)
def test_a_repeated_operand(ours, dtype, mode):
    values = samples.edge_values(dtype)
    divisors = samples.without_zeros(values)
    if dtype.is_complex:
        values, divisors = values[::5].clone(), divisors[::7].clone()
    for divisor in divisors:
        assert_quotient(ours.div_v3(values, divisor, mode), values, divisor, mode)
    for dividend in values[::3]:
        assert_quotient(ours.div_v3(dividend, divisors, mode), dividend, divisors, mode)


@each("dtype, mode", DTYPES_AND_MODES)
def test_a_result_does_not_depend_on_length_or_position(ours, dtype, mode):
    x, y = samples.random_pair(dtype, LENGTHS[-1] + 3)
    for left, right in ((x, y), (x, y[0]), (x[0], y)):
        whole = ours.div_v3(left, right, mode)
        assert_quotient(whole, left, right, mode)
        for length in LENGTHS:
            part = slice(length % 4, length % 4 + length)
            operands = (operand[part] if operand.dim() else operand for operand in (left, right))
            assert_same(ours.div_v3(*operands, mode), whole[part])


@each("dtype, mode", [pair for pair in DTYPES_AND_MODES if pair[0].itemsize >= 4])
def test_wide_elements_with_gaps(ours, dtype, mode):
    x, y = samples.random_pair(dtype, 5 * LENGTHS[-1])
    for length in LENGTHS[::4]:
        # Each ends with its storage, where AddressSanitizer sees a read that goes too far.
        views = {step: np.s_[-1 - step * (length - 1) :: step] for step in range(1, 6)}
        lefts, rights = (x[views[4]], x[views[1]], x[0]), (y[views[n]] for n in (2, 3, 5))
        for left, right in itertools.product(lefts, rights):
            assert_quotient(ours.div_v3(left, right, mode), left, right, mode)
            if not dtype.is_complex:
                assert_same(ours.greater(left, right), oracle.greater(left, right))


@each("dtype", FLOATS)
@each("number", [3, 0.1, 2049, 1e5, 1e-9, 1e300, 2**63 + 1, 0, -0.0, np.inf, np.nan])
def test_a_number_is_not_narrowed_to_16_bits_to_divide_but_is_to_compare(ours, dtype, number):
    x = torch.cat([samples.edge_values(dtype), torch.arange(1, 1001).to(dtype)])
    for mode in (REAL, TRUNC, FLOOR):
        assert_quotient(ours.div_v3(x, number, mode), x, number, mode)
    assert_same(ours.greater(x, number), oracle.greater(x, number))


@each("dtype", FLOATS)
def test_exact_quotients_which_a_reciprocal_would_miss(ours, dtype):
    multiples = torch.arange(1, 3).to(dtype).repeat(20)
    for number in range(1, 128):
        assert_same(ours.div_v3(multiples * number, number, FLOOR), multiples)


@each("dtype", samples.COMPLEX)
def test_a_complex_number_by_itself_is_one(ours, dtype):
    x = samples.random_values(dtype, 1000)
    assert ours.div_v3(x, x, REAL).tolist() == [1] * 1000


@each("dtype", samples.COMPLEX)
def test_a_real_or_imaginary_divisor_rounds_each_part_once(ours, dtype):
    real = dtype.to_real()
    a, b, c = (
        torch.cat([samples.random_values(real, 3000, seed), samples.random_bits(real, 3000, seed)])
        for seed in range(3)
    )
    is_finite = a.isfinite() & b.isfinite() & c.isfinite() & (c != 0)
    a, b, c = a[is_finite], b[is_finite], c[is_finite]
    x, zeros = torch.complex(a, b), torch.zeros_like(c)
    assert torch.equal(ours.div_v3(x, torch.complex(c, zeros), REAL), torch.complex(a / c, b / c))
    assert torch.equal(ours.div_v3(x, torch.complex(zeros, c), REAL), torch.complex(b / c, -a / c))


@each("dtype", ORDERED)
def test_greater(ours, dtype):
    values = samples.edge_values(dtype)
    random = samples.random_bits(dtype, 30_000), samples.random_bits(dtype, 30_000, seed=1)
    for x, y in (samples.all_pairs(values, values), random):
        assert_same(ours.greater(x, y), oracle.greater(x, y))
    for single in values:
        assert_same(ours.greater(values, single), oracle.greater(values, single))
        assert_same(ours.greater(single, values), oracle.greater(single, values))
    for length in LENGTHS:
        x, y = (operand[1 : 1 + length] for operand in random)
        assert_same(ours.greater(x, y), oracle.greater(x, y))


@each("dtype", FLOATS)
def test_pythons_floor(ours, dtype):
    random = samples.random_bits(dtype, 30_000), samples.random_bits(dtype, 30_000, seed=1)
    tenths = torch.arange(-1000, 1001).to(dtype), torch.full((2001,), 0.1, dtype=dtype)
    for x, y in (samples.edge_pairs(dtype), random, tenths, samples.large_quotients(dtype)):
        assert_same(ours.floor_divide(x, y), oracle.floor_divide(x, y))
    assert_same(ours.floor_divide(tenths[0], 0.1), oracle.floor_divide(tenths[0], 0.1))


def assert_remainders_and_ceiling(ours, x, y):
    rest = oracle.remainder(x, y)
    assert_same(ours.remainder(x, y), rest)
    assert_same(ours.fmod(x, y), oracle.fmod(x, y))
    assert_same(ours.div(x, y, rounding_mode="ceil"), oracle.ceil_divide(x, y))
    assert_same(ours.div(x, y, rounding_mode="round"), oracle.round_divide(x, y))
    for got, right in zip(ours.divmod(x, y), (oracle.floor_divide(x, y), rest), strict=True):
        assert_same(got, right)


@each("dtype", ORDERED)
def test_remainders_and_the_ceiling(ours, dtype):
    x, y = (samples.random_bits(dtype, 10_000, seed) for seed in (0, 1))
    pairs = [samples.edge_pairs(dtype), (x, samples.without_zeros(y))]
    pairs.append(samples.random_pair(dtype, 3000))
    if dtype.itemsize == 1:
        values = torch.arange(256).to(dtype)
        pairs.append(samples.all_pairs(values, values[1:]))
    elif dtype.is_floating_point:
        tenths = torch.arange(-1000, 1001).to(dtype), torch.full((2001,), 0.1, dtype=dtype)
        pairs += [samples.large_quotients(dtype), samples.hard_float_pairs(dtype), tenths]
    else:
        pairs.append(samples.nearly_exact_pairs(dtype, 10_000))
        pairs.append(samples.nearly_exact_pairs(dtype, 10_000, halves=True))
        pairs.append([(t % 1000 + 1).to(dtype) for t in samples.random_pair(torch.int64, 1000)])
    for x, y in pairs:
        assert_remainders_and_ceiling(ours, x, y)


@each("dtype", ORDERED)
def test_remainders_and_the_ceiling_with_a_repeated_operand(ours, dtype):
    values = samples.edge_values(dtype)
    divisors = samples.without_zeros(values)
    for divisor in divisors[:: 1 if len(divisors) < 100 else 3]:
        assert_remainders_and_ceiling(ours, values, divisor)
    for dividend in values[::29]:
        assert_remainders_and_ceiling(ours, dividend, divisors)
    assert_remainders_and_ceiling(ours, values, 0.1 if dtype.is_floating_point else 7)


@each("dtype", samples.INTEGERS)
def test_ties_by_one_divisor_go_to_the_even_integer(ours, dtype):
    limits = torch.iinfo(dtype)
    for divisor in (2, -2, 3, 6, -10, 100, limits.max - 1, limits.max // 2 + 1, limits.min or 1):
        tops = [limit // divisor * divisor for limit in (limits.min, 0, limits.max)]
        near = {
            top + k * divisor // 2 + n for top in tops for k in range(-5, 6) for n in (-1, 0, 1)
        }
        if divisor >= limits.min:
            x = torch.tensor([n for n in near if limits.min <= n <= limits.max], dtype=dtype)
            y = torch.tensor(divisor, dtype=dtype)
            assert_same(ours.div(x, y, rounding_mode="round"), oracle.round_divide(x, y))


@each("dtype", [torch.float32, torch.float64])
def test_a_remainder_by_one_float_where_its_reciprocal_misleads(ours, dtype):
    wholes = (2 ** torch.linspace(0, 54, 400, dtype=torch.float64)).floor() - 1
    quotients = (wholes[:, None] + torch.tensor([0, 0.25, 0.5, 0.625, 0.75])).flatten()
    divisors = [0.1, 3, 7, 49, -7, 1 + torch.finfo(dtype).eps, 2**-59.5, 2**59.5, 2**-61, 2**61]
    for divisor in torch.tensor(divisors, dtype=dtype):
        for centre in ((sign * quotients * divisor).to(dtype) for sign in (1, -1)):
            for x in (centre, centre.nextafter(centre * 2), centre.nextafter(centre / 2)):
                assert_same(ours.remainder(x, divisor), oracle.remainder(x, divisor))


@each("dtype", [torch.int64, torch.uint64])
def test_64_bit_integers_on_both_sides_of_32_bits(ours, dtype):
    """Vectors whose values and divisor fit 32 bits take a shortcut."""
    for divisor in (1, 2, 3, 7, 640, 2**31 - 1, 2**31, 2**31 + 1, 2**32 - 1, 2**32, 2**32 + 1):
        top = (2**32 - 1) // divisor * divisor
        near = [max(n + step, 0) for n in (0, divisor, top, 2**32) for step in range(-8, 8)]
        signs = (1, -1) if dtype.is_signed else (1,)
        for sign, divisor_sign in itertools.product(signs, signs):
            x = torch.tensor([sign * n for n in sorted(near)], dtype=dtype)
            assert_remainders_and_ceiling(ours, x, divisor_sign * divisor)


@each("dtype", [torch.float32, torch.float64])
def test_float_remainders_against_fractions(ours, dtype):
    x, y = (samples.random_bits(dtype, 500, seed).nan_to_num(1, 2, 3) for seed in (2, 3))
    for a, b, got in zip(x.tolist(), y.tolist(), ours.fmod(x, y).tolist(), strict=True):
        assert Fraction(got) == Fraction(a) - int(Fraction(a) / Fraction(b)) * Fraction(b)


@each("dtype", ORDERED)
def test_two_outputs_at_every_length(ours, dtype):
    x, y = samples.random_pair(dtype, LENGTHS[-1])
    for length in LENGTHS:
        assert_remainders_and_ceiling(ours, x[-length:], y[-length:])
