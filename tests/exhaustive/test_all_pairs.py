"""All 2^32 pairs of each 16-bit dtype, as two rows and with a repeated divisor."""

import itertools

import numpy as np
import pytest
import torch
from oracle import FLOOR, REAL, TRUNC, from_numpy, to_numpy
from processes import LONG_CHILD_LIMIT, LONG_TEST_LIMIT, SLOWER_SETS, choosing, python
from samples import each
from sve import takes_16_bit_floats

from torch_divv3 import accelerate, div, div_v3, divmod, fmod, greater, remainder

pytestmark = pytest.mark.timeout(LONG_TEST_LIMIT)

EVERY_PATTERN = torch.arange(2**16).to(torch.uint16)


@pytest.fixture(autouse=True)
def one_thread(set_threads):
    """On rows this short, threads only wait for each other when other tests share the cores."""
    set_threads(1)


def assert_same_bits(actual, expected, divisor):
    if not np.array_equal(actual.view(torch.uint16), expected.view(torch.uint16)):
        differs = actual.view(torch.int16) != expected.view(torch.int16)
        assert not (differs & ~(actual.isnan() & expected.isnan())).any(), f"divisor {divisor}"


def assert_drop_in(x, row, floor, modulus, truncated, ceiling):
    for y in (row, row[0]):
        results = *divmod(x, y), remainder(x, y), fmod(x, y), div(x, y, rounding_mode="ceil")
        for got, right in zip(results, (floor, modulus, modulus, truncated, ceiling), strict=True):
            assert_same_bits(got, right, row[0])


@each("dtype", [torch.int16, torch.uint16])
def test_integers(dtype):
    x = EVERY_PATTERN.view(dtype)
    wide = x.numpy().astype(np.int32)
    for divisor in x[1:]:
        number, row = divisor.item(), divisor.repeat(2**16)
        trunc = np.abs(wide) // abs(number) * np.sign(wide * np.sign(number))
        for mode, exact in ((TRUNC, trunc), (FLOOR, wide // number)):
            expected = from_numpy(exact, dtype)
            assert_same_bits(div_v3(x, row, mode), expected, number)
            assert_same_bits(div_v3(x, divisor, mode), expected, number)
        assert np.array_equal(greater(x, row), wide > number)
        floor = wide // number
        rights = floor, wide - floor * number, wide - trunc * number, -(-wide // number)
        assert_drop_in(x, row, *(from_numpy(exact, dtype) for exact in rights))
        nearest = from_numpy(np.rint(wide / number).astype(np.int32), dtype)  # in float64
        for y in (row, divisor):
            assert_same_bits(div(x, y, rounding_mode="round"), nearest, number)


@each("dtype", [torch.float16, torch.bfloat16])
@np.errstate(all="ignore")
def test_floats(dtype):
    x = EVERY_PATTERN.view(dtype)
    wide = to_numpy(x).astype(np.float32)
    for divisor, number in zip(x, wide, strict=True):
        row, quotient = divisor.repeat(2**16), wide / number
        for mode, round_off in ((REAL, np.positive), (TRUNC, np.trunc), (FLOOR, np.floor)):
            # PyTorch only narrows here, which NumPy would take hours over.
            expected = torch.from_numpy(round_off(quotient)).to(dtype)
            assert_same_bits(div_v3(x, row, mode), expected, number)
            assert_same_bits(div_v3(x, divisor, mode), expected, number)
        assert np.array_equal(greater(x, row), wide > number)


@each("dtype", [torch.float16, torch.bfloat16])
@np.errstate(all="ignore")
def test_remainders_of_floats(dtype):
    x = EVERY_PATTERN.view(dtype)
    wide = to_numpy(x).astype(np.float32)
    for positive, size in zip(x[: 2**15], wide, strict=False):
        # NumPy's fmod is slow, and the upper half of the patterns only negates the lower.
        truncated = np.fmod(wide[: 2**15], size)
        truncated = np.concatenate([truncated, -truncated])
        for divisor, number in ((positive, size), (-positive, -size)):
            opposes = (truncated != 0) & ((truncated < 0) != (number < 0))
            floor = true_floor(wide, number)
            rights = (
                floor,
                np.where(opposes, truncated + number, truncated),
                truncated,
                -np.roll(floor, 2**15),
            )
            assert_drop_in(
                x, divisor.repeat(2**16), *(torch.from_numpy(r).to(dtype) for r in rights)
            )


@takes_16_bit_floats
@each("dtype", [torch.float16, torch.bfloat16])
def test_pytorchs_steps_under_accelerate(dtype):
    x = EVERY_PATTERN.view(dtype)
    for divisor in x:
        row = divisor.repeat(2**15)  # PyTorch keeps the trunc of a longer float16 row
        for half, mode in itertools.product(x.chunk(2), ("trunc", "floor")):
            with accelerate() as handle:
                result = half.div(row, rounding_mode=mode)
            assert handle.calls == 1
            assert_same_bits(result, half.div(row, rounding_mode=mode), divisor)


def true_floor(dividends, divisor):
    """A float64 quotient of 16-bit floats is too precise to round up to an integer below 2^24."""
    quotients = dividends / divisor
    exact = np.floor(dividends.astype(np.float64) / np.float64(divisor))
    if np.isinf(divisor):
        return np.floor_divide(dividends, divisor)
    floors = np.where(abs(exact) > 2**24, quotients, exact).astype(np.float32)
    return np.where(np.isinf(dividends) & (divisor != 0), np.float32("nan"), floors)


@pytest.mark.parametrize("name", [name for name in SLOWER_SETS if name != "scalar"])
def test_on_narrower_vectors(name):
    arguments = "-m", "pytest", "-q", __file__, "-k", "integers or floats or steps"
    python(*arguments, timeout=LONG_CHILD_LIMIT, **choosing(name))
