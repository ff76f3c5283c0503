"""Operands that every operator's tests share."""

import numpy as np
import pytest
import torch
from oracle import FLOOR, REAL, TRUNC, from_numpy, to_numpy

SIGNED = [torch.int8, torch.int16, torch.int32, torch.int64]
UNSIGNED = [torch.uint8, torch.uint16, torch.uint32, torch.uint64]
INTEGERS = SIGNED + UNSIGNED
FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
COMPLEX = [torch.complex64, torch.complex128]
ORDERED = INTEGERS + FLOATS
DTYPES = ORDERED + COMPLEX

DTYPES_AND_MODES = [
    (dtype, mode)
    for dtype in DTYPES
    for mode in ([REAL] if dtype.is_complex else [REAL, TRUNC, FLOOR])
]

# Below, at and above each multiple of every vector width, up to the widest for bytes.
LENGTHS = sorted({n + step for n in (2, 4, 8, 16, 32, 48, 64, 128, 192) for step in (-1, 0, 1)})


def name(value):
    """A readable test id."""
    return str(value).removeprefix("torch.") if isinstance(value, torch.dtype) else None


def each(names, values):
    """Parametrises a test. The keys of a dictionary of values are their ids."""
    if isinstance(values, dict):
        return pytest.mark.parametrize(names, values.values(), ids=values)
    return pytest.mark.parametrize(names, values, ids=name)


def is_integer(dtype):
    return dtype in INTEGERS


def edge_values(dtype):
    """Type limits and powers of two ±1; for floats, the special values and their neighbours."""
    if is_integer(dtype):
        limits = torch.iinfo(dtype)
        near = {2**power + step for power in range(limits.bits + 1) for step in (-2, -1, 0, 1)}
        sizes = near | {7, 10, 100, 1000, 86_400 * 10**9, limits.max // 3}
        values = {sign * size for size in sizes for sign in (1, -1)}
        fitting = sorted(value for value in values if limits.min <= value <= limits.max)
        return from_numpy(np.array(fitting, dtype=object), dtype)
    limits = torch.finfo(dtype)
    smallest = limits.tiny * limits.eps
    sizes = [0.0, smallest, limits.tiny, 1.0, 3.0, limits.max, np.inf]
    if dtype.is_complex:
        parts = [*sizes, -0.0, -limits.max / 3, -0.1, -np.inf, np.nan]
        return from_numpy([complex(real, imag) for real in parts for imag in parts], dtype)
    sizes += [3 * smallest, limits.tiny - smallest, 1 - limits.eps / 2, 1 + limits.eps]
    sizes += [0.1, 0.5, 2.0, 2.3, 7.0, 560.0, 2158.0, 1 / limits.eps - 1, 2 / limits.eps]
    return from_numpy([*sizes, *(-size for size in sizes), np.nan], dtype)


def without_zeros(values):
    """Integer zeros, which are refused as divisors, become ones."""
    if not is_integer(values.dtype):
        return values
    array = to_numpy(values)
    return from_numpy(np.where(array == 0, 1, array), values.dtype)


def all_pairs(dividends, divisors):
    """Two flat tensors that pair each dividend with each divisor."""
    rows, columns = np.indices((len(dividends), len(divisors))).reshape(2, -1)
    return (
        from_numpy(to_numpy(dividends)[rows], dividends.dtype),
        from_numpy(to_numpy(divisors)[columns], divisors.dtype),
    )


def edge_pairs(dtype):
    values = edge_values(dtype)
    return all_pairs(values, without_zeros(values))


def random_bits(dtype, shape, seed=0):
    """Any bit pattern. Integers are shifted down at random, so that all sizes of them occur."""
    generator = np.random.default_rng(seed)
    count = int(np.prod(shape))
    raw = generator.integers(0, 256, (count + 1) * dtype.itemsize, dtype=np.uint8)
    values = torch.from_numpy(raw).view(dtype)[:count]
    if is_integer(dtype):
        array = to_numpy(values)
        shifts = generator.integers(0, 8 * dtype.itemsize, count).astype(array.dtype)
        values = torch.from_numpy(array >> shifts)
    return values.reshape(shape)


def random_values(dtype, shape, seed=0):
    """Ordinary values of both signs, none of them zero."""
    if is_integer(dtype):
        return without_zeros(random_bits(dtype, shape, seed))
    generator = np.random.default_rng(seed)

    def part():
        return generator.choice([-1, 1], shape) * 2 ** generator.uniform(-4, 6, shape)

    return from_numpy(part() + 1j * part() if dtype.is_complex else part(), dtype)


def random_pair(dtype, shape, other_shape=None):
    other_shape = shape if other_shape is None else other_shape
    return random_values(dtype, shape, seed=1), random_values(dtype, other_shape, seed=2)


def nearly_exact_pairs(dtype, count, seed=0, halves=False):
    """Integer dividends within one of a multiple of the divisor, or of halfway between two."""
    limits = torch.iinfo(dtype)
    y = without_zeros(random_bits(dtype, count, seed))
    multiples = zip(random_bits(dtype, count, seed + 1).tolist(), y.tolist(), strict=True)
    near = [
        a // b * b + halves * (b // 2) + index % 3 - 1 for index, (a, b) in enumerate(multiples)
    ]
    x = [min(max(value, limits.min), limits.max) for value in near]
    return from_numpy(np.array(x, dtype=object), dtype), y


def large_quotients(dtype, count=20_000):
    """Floats whose quotients rise from 2^15 to 2^60, or as far as the dtype allows."""
    generator = np.random.default_rng(0)
    powers = np.linspace(15, 28 if dtype == torch.float16 else 60, count)
    signs = generator.choice([-1, 1], (2, count))
    x, y = signs * generator.uniform(1, 2, (2, count)) * 2 ** np.stack([powers / 2, -powers / 2])
    return from_numpy(x, dtype), from_numpy(y, dtype)


def complex_operands(dtype):
    """For comparing the bits of instruction sets: special, extreme and ordinary values."""
    bits = random_bits(dtype, 20_000), random_bits(dtype, 20_000, seed=1)
    parts = zip(edge_pairs(dtype), bits, random_pair(dtype, 20_000), strict=True)
    return [torch.cat(operand) for operand in parts]


def hard_float_pairs(dtype, count=1500, seed=0):
    """Quotients within a last place of an integer, at ordinary, huge and subnormal magnitudes."""
    generator = np.random.default_rng(seed)
    limits = torch.finfo(dtype)
    lowest, highest = np.log2(limits.tiny * limits.eps), np.log2(limits.max)
    powers = generator.uniform(0, min(4 - np.log2(limits.eps), highest - lowest), (3, count))
    below = generator.uniform(0, 3, count)
    scales = np.stack([-powers[0] / 2, highest - powers[1] - below, lowest + 8 * below])
    signs = generator.choice([-1, 1], (2, 3, count))
    with np.errstate(all="ignore"):
        y = from_numpy((signs[0] * 2**scales).ravel(), dtype)
        x = from_numpy((signs[1] * np.floor(2**powers)).ravel() * to_numpy(y), dtype)
    bits = x.view({2: torch.int16, 4: torch.int32, 8: torch.int64}[dtype.itemsize])
    bits += torch.from_numpy(generator.integers(-1, 2, len(x))).to(bits.dtype) * (x != 0)
    anywhere = random_bits(dtype, count, seed), random_bits(dtype, count, seed + 1)
    return [torch.cat(parts) for parts in zip((x, y), anywhere, edge_pairs(dtype), strict=True)]
