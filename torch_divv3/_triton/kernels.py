# mypy: allow-untyped-decorators
"""The kernels behind TORCH_DIVV3_TRITON.

No argument is specialised, and every scalar is typed, so a new size or divisor compiles nothing.
A program takes up to TURNS tiles. Huawei's compiler overlaps loads with arithmetic only in a `for`.
Its length is constant, because beside NumPy 2.4 triton-ascend's interpreter runs no other.
"""

import inspect
from collections.abc import Callable
from typing import Any

import triton
import triton.language as tl

from torch_divv3._triton.division import quotient_and_rest
from torch_divv3._triton.wrapping import plus, times


def _unspecialised_jit(kernel: Callable[..., None]) -> Any:
    names = [name for name in inspect.signature(kernel).parameters if name.islower()]
    return triton.jit(kernel, do_not_specialize=names)


@triton.jit
def _store_division(
    x: tl.tensor,
    y: tl.tensor,
    quotients: tl.tensor,
    rests: tl.tensor,
    at: tl.tensor,
    inside: tl.tensor,
    ROUNDING: tl.constexpr,
) -> None:
    quotient, remainder = quotient_and_rest(x, y, ROUNDING)
    if quotients is not None:
        tl.store(quotients + at, quotient, inside)
    if rests is not None:
        tl.store(rests + at, remainder, inside)


@triton.jit
def _flat_operand(
    start: tl.tensor, scalar: tl.tensor, at: tl.tensor, inside: tl.tensor, FORM: tl.constexpr
) -> tl.tensor:
    if FORM == "number":
        values = scalar
    elif FORM == "single":
        values = tl.load(start)
    else:
        values = tl.load(start + at, inside, 1)
    return values


@_unspecialised_jit
def divide_flat(
    xs: tl.tensor,
    ys: tl.tensor,
    quotients: tl.tensor,
    rests: tl.tensor,
    scalar: tl.int64,
    count: tl.int32,
    X: tl.constexpr,
    Y: tl.constexpr,
    ROUNDING: tl.constexpr,
    DTYPE: tl.constexpr,
    TILE: tl.constexpr,
    TURNS: tl.constexpr,
) -> None:
    """X and Y are "number", "single" or "full". A result that is not wanted is None."""
    for turn in range(TURNS):
        tile = turn * tl.num_programs(0) + tl.program_id(0)
        if tile < tl.cdiv(count, TILE):
            at = tile * TILE + tl.arange(0, TILE)
            x = _flat_operand(xs, scalar, at, at < count, X).to(DTYPE)
            y = _flat_operand(ys, scalar, at, at < count, Y).to(DTYPE)
            _store_division(x, y, quotients, rests, at, at < count, ROUNDING)


@triton.jit
def _operand_in_rows(
    start: tl.tensor,
    scalar: tl.tensor,
    stride: tl.tensor,
    row: tl.tensor,
    column: tl.tensor,
    rows: tl.tensor,
    columns: tl.tensor,
    FORM: tl.constexpr,
) -> tl.tensor:
    if FORM == "full":
        inside = (row < rows)[:, None] & (column < columns)[None, :]
        values = tl.load(start + times(row[:, None], stride) + column[None, :], inside, 1)
    elif FORM == "row":
        values = tl.load(start + column, column < columns, 1)[None, :]
    elif FORM == "column":
        values = tl.load(start + times(row, stride), row < rows, 1)[:, None]
    else:
        values = _flat_operand(start, scalar, None, None, FORM)
    return values


@_unspecialised_jit
def divide_rows(
    xs: tl.tensor,
    ys: tl.tensor,
    quotients: tl.tensor,
    rests: tl.tensor,
    scalar: tl.int64,
    rows: tl.int32,
    columns: tl.int32,
    x_stride: tl.int32,
    y_stride: tl.int32,
    out_stride: tl.int32,
    X: tl.constexpr,
    Y: tl.constexpr,
    ROUNDING: tl.constexpr,
    DTYPE: tl.constexpr,
    HEIGHT: tl.constexpr,
    WIDTH: tl.constexpr,
    TURNS: tl.constexpr,
) -> None:
    """X and Y may also be "row" or "column". A stride leads from one row to the next.

    The offset of a masked row may wrap.
    """
    across = tl.cdiv(columns, WIDTH)
    for turn in range(TURNS):
        tile = turn * tl.num_programs(0) + tl.program_id(0)
        if tile < across * tl.cdiv(rows, HEIGHT):
            row = tile // across * HEIGHT + tl.arange(0, HEIGHT)
            column = tile % across * WIDTH + tl.arange(0, WIDTH)
            x = _operand_in_rows(xs, scalar, x_stride, row, column, rows, columns, X).to(DTYPE)
            y = _operand_in_rows(ys, scalar, y_stride, row, column, rows, columns, Y).to(DTYPE)
            at = plus(times(row[:, None], out_stride), column[None, :])
            inside = (row < rows)[:, None] & (column < columns)[None, :]
            _store_division(x, y, quotients, rests, at, inside, ROUNDING)


# fmt: off
@_unspecialised_jit
def unravel(
    indices: tl.tensor,
    out0: tl.tensor, out1: tl.tensor, out2: tl.tensor, out3: tl.tensor,
    out4: tl.tensor, out5: tl.tensor, out6: tl.tensor, out7: tl.tensor,
    size0: tl.int64, size1: tl.int64, size2: tl.int64, size3: tl.int64,
    size4: tl.int64, size5: tl.int64, size6: tl.int64, size7: tl.int64,
    count: tl.int32,
    RANK: tl.constexpr,
    TILE: tl.constexpr,
    TURNS: tl.constexpr,
) -> None:
    """Triton 3.2 takes no tuples, so there are eight dimensions, of which the last RANK count.

    The dimensions share one division in a loop. Eight copies take Huawei's compiler minutes.
    """
    for turn in range(TURNS):
        tile = turn * tl.num_programs(0) + tl.program_id(0)
        if tile < tl.cdiv(count, TILE):
            at = tile * TILE + tl.arange(0, TILE)
            inside = at < count
            index = tl.load(indices + at, inside, 0).to(tl.int64)
            for inner in range(RANK):
                dim = 7 - inner
                size = tl.where(
                    dim < 4,
                    _one_of_four(dim, size0, size1, size2, size3),
                    _one_of_four(dim - 4, size4, size5, size6, size7),
                )
                index, coordinate = quotient_and_rest(index, size, "floor")
                _store_in_one_of_four(dim, out0, out1, out2, out3, at, coordinate, inside)
                _store_in_one_of_four(dim - 4, out4, out5, out6, out7, at, coordinate, inside)


@triton.jit
def _one_of_four(
    place: tl.tensor, a: tl.tensor, b: tl.tensor, c: tl.tensor, d: tl.tensor
) -> tl.tensor:
    return tl.where(place < 2, tl.where(place == 0, a, b), tl.where(place == 2, c, d))


@triton.jit
def _store_in_one_of_four(
    place: tl.tensor, a: tl.tensor, b: tl.tensor, c: tl.tensor, d: tl.tensor,
    at: tl.tensor, values: tl.tensor, inside: tl.tensor,
) -> None:
    """Huawei's compiler cannot follow a pointer that is picked as the kernel runs."""
    if place == 0:
        tl.store(a + at, values, inside)
    if place == 1:
        tl.store(b + at, values, inside)
    if place == 2:
        tl.store(c + at, values, inside)
    if place == 3:
        tl.store(d + at, values, inside)
# fmt: on
