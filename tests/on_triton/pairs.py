"""Integer operands that are hard to divide. The exhaustive tests use them without Triton."""

import numpy as np


def hard_pairs(dtype, count, seed=0):
    """NumPy arrays. Dividends lie at and beside multiples and half multiples of the divisor."""
    random, limits = np.random.default_rng(seed), np.iinfo(str(dtype).removeprefix("torch."))

    def draw():
        return random.integers(limits.min, limits.max, count, limits.dtype, endpoint=True)

    def shifts():
        return random.integers(0, limits.bits, count, limits.dtype)

    def beside(values):
        return values + random.integers(-1, 2, count, np.int8).astype(limits.dtype)

    def one_in(chance):
        return random.integers(0, chance, count, np.int8) == 0

    y = np.where(one_in(4), beside((draw() % 2 * 2 - 1) << shifts()), draw() >> shifts())
    y[y == 0] = 1
    x = np.where(one_in(2), draw(), draw() >> shifts())
    x = np.where(one_in(8), beside(np.full_like(x, limits.min)), x)
    with np.errstate(over="ignore"):
        near_multiple = beside(x - np.fmod(x, y) + (y >> 1) * one_in(2))
    return np.where(one_in(4), x, near_multiple), y
