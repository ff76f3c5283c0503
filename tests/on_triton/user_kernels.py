"""Kernels as a user would write them."""

import torch
import triton
import triton.language as tl

import torch_divv3.triton as exact


@triton.jit
def _store(firsts, seconds, x, y, inside, NAME: tl.constexpr):
    if NAME == "divmod":
        result, rest = exact.divmod(x, y)
        tl.store(seconds, rest, inside)
    elif NAME == "//":
        result = x // y
    elif NAME == "*":
        result = x * y
    else:
        result = getattr(exact, NAME)(x, y)
    tl.store(firsts, result, inside)


@triton.jit
def by_block(xs, ys, firsts, seconds, count, NAME: tl.constexpr, TILE: tl.constexpr):
    at = tl.program_id(0) * TILE + tl.arange(0, TILE)
    inside = None if count is None else at < count
    _store(
        firsts + at, seconds + at, tl.load(xs + at, inside), tl.load(ys + at, inside), inside, NAME
    )


@triton.jit
def by_number(xs, y, firsts, seconds, count, NAME: tl.constexpr, TILE: tl.constexpr):
    at = tl.program_id(0) * TILE + tl.arange(0, TILE)
    inside = None if count is None else at < count
    _store(firsts + at, seconds + at, tl.load(xs + at, inside), y, inside, NAME)


@triton.jit
def by_constant(
    xs, Y: tl.constexpr, firsts, seconds, count, NAME: tl.constexpr, TILE: tl.constexpr
):
    at = tl.program_id(0) * TILE + tl.arange(0, TILE)
    inside = None if count is None else at < count
    _store(firsts + at, seconds + at, tl.load(xs + at, inside), Y, inside, NAME)


@triton.jit
def scalars(x, y, firsts, seconds, NAME: tl.constexpr):
    _store(firsts, seconds, x, y, None, NAME)


# Two dtypes, or a dtype and a constant, and what is said of them.
REFUSED = [
    ((torch.float32, torch.int32), "y is int32, but a division of floats takes only values that"),
    ((torch.int64, torch.float16), "x is int64, but a division of floats"),
    ((torch.float32, 2**24 + 1), "y is 16777217, but beside a float an integer must be"),
    ((torch.uint32, 3), "x is uint32, but must be"),
    ((torch.int64, torch.uint64), "y is uint64, but must be"),
    ((torch.int32, 2.5), "x is int32, but a division of floats"),
    ((torch.int8, 128), "y is 128, which does not fit int8"),
    ((torch.uint8, -1), "y is -1, which does not fit uint8"),
]


def whole_message(error):
    """Triton wraps an error once for each function that it passes."""
    return f"{error}{whole_message(error.__cause__)}" if error else ""
