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

from torch_divv3._triton.division import quotient_and_remainder
from torch_divv3._triton.wrapping import plus, times


def _unspecialised_jit(kernel: Callable[..., None]) -> Any:
    names = [name for name in inspect.signature(kernel).parameters if name.islower()]
    return triton.jit(kernel, do_not_specialize=names)


@triton.jit
def _store_division(
    x: tl.tensor,
    y: tl.tensor,
    quotients: tl.tensor,
    remainders: tl.tensor,
    at: tl.tensor,
    inside: tl.tensor,
    ROUNDING: tl.constexpr,
) -> None:
    quotient, remainder = quotient_and_remainder(x, y, ROUNDING)
    if quotients is not None:
        tl.store(quotients + at, quotient, inside)
    if remainders is not None:
        tl.store(remainders + at, remainder, inside)


@triton.jit
def _flat_operand(
    start: tl.tensor, scalar: tl.tensor, at: tl.tensor, inside: tl.tensor, FORM: tl.constexpr
) -> tl.tensor:
    if FORM == "scalar":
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
    remainders: tl.tensor,
    scalar: tl.int64,
    count: tl.int32,
    X: tl.constexpr,
    Y: tl.constexpr,
    ROUNDING: tl.constexpr,
    DTYPE: tl.constexpr,
    TILE: tl.constexpr,
    TURNS: tl.constexpr,
) -> None:
    """X and Y are "scalar", "single" or "full". A result that is not wanted is None."""
    for turn in range(TURNS):
        tile = turn * tl.num_programs(0) + tl.program_id(0)
        if tile < tl.cdiv(count, TILE):
            at = tile * TILE + tl.arange(0, TILE)
            x = _flat_operand(xs, scalar, at, at < count, X).to(DTYPE)
            y = _flat_operand(ys, scalar, at, at < count, Y).to(DTYPE)
            _store_division(x, y, quotients, remainders, at, at < count, ROUNDING)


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
    remainders: tl.tensor,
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
            _store_division(x, y, quotients, remainders, at, inside, ROUNDING)
