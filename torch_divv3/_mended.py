"""torch.div in PyTorch's own operators, with its faults mended.

It serves the drop-in wherever our CPU kernels cannot: other devices, layouts and subclasses.
"""

from typing import Any

import torch
from torch import Tensor

from torch_divv3 import _formula
from torch_divv3._formula import FLOOR, REAL, TRUNC
from torch_divv3._operands import is_integer, is_number, name_of

ROUNDING_MODES = (None, "trunc", "floor")

_16_BIT_FLOATS = (torch.float16, torch.bfloat16)
_WIDE_UNSIGNED = (torch.uint16, torch.uint32, torch.uint64)


def quotient_dtype(x: Any, y: Any, mode: int) -> torch.dtype:
    x, y = _stand_in(x), _stand_in(y)
    # Dynamo cannot trace result_type.
    tracing = torch.compiler.is_dynamo_compiling()
    dtype = torch.mul(x, y).dtype if tracing else torch.result_type(x, y)
    if mode == REAL and not (dtype.is_floating_point or dtype.is_complex):
        return torch.get_default_dtype()
    return dtype


def number_as_tensor(number: Any, dtype: torch.dtype, argument: str) -> Tensor:
    """Converts as torch.div does, but refuses an integer that would wrap."""
    _check_fits(number, dtype, argument)
    if isinstance(number, complex):
        exact = torch.complex128
    elif isinstance(number, (float, torch.SymFloat)):
        exact = torch.float64
    else:
        exact = torch.uint64 if isinstance(number, int) and number >= 2**63 else torch.int64
    return torch.full((), number, dtype=exact, device="cpu").to(dtype)


def divide(x: Any, y: Any, mode: int, out: Tensor | None = None) -> Tensor:
    dtype = quotient_dtype(x, y, mode)
    _check_fits(x, dtype, "input")
    _check_fits(y, dtype, "other")
    quotient = _mended_quotient(x, y, mode, dtype)
    if quotient is None:
        return torch.div(x, y, rounding_mode=ROUNDING_MODES[mode], out=out)
    return quotient if out is None else _write(out, quotient)


def _mended_quotient(x: Any, y: Any, mode: int, dtype: torch.dtype) -> Tensor | None:
    """None where torch.div is right as it is, or refuses."""
    tensors = [operand for operand in (x, y) if isinstance(operand, Tensor)]
    if any(tensor.layout != torch.strided or tensor.is_nested for tensor in tensors):
        return None
    plain_on_npu = any(type(tensor) is Tensor and tensor.device.type == "npu" for tensor in tensors)
    if plain_on_npu and (dtype.is_complex or is_integer(dtype)):  # CANN's would go through float32
        return torch.ops.cann.div_v3(_converted(x, dtype), _converted(y, dtype), mode)
    if mode == REAL:
        is_empty = any(isinstance(n, int) and n == 0 for tensor in tensors for n in tensor.shape)
        if dtype not in (torch.complex64, torch.complex128) or is_empty:
            return None
        return _formula.divide(_converted(x, dtype), _converted(y, dtype), mode)
    if dtype in _16_BIT_FLOATS:
        # PyTorch does not round a single divisor to 16 bits.
        if not is_number(y):
            y = (y if y.numel() == 1 else y.to(dtype)).float()
        wide = _converted(x, dtype).float()
        return torch.div(wide, y, rounding_mode=ROUNDING_MODES[mode]).to(dtype)
    if dtype in _WIDE_UNSIGNED:
        x, y = _converted(x, dtype), _converted(y, dtype)
        _refuse_zero_on_cpu(y)
        return _formula.divide(x, y, FLOOR)
    on_cpu = all(tensor.is_cpu for tensor in tensors)
    if mode == TRUNC and dtype in (torch.int32, torch.int64) and on_cpu:  # MIN / -1 would trap
        x, y = _converted(x, dtype), _converted(y, dtype)
        _refuse_zero_on_cpu(y)
        return _formula.divide(x, y, mode)
    return None


def _stand_in(operand: Any) -> Any:
    """Promotes as `operand` does, but is neither large nor symbolic."""
    if isinstance(operand, Tensor):
        return torch.empty([0] * min(operand.dim(), 1), dtype=operand.dtype, device="cpu")
    if isinstance(operand, torch.SymInt):
        return 1
    return 1.0 if isinstance(operand, torch.SymFloat) else operand


def _converted(operand: Any, dtype: torch.dtype) -> Tensor:
    return number_as_tensor(operand, dtype, "other") if is_number(operand) else operand.to(dtype)


def _check_fits(operand: Any, dtype: torch.dtype, argument: str) -> None:
    if not (is_integer(dtype) and isinstance(operand, int)):
        return
    limits = torch.iinfo(dtype)
    if not limits.min <= operand <= limits.max:
        raise RuntimeError(
            f"torch_divv3::div: {argument} is {operand}, which does not fit dtype "
            f"{name_of(dtype)} ({limits.min} to {limits.max})"
        )


def _refuse_zero_on_cpu(divisor: Tensor) -> None:
    if divisor.is_cpu and not torch.compiler.is_compiling() and (divisor == 0).any():
        raise RuntimeError(
            "torch_divv3::div: ZeroDivisionError: integer division by zero (other holds a 0)"
        )


def _write(out: Tensor, quotient: Tensor) -> Tensor:
    if quotient.requires_grad or (out.requires_grad and torch.is_grad_enabled()):
        raise RuntimeError(
            "torch_divv3::div: out= does not support automatic differentiation, "
            "but an argument requires grad"
        )
    if not torch.can_cast(quotient.dtype, out.dtype):
        raise RuntimeError(
            f"result type {quotient.dtype} can't be cast to the desired output type {out.dtype}"
        )
    if out.device != quotient.device:
        raise RuntimeError(
            f"torch_divv3::div: out is on device {out.device}, "
            f"but the result is on {quotient.device}"
        )
    if out.shape != quotient.shape:
        out.resize_(quotient.shape)
    return out.copy_(quotient)


def _fake_quotient(x: Tensor, y: Any, mode: int) -> Tensor:
    return torch.empty_like(torch.div(x, y), dtype=quotient_dtype(x, y, mode))


# Compiled graphs hold the operator on every device, so that Inductor cannot change its bits.
for _overload in ("div", "div.Scalar", "div.out", "div.Scalar_out"):
    torch.library.impl(f"torch_divv3::{_overload}", "CompositeExplicitAutograd", divide)
for _overload in ("div", "div.Scalar"):
    torch.library.register_fake(f"torch_divv3::{_overload}", _fake_quotient)
