"""The arithmetic of the operators in plain ATen, for devices without a kernel and for export.

Nothing here branches on a tensor's values, so all of it can be traced.
"""

import ctypes
from typing import Any

import torch
from torch import Tensor

from torch_divv3._complex import divide_complex

REAL, TRUNC, FLOOR = range(3)

_INT64_MIN, _INT64_MAX = -(2**63), 2**63 - 1

# ATen has no arithmetic on the wide unsigned types, and rounds 16-bit floats at every step.
_COMPUTED_IN = {
    torch.float16: torch.float32,
    torch.bfloat16: torch.float32,
    torch.uint16: torch.int32,
    torch.uint32: torch.int64,
}

Number = int | float | complex | torch.SymInt | torch.SymFloat


def divide(x: Tensor, y: Tensor, mode: int) -> Tensor:
    """div_v3 without its checks. An integer zero divisor gives an unspecified element."""
    x, y = _on_one_device(x, y)
    return _divide_widened(_widen(x), _widen(y), mode).to(x.dtype)


def divide_by_number(x: Tensor, number: Number, mode: int) -> Tensor:
    wide = _widen(x)
    return _divide_widened(wide, _constant(number, wide.dtype, x.device), mode).to(x.dtype)


def greater(x: Tensor, y: Tensor) -> Tensor:
    x, y = _on_one_device(x, y)
    if x.dtype == torch.uint64:
        return _unsigned_greater(x.to(torch.int64), y.to(torch.int64))
    return x > y if x.is_floating_point() else _widen(x) > _widen(y)


def greater_than_number(x: Tensor, number: Number) -> Tensor:
    if x.is_floating_point():
        return x > _constant(number, x.dtype, x.device)
    if isinstance(number, int):
        limits = torch.iinfo(x.dtype)
        if limits.min <= number <= limits.max:
            return greater(x, _constant(number, x.dtype, x.device))
        return torch.full_like(x, number < 0, dtype=torch.bool)
    # A symbolic integer may lie outside the dtype, but always fits int64.
    values, bound = x.to(torch.int64), _constant(number, torch.int64, x.device)
    if x.dtype == torch.uint64:
        return (values < 0) | (values > bound)
    return values > bound


def round_to_float32(number: float) -> float:
    """Unlike PyTorch's conversions of a number, this one may overflow to infinity."""
    return ctypes.c_float(number).value


def _widen(x: Tensor) -> Tensor:
    return x.to(_COMPUTED_IN.get(x.dtype, x.dtype))


def _on_one_device(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    # Accelerators multiply by the reciprocal of a divisor that is left on the CPU.
    device = y.device if x.is_cpu else x.device
    return x.to(device), y.to(device)


def _constant(number: Any, dtype: torch.dtype, device: torch.device) -> Tensor:
    """A 0-dim tensor filled on the device, so that nothing waits for a copy."""
    if dtype.is_complex:
        parts = (number.real, number.imag) if isinstance(number, complex) else (number, 0.0)
        real, imag = (_constant(part, dtype.to_real(), device) for part in parts)
        return torch.complex(real, imag)
    filled_as = _COMPUTED_IN.get(dtype, dtype)
    if filled_as == torch.float32 and isinstance(number, float):
        number = round_to_float32(number)
    elif dtype == torch.uint64:
        filled_as = torch.int64
        if isinstance(number, int) and number > _INT64_MAX:
            number -= 2**64
    return torch.full((), number, dtype=filled_as, device=device).to(dtype)


def _divide_widened(x: Tensor, y: Tensor, mode: int) -> Tensor:
    if x.is_complex():
        return divide_complex(x, y)
    if x.is_floating_point():
        quotient = x / y
        if mode == REAL:
            return quotient
        return quotient.floor() if mode == FLOOR else quotient.trunc()
    if x.dtype == torch.uint64:
        return _divide_unsigned(x.to(torch.int64), y.to(torch.int64))
    if x.dtype == torch.uint8:
        return torch.div(x, y.clamp(min=1), rounding_mode="trunc")
    # The two divisors that can trap never reach the divide. Negation wraps, as MIN / -1 must.
    negates = y == -1
    harmless = torch.where(negates | (y == 0), 1, y)
    quotient = torch.div(x, harmless, rounding_mode="floor" if mode == FLOOR else "trunc")
    return torch.where(negates, -x, quotient)


def _divide_unsigned(x: Tensor, y: Tensor) -> Tensor:
    """Divides the uint64 values whose bits these int64 tensors hold."""
    # Half of x is non-negative, and twice its quotient leaves a remainder below 2y, so the
    # estimate is at most one short. So is zero for a divisor of 2^63 or more.
    half = (x >> 1) & _INT64_MAX
    estimate = torch.div(half, y.clamp(min=1), rounding_mode="trunc") * 2
    estimate = torch.where(y < 0, 0, estimate)
    return estimate + ~_unsigned_greater(y, x - estimate * y)


def _unsigned_greater(x: Tensor, y: Tensor) -> Tensor:
    # Flipping the top bit maps unsigned order onto signed order.
    return (x ^ _INT64_MIN) > (y ^ _INT64_MIN)


# csrc/portable/backend.cpp calls these once a call has passed the shared checks.
torch.library.register_kernel("torch_divv3::formula_divide", None, divide)
torch.library.register_kernel("torch_divv3::formula_divide.Scalar", None, divide_by_number)
torch.library.register_kernel("torch_divv3::formula_greater", None, greater)
torch.library.register_kernel("torch_divv3::formula_greater.Scalar", None, greater_than_number)
