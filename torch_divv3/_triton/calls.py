"""Fits a call to a kernel, which is tried against the CPU before its first use.

A function that leaves the call to the usual route gives False or None, and has written nothing.
"""

import warnings
from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor

from torch_divv3._triton import launch, trials
from torch_divv3._triton.launch import KernelCall
from torch_divv3._triton.layouts import MOST_ELEMENTS, rows_of

_ND_FORMATS = (0, 1, 2, 30)  # NCHW, NHWC, ND and NCDHW

# By all that Triton compiles a kernel for: what its trial found wrong, or "".
verdicts: dict[tuple[object, ...], str] = {}


def divide(division: KernelCall, may_copy: bool) -> bool:
    out, x, y = division.out, division.x, division.y
    if not all(_is_readable(tensor) for tensor in (out, x, y) if tensor is not None):
        return False
    layout = rows_of(out, x, y)
    if layout is None:
        return may_copy and out.numel() <= MOST_ELEMENTS and _divide_copies(division)
    dtypes = (None if tensor is None else tensor.dtype for tensor in division[:4])
    forms = layout.x.form, layout.y.form, bool(layout.outer)
    kernel = (division.rounding, division.dtype, *dtypes, *forms)
    if not _is_ready(kernel, out.device, lambda: trials.try_division(division, layout)):
        return False
    return launch.divide(division, layout)


def unravel_index(indices: Tensor, shape: Sequence[int]) -> list[Tensor] | None:
    fits = 0 < indices.numel() <= MOST_ELEMENTS and len(shape) <= launch.MOST_UNRAVELLED_DIMENSIONS
    if not (fits and min(shape, default=0) > 0 and _is_readable(indices)):
        return None
    kernel = ("unravel_index", indices.dtype, len(shape))
    if not _is_ready(kernel, indices.device, lambda: trials.try_unravel(indices, len(shape))):
        return None
    coordinates = [indices.new_empty(indices.shape, dtype=torch.int64) for _ in shape]
    return coordinates if launch.unravel(indices.contiguous(), shape, coordinates) else None


def _divide_copies(division: KernelCall) -> bool:
    """Makes as few tensors contiguous as it can. aclnn would copy each of them too."""
    out = division.out
    if not out.is_contiguous():
        results = [None if r is None else r.new_empty(r.shape) for r in division[:2]]
        if not divide(division._replace(quotient=results[0], remainder=results[1]), may_copy=True):
            return False
        for destination, result in zip(division[:2], results, strict=True):
            if destination is not None and result is not None:
                destination.copy_(result)
        return True
    x, y = (
        n if n is None or rows_of(out, n, None) else n.contiguous()
        for n in (division.x, division.y)
    )
    if x is not None and rows_of(out, x, y) is None:
        x = x.expand(out.shape).contiguous()
    if y is not None and rows_of(out, x, y) is None:
        y = y.expand(out.shape).contiguous()
    return divide(division._replace(x=x, y=y), may_copy=False)


def _is_readable(tensor: Tensor) -> bool:
    if tensor.dtype not in launch.DTYPES or tensor.is_neg():
        return False
    return tensor.is_cuda or torch.ops.npu.get_npu_format(tensor) in _ND_FORMATS


def _is_ready(
    kernel: tuple[object, ...], device: torch.device, trial: Callable[[], Iterator[str]]
) -> bool:
    fault = verdicts.get((device, *kernel))
    # A trial compiles and waits. An interpreter always waits, and a graph would not replay it.
    if (fault is None or launch.IS_INTERPRETED) and torch.get_device_module(
        device
    ).is_current_stream_capturing():
        return False
    if fault is None:
        fault = verdicts[(device, *kernel)] = next(trial(), "")
        if fault:
            warnings.warn(
                f"torch_divv3 leaves out a Triton kernel that gave wrong values on {device}. "
                f"Its calls take the usual route. Please report this: {kernel}, {fault}",
                stacklevel=1,
            )
    return not fault
