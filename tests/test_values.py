"""The arithmetic, on flat operands. tests/neon runs these on the NEON kernels too."""

import itertools

import numpy as np
import oracle
import pytest
import samples
import torch
from oracle import FLOOR, REAL, TRUNC, assert_quotient, assert_same
from samples import DTYPES_AND_MODES, FLOATS, INTEGERS, LENGTHS, ORDERED, each

pytestmark = pytest.mark.kernels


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
    x, y = samples.random_pair(dtype, 3 * LENGTHS[-1])
    for length in LENGTHS[::4]:
        for left, right in itertools.product(
            (x[::2][:length], x[:length], x[0]), (y[::2][:length], y[::3][:length])
        ):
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
        assert_same(ours.floor_divide(x, y), oracle.python_floor_divide(x, y))
    assert_same(ours.floor_divide(tenths[0], 0.1), oracle.python_floor_divide(tenths[0], 0.1))
