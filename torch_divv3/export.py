"""Exporting models to places where this package is not installed."""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

import torch
from torch import Tensor

from torch_divv3 import _formula, _mended
from torch_divv3._operands import is_integer

__all__ = ["decompositions", "onnx_translation_table"]

_cann = torch.ops.cann


def decompositions() -> dict[Callable[..., Any], Callable[..., Any]]:
    """A table for `ExportedProgram.run_decompositions` that leaves only ATen operators."""
    return {
        _cann.div_v3.default: _div_v3,
        _cann.div_v3.Scalar: partial(_divide_by_number, "cann::div_v3"),
        _cann.real_div.default: _real_div,
        _cann.real_div.Scalar: partial(_divide_by_number, "cann::real_div"),
        _cann.greater.default: _formula.greater,
        _cann.greater.Scalar: _formula.greater_than_number,
        torch.ops.torch_divv3.div.default: _mended.divide,
        torch.ops.torch_divv3.div.Scalar: _mended.divide,
    }


def onnx_translation_table() -> dict[Callable[..., Any], Callable[..., Any]]:
    """A `custom_translation_table` for `torch.onnx.export`. Needs the `onnx` extra."""
    from torch_divv3 import _onnx

    return {
        _cann.div_v3.default: _onnx.div_v3,
        _cann.div_v3.Scalar: _onnx.div_v3,
        _cann.real_div.default: _onnx.div_v3,
        _cann.real_div.Scalar: _onnx.div_v3,
        _cann.greater.default: _onnx.greater,
        _cann.greater.Scalar: _onnx.greater_than_number,
    }


def _div_v3(self: Tensor, other: Tensor, mode: int = _formula.REAL) -> Tensor:
    if other.is_cpu:
        _refuse_zero("cann::div_v3", other)
    return _formula.divide(self, other, mode)


def _real_div(self: Tensor, other: Tensor) -> Tensor:
    _refuse_zero("cann::real_div", other)
    return _formula.divide(self, other, _formula.REAL)


def _divide_by_number(
    name: str, self: Tensor, other: _formula.Number, mode: int = _formula.REAL
) -> Tensor:
    # Tracing has checked every number except one that depends on a dynamic shape.
    if isinstance(other, torch.SymInt) and is_integer(self.dtype):
        divisor = torch.full((), cast(int, other), dtype=torch.int64, device="cpu")
        _refuse_zero(name, divisor)
        fits = (
            divisor >= 0 if self.dtype == torch.uint64 else divisor.to(self.dtype).long() == divisor
        )
        torch._assert_async(fits, f"{name}: other does not fit dtype {self.dtype}")
    return _formula.divide_by_number(self, other, mode)


def _refuse_zero(name: str, divisor: Tensor) -> None:
    if is_integer(divisor.dtype):
        # On the CPU a failed assertion raises; on a GPU it would poison the whole process.
        nonzero = (divisor != 0).all().cpu()
        torch._assert_async(nonzero, f"{name}: ZeroDivisionError: integer division by zero")
