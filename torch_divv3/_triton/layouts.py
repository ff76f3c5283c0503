"""Sees strided tensors as rows of adjacent elements, which is all that the kernels read."""

import functools
from typing import NamedTuple

Sizes = tuple[int, ...]

# Offsets and counts are int32, with room to round up to a tile.
MOST_ELEMENTS = 2**30


class Operand(NamedTuple):
    form: str  # "scalar", "single", "row", "column" or "full"
    stride: int  # from one row to the next
    span: int  # from its first element to its last


class Rows(NamedTuple):
    rows: int
    columns: int
    out: Operand
    x: Operand
    y: Operand


@functools.lru_cache(maxsize=1024)
def as_rows(*tensors: tuple[Sizes, Sizes] | None) -> Rows | None:
    """Takes the shape and strides of a result with elements, and of each operand that is no scalar.

    Gives None if they need three dimensions, or have gaps within a row.
    """
    assert tensors[0] is not None
    shape = tensors[0][0]
    strides = [_broadcast_strides(tensor, len(shape)) for tensor in tensors]
    dimensions = _merged(shape, strides)
    if len(dimensions) > 2:
        return None
    # A lone element counts as a row of one, so that it needs no kernel of its own.
    columns, steps = dimensions[0] if dimensions else (1, (1, 1, 1))
    rows, leaps = dimensions[1] if len(dimensions) == 2 else (1, (0, 0, 0))
    operands = [
        Operand(_form(tensor, rows, leap, step), leap, (rows - 1) * leap + (columns - 1) * step + 1)
        for tensor, leap, step in zip(tensors, leaps, steps, strict=True)
    ]
    if max(steps) > 1 or max(operand.span for operand in operands) > MOST_ELEMENTS:
        return None
    return Rows(rows, columns, *operands)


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


def _form(tensor: object, rows: int, leap: int, step: int) -> str:
    if tensor is None:
        return "scalar"
    if step == 0:
        return "column" if leap else "single"
    return "full" if leap or rows == 1 else "row"
