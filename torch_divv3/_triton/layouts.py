"""Sees strided tensors as rows of adjacent elements, which is all that the kernels read."""

import functools
from typing import NamedTuple

from torch import Tensor

Sizes = tuple[int, ...]

# Offsets and counts are int32, with room to round up to a tile.
MOST_ELEMENTS = 2**30


# Stacks of planes of rows of columns.
MOST_DIMENSIONS = 4


class Operand(NamedTuple):
    form: str  # within a plane: "scalar", "single", "row", "column" or "full"
    span: int  # from its first element to its last


class Rows(NamedTuple):
    columns: int
    # For the rows, the planes and the stacks: how many there are, and their stride in `out`, `x`
    # and `y`. It is empty for a single row.
    outer: tuple[Sizes, ...]
    out: Operand
    x: Operand
    y: Operand


def rows_of(out: Tensor, x: Tensor | None, y: Tensor | None) -> Rows | None:
    """None if the tensors need too many dimensions, or have gaps within a row."""
    return _as_rows(*(None if t is None else (t.shape, t.stride()) for t in (out, x, y)))


@functools.lru_cache(maxsize=1024)
def _as_rows(*tensors: tuple[Sizes, Sizes] | None) -> Rows | None:
    """Takes the shape and strides of a result with elements, and of each tensor operand."""
    assert tensors[0] is not None
    shape = tensors[0][0]
    dimensions = _merged(shape, [_broadcast_strides(tensor, len(shape)) for tensor in tensors])
    # A lone element counts as a row of one, so that it needs no kernel of its own.
    (columns, steps), *outer = dimensions or [(1, (1, 1, 1))]
    operands = []
    for index, tensor in enumerate(tensors):
        leap = outer[0][1][index] if outer else None
        span = 1 + sum((size - 1) * strides[index] for size, strides in dimensions)
        operands.append(Operand(_form(tensor, leap, steps[index]), span))
    is_too_far = max(operand.span for operand in operands) > MOST_ELEMENTS
    if len(dimensions) > MOST_DIMENSIONS or max(steps) > 1 or is_too_far:
        return None
    if outer:
        outer += [(1, (0, 0, 0))] * (MOST_DIMENSIONS - len(dimensions))
    return Rows(columns, tuple((size, *strides) for size, strides in outer), *operands)


def _broadcast_strides(tensor: tuple[Sizes, Sizes] | None, rank: int) -> Sizes:
    own = [stride if size > 1 else 0 for size, stride in zip(*tensor or ((), ()), strict=True)]
    return (0,) * (rank - len(own)) + tuple(own)


def _merged(shape: Sizes, strides: list[Sizes]) -> list[tuple[int, Sizes]]:
    """The fewest dimensions, as (size, stride in each tensor), from the result's innermost."""
    dimensions: list[tuple[int, Sizes]] = []
    for steps, size in sorted(zip(zip(*strides, strict=True), shape, strict=True)):
        if size == 1:
            continue
        if dimensions and steps == tuple(dimensions[-1][0] * step for step in dimensions[-1][1]):
            dimensions[-1] = (dimensions[-1][0] * size, dimensions[-1][1])
        else:
            dimensions.append((size, steps))
    return dimensions


def _form(tensor: tuple[Sizes, Sizes] | None, leap: int | None, step: int) -> str:
    """`step` leads to the next column, and `leap` to the next row if there is one."""
    if tensor is None:
        return "scalar"
    if step == 0 or tensor[0] == ():
        return "column" if leap else "single"
    return "row" if leap == 0 else "full"
