"""Starts one kernel for a call. It gives False, and starts none, if no kernel fits."""

import functools
from typing import Any

import torch
import triton.language as tl
from torch import Tensor

from torch_divv3._triton import kernels
from torch_divv3._triton.layouts import as_rows

_DTYPES = {
    torch.int8: tl.int8,
    torch.uint8: tl.uint8,
    torch.int16: tl.int16,
    torch.int32: tl.int32,
    torch.int64: tl.int64,
}

_MOST_NPU_PROGRAMS = 65535
_NPU_TURNS = 32
_WIDTH = 64
_ND_FORMATS = (0, 1, 2, 30)  # NCHW, NHWC, ND and NCDHW


def divide(
    quotient: Tensor | None,
    remainder: Tensor | None,
    x: Tensor | None,
    y: Tensor | None,
    scalar: int,
    rounding: str,
) -> bool:
    """`scalar` stands for the operand that is None. The results have elements, and one layout."""
    out = remainder if quotient is None else quotient
    assert out is not None
    tensors = (out, x, y)
    if not all(_is_readable(tensor) for tensor in tensors if tensor is not None):
        return False
    layout = as_rows(*(None if t is None else (t.shape, t.stride()) for t in tensors))
    if layout is None:
        return False
    pointers = [
        _span(x, layout.x.span),
        _span(y, layout.y.span),
        *(_span(output, layout.out.span) for output in (quotient, remainder)),
    ]
    constants = (layout.x.form, layout.y.form, rounding, _DTYPES[out.dtype])
    tile = _tile(out.dtype)
    if layout.rows == 1:
        arguments = (*pointers, scalar, layout.columns, *constants, tile)
        return _start(kernels.divide_flat, out, _count(layout.columns, tile), arguments)
    height = tile // _WIDTH
    strides = (layout.x.stride, layout.y.stride, layout.out.stride)
    shape = (layout.rows, layout.columns)
    arguments = (*pointers, scalar, *shape, *strides, *constants, height, _WIDTH)
    tiles = _count(layout.rows, height) * _count(layout.columns, _WIDTH)
    return _start(kernels.divide_rows, out, tiles, arguments)


def _is_readable(tensor: Tensor) -> bool:
    if tensor.dtype not in _DTYPES or tensor.is_neg():
        return False
    return tensor.is_cuda or torch.ops.npu.get_npu_format(tensor) in _ND_FORMATS


def _span(tensor: Tensor | None, elements: int) -> Tensor | None:
    """Only the address matters to a kernel. But an interpreter copies, and may change strides."""
    if tensor is None or tensor.is_contiguous():
        return tensor
    return tensor.as_strided((elements,), (1,))


def _tile(dtype: torch.dtype) -> int:
    """Its buffers, twice over for loads and stores, must fit the 192 KiB of a 910B's core."""
    return 1024 if dtype == torch.int64 else 2048


def _count(elements: int, tile: int) -> int:
    return -(-elements // tile)


def _start(kernel: Any, tensor: Tensor, tiles: int, arguments: tuple[object, ...]) -> bool:
    """A GPU schedules programs for free. An NPU is best given one for each core, or a multiple."""
    if tensor.is_cuda:
        programs, turns = tiles, 1
    else:
        cores, turns = _vector_cores(tensor.device), _NPU_TURNS
        programs = min(tiles, cores * _count(tiles, cores * turns))
        if programs > _MOST_NPU_PROGRAMS:
            return False
    kernel[(programs,)](*arguments, turns)
    return True


@functools.cache
def _vector_cores(device: torch.device) -> int:
    return torch.get_device_module(device).get_device_properties(device).vector_core_num
