# mypy: allow-untyped-decorators
"""The kernels that make one launch of a call to our operators.

No argument is specialised, and every scalar is typed, so a new size or divisor compiles nothing.
A program takes up to TURNS tiles. Huawei's compiler overlaps loads with arithmetic only in a `for`.
Its length is constant, because beside NumPy 2.4 triton-ascend's interpreter runs no other.
"""

import inspect
from collections.abc import Callable
from typing import Any

import triton
import triton.language as tl

from torch_divv3._triton.division import divide_integers
from torch_divv3._triton.floats import divide_floats
from torch_divv3._triton.wrapping import plus, times


def _unspecialised_jit(kernel: Callable[..., None]) -> Any:
    names = [name for name in inspect.signature(kernel).parameters if name.islower()]
    return triton.jit(kernel, do_not_specialize=names)


@triton.jit
def _with_sign_of(integers: tl.tensor, signs: tl.tensor) -> tl.tensor:
    """As floats, which are negative where `signs` has its top bit set."""
    bits = integers.to(tl.float32).to(tl.int32, bitcast=True)
    return (bits | (signs & -0x80000000)).to(tl.float32, bitcast=True)


@triton.jit
def _store_division(
    x: tl.tensor,
    y: tl.tensor,
    quotients: tl.tensor,
    remainders: tl.tensor,
    at: tl.tensor,
    inside: tl.tensor,
    ROUNDING: tl.constexpr,
    DTYPE: tl.constexpr,
    RESULT: tl.constexpr,
) -> None:
    if DTYPE == tl.float32:
        QUOTIENT: tl.constexpr = quotients is not None
        REMAINDER: tl.constexpr = remainders is not None
        quotient, remainder = divide_floats(x, y, ROUNDING, QUOTIENT, REMAINDER, RESULT)
    else:
        quotient, remainder = divide_integers(x.to(DTYPE), y.to(DTYPE), ROUNDING)
        if RESULT == tl.float32:  # by a positive whole float, a zero has the dividend's sign
            signs = x.to(tl.float32).to(tl.int32, bitcast=True)
            is_zero = (remainder.to(tl.float32).to(tl.int32, bitcast=True) & 0x7FFFFFFF) - 1
            quotient = _with_sign_of(quotient, signs)
            remainder = _with_sign_of(remainder, signs & is_zero)
    if quotients is not None:
        tl.store(quotients + at, quotient.to(RESULT), inside)
    if remainders is not None:
        tl.store(remainders + at, remainder.to(RESULT), inside)


@triton.jit
def _scalar_in(DTYPE: tl.constexpr, scalar: tl.tensor) -> tl.tensor:
    return scalar.to(tl.int32).to(tl.float32, bitcast=True) if DTYPE == tl.float32 else scalar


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
    RESULT: tl.constexpr,
    TILE: tl.constexpr,
    TURNS: tl.constexpr,
) -> None:
    """X and Y are "scalar", "single" or "full". A result that is not wanted is None.

    It divides in DTYPE, which is an integer or float32. For float32, `scalar` holds the bits.
    """
    value = _scalar_in(DTYPE, scalar)
    for turn in range(TURNS):
        tile = turn * tl.num_programs(0) + tl.program_id(0)
        if tile < tl.cdiv(count, TILE):
            at = tile * TILE + tl.arange(0, TILE)
            x = _flat_operand(xs, value, at, at < count, X)
            y = _flat_operand(ys, value, at, at < count, Y)
            _store_division(x, y, quotients, remainders, at, at < count, ROUNDING, DTYPE, RESULT)


@triton.jit
def _operand_in_rows(
    start: tl.tensor,
    scalar: tl.tensor,
    offset: tl.tensor,
    stride: tl.tensor,
    row: tl.tensor,
    column: tl.tensor,
    rows: tl.tensor,
    columns: tl.tensor,
    FORM: tl.constexpr,
) -> tl.tensor:
    if FORM == "full":
        inside = (row < rows)[:, None] & (column < columns)[None, :]
        values = tl.load(start + offset + times(row[:, None], stride) + column[None, :], inside, 1)
    elif FORM == "row":
        values = tl.load(start + offset + column, column < columns, 1)[None, :]
    elif FORM == "column":
        values = tl.load(start + offset + times(row, stride), row < rows, 1)[:, None]
    elif FORM == "single":
        values = tl.load(start + offset)
    else:
        values = scalar
    return values


# fmt: off
@_unspecialised_jit
def divide_rows(
    xs: tl.tensor, ys: tl.tensor, quotients: tl.tensor, remainders: tl.tensor, scalar: tl.int64,
    columns: tl.int32,
    rows: tl.int32, out_row: tl.int32, x_row: tl.int32, y_row: tl.int32,
    planes: tl.int32, out_plane: tl.int32, x_plane: tl.int32, y_plane: tl.int32,
    stacks: tl.int32, out_stack: tl.int32, x_stack: tl.int32, y_stack: tl.int32,
    X: tl.constexpr, Y: tl.constexpr,
    ROUNDING: tl.constexpr, DTYPE: tl.constexpr, RESULT: tl.constexpr,
    HEIGHT: tl.constexpr, WIDTH: tl.constexpr, TURNS: tl.constexpr,
) -> None:
    """For stacks of planes of rows. Each count is followed by its stride in each tensor.

    Within a plane, X and Y may also be "row" or "column". The offset of a masked row may wrap.
    """
    value = _scalar_in(DTYPE, scalar)
    across = tl.cdiv(columns, WIDTH)
    in_a_plane = across * tl.cdiv(rows, HEIGHT)
    for turn in range(TURNS):
        tile = turn * tl.num_programs(0) + tl.program_id(0)
        if tile < in_a_plane * planes * stacks:
            stack, plane = tile // in_a_plane // planes, tile // in_a_plane % planes
            row = tile % in_a_plane // across * HEIGHT + tl.arange(0, HEIGHT)
            column = tile % across * WIDTH + tl.arange(0, WIDTH)
            x_at, y_at = stack * x_stack + plane * x_plane, stack * y_stack + plane * y_plane
            x = _operand_in_rows(xs, value, x_at, x_row, row, column, rows, columns, X)
            y = _operand_in_rows(ys, value, y_at, y_row, row, column, rows, columns, Y)
            at = plus(times(row[:, None], out_row), column[None, :])
            at = plus(at, stack * out_stack + plane * out_plane)
            inside = (row < rows)[:, None] & (column < columns)[None, :]
            _store_division(x, y, quotients, remainders, at, inside, ROUNDING, DTYPE, RESULT)


@triton.jit
def _store_if_at(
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


@triton.jit
def _pick_at(place: tl.tensor, a: tl.tensor, b: tl.tensor, c: tl.tensor, d: tl.tensor) -> tl.tensor:
    return tl.where(place < 2, tl.where(place == 0, a, b), tl.where(place == 2, c, d))


@_unspecialised_jit
def unravel(
    indices: tl.tensor,
    out0: tl.tensor, out1: tl.tensor, out2: tl.tensor, out3: tl.tensor,
    out4: tl.tensor, out5: tl.tensor, out6: tl.tensor, out7: tl.tensor,
    size0: tl.int64, size1: tl.int64, size2: tl.int64, size3: tl.int64,
    size4: tl.int64, size5: tl.int64, size6: tl.int64, size7: tl.int64,
    count: tl.int32,
    RANK: tl.constexpr, TILE: tl.constexpr, TURNS: tl.constexpr,
) -> None:
    """Triton 3.2 takes no tuples, so there are eight places, the innermost dimension's first.

    They share one division in a loop, since eight copies take Huawei's compiler minutes.
    """
    for turn in range(TURNS):
        tile = turn * tl.num_programs(0) + tl.program_id(0)
        if tile < tl.cdiv(count, TILE):
            at = tile * TILE + tl.arange(0, TILE)
            inside = at < count
            index = tl.load(indices + at, inside, 0).to(tl.int64)
            for place in range(RANK):
                size = tl.where(
                    place < 4,
                    _pick_at(place, size0, size1, size2, size3),
                    _pick_at(place - 4, size4, size5, size6, size7),
                )
                index, coordinate = divide_integers(index, size, "floor")
                _store_if_at(place, out0, out1, out2, out3, at, coordinate, inside)
                _store_if_at(place - 4, out4, out5, out6, out7, at, coordinate, inside)
# fmt: on
