"""Divides (N, 3) by a row of 3 as (N / 16, 48) by that row repeated, which fills the vectors."""

from typing import Any

import sympy
from torch import Tensor
from torch._inductor.dependencies import extract_read_writes
from torch._inductor.ir import FixedLayout, Pointwise, TensorBox
from torch._inductor.lowering import repeat, view
from torch._inductor.virtualized import V

_JOINED_ROWS = 16  # a multiple of every vector's lanes


def join(
    x: Any, row: Any, x_example: Any, row_example: Any, result: Tensor
) -> list[tuple[TensorBox, Tensor]] | None:
    """Both operands, each with its example, if the dividend is then read in memory order."""
    is_static = all(isinstance(size, int) for size in result.shape)
    # Inductor's vector loops over integers are slower than a fallback.
    if not (is_static and result.is_cpu and result.is_floating_point() and result.is_contiguous()):
        return None
    if not (isinstance(x_example, Tensor) and isinstance(row_example, Tensor) and result.dim() > 1):
        return None
    width = _JOINED_ROWS * result.shape[-1]
    has_shapes = x_example.shape == result.shape and row_example.shape == result.shape[-1:]
    if not (has_shapes and x_example.is_contiguous() and width and result.numel() % width == 0):
        return None
    # A view would leave divisions in the index. In memory order, the last index may simply run on.
    load, zeros = x.make_loader(), [sympy.S.Zero] * (result.dim() - 1)
    wide = Pointwise.create(
        device=result.device,
        dtype=x.get_dtype(),
        inner_fn=lambda index: load([*zeros, index[0] * width + index[1]]),
        ranges=[sympy.Integer(result.numel() // width), sympy.Integer(width)],
    )
    if not (_reads_in_order(x) and _reads_in_order(wide)):
        return None
    repeated = repeat(row, [_JOINED_ROWS])
    repeated.realize()
    return [(wide, x_example.view(-1, width)), (repeated, row_example.new_empty(width))]


def _reads_in_order(x: TensorBox) -> bool:
    accesses = extract_read_writes(x.make_loader(), x.get_size(), normalize=True)
    return not accesses.index_exprs and all(
        read.is_contiguous()
        and (read.index.is_Integer or read.get_numel() == x.get_numel())
        # Inductor may still reorder or pad any other layout.
        and isinstance(V.graph.get_buffer(read.name).get_layout(), FixedLayout)
        for read in accesses.reads
    )


def split(wide: TensorBox, result: Tensor) -> TensorBox:
    wide.realize()  # or its users would take it back into their short loops
    return view(wide, list(result.shape))
