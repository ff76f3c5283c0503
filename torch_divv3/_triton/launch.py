"""Starts a kernel: its arguments, its tiles and its grid. It decides nothing and checks nothing."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy
import torch
import triton
import triton.language as tl
from torch import Tensor

from torch_divv3._triton import kernels
from torch_divv3._triton.layouts import Rows

DTYPES = {
    torch.int8: tl.int8,
    torch.uint8: tl.uint8,
    torch.int16: tl.int16,
    torch.int32: tl.int32,
    torch.int64: tl.int64,
    torch.float16: tl.float16,
    torch.bfloat16: tl.bfloat16,
    torch.float32: tl.float32,
}
MOST_UNRAVELLED_DIMENSIONS = 8
IS_INTERPRETED = not isinstance(kernels.divide_flat, triton.runtime.JITFunction)

_MOST_NPU_PROGRAMS = 65535
_NPU_TURNS = 32
_WIDTH = 64


class KernelCall(NamedTuple):
    """The arguments of torch_divv3_triton::divide. `scalar` stands for an operand that is None."""

    quotient: Tensor | None
    remainder: Tensor | None
    x: Tensor | None
    y: Tensor | None
    scalar: int
    rounding: str
    dtype: torch.dtype

    @property
    def out(self) -> Tensor:
        """The results have elements, and one layout."""
        out = self.remainder if self.quotient is None else self.quotient
        assert out is not None
        return out


def divide(division: KernelCall, layout: Rows) -> bool:
    """Gives False, and starts nothing, if the grid would be too large."""
    out = division.out
    arguments: list[Any] = [
        _span(division.x, layout.x.span),
        _span(division.y, layout.y.span),
        _span(division.quotient, layout.out.span),
        _span(division.remainder, layout.out.span),
        division.scalar,
        layout.columns,
    ]
    constants = [layout.x.form, layout.y.form, division.rounding]
    constants += [DTYPES[division.dtype], DTYPES[out.dtype]]
    tile = tile_size(division.dtype)
    if not layout.outer:
        tiles = _count(layout.columns, tile)
        return _start(kernels.divide_flat, out, tiles, [*arguments, *constants, tile])
    height = tile // _WIDTH
    rows, planes, stacks = (dimension[0] for dimension in layout.outer)
    tiles = stacks * planes * _count(rows, height) * _count(layout.columns, _WIDTH)
    arguments += [number for dimension in layout.outer for number in dimension]
    return _start(kernels.divide_rows, out, tiles, [*arguments, *constants, height, _WIDTH])


def unravel(indices: Tensor, shape: Sequence[int], coordinates: list[Tensor]) -> bool:
    """All tensors are contiguous."""
    unused = MOST_UNRAVELLED_DIMENSIONS - len(shape)
    outputs = coordinates[::-1] + [coordinates[0].new_empty(1)] * unused
    sizes = [*shape[::-1]] + [1] * unused
    tile, count = tile_size(torch.int64), indices.numel()
    arguments = [indices, *outputs, *sizes, count, len(shape), tile]
    return _start(kernels.unravel, indices, _count(count, tile), arguments)


def tile_size(dtype: torch.dtype) -> int:
    """Its buffers, twice over for loads and stores, must fit the 192 KiB of a 910B's core."""
    return 1024 if dtype in (torch.int64, torch.float32) else 2048


def _span(tensor: Tensor | None, elements: int) -> Tensor | None:
    """Only the address matters to a kernel. But an interpreter copies, and may change strides."""
    if tensor is None or tensor.is_contiguous():
        return tensor
    return tensor.as_strided((elements,), (1,))


def _count(elements: int, tile: int) -> int:
    return -(-elements // tile)


def _start(kernel: Any, tensor: Tensor, tiles: int, arguments: list[Any]) -> bool:
    """A GPU schedules programs for free. An NPU is best given one for each core, or a multiple."""
    if tensor.is_cuda:
        programs, turns = tiles, 1
    else:
        cores, turns = _vector_cores(tensor.device), _NPU_TURNS
        programs = min(tiles, cores * _count(tiles, cores * turns))
        if programs > _MOST_NPU_PROGRAMS:
            return False
    with numpy.errstate(all="ignore"):  # an interpreter would warn of a float16 that overflows
        kernel[(programs,)](*arguments, turns)
    return True


@functools.cache
def _vector_cores(device: torch.device) -> int:
    return torch.get_device_module(device).get_device_properties(device).vector_core_num
