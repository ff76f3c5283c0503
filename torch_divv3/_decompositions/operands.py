"""Runs a decomposition on the operands of a call, converted as its operator's rules say."""

import ctypes
import math
from typing import Any

import torch
from torch import Tensor

from torch_divv3._decompositions.arithmetic import COMPUTED_IN, DECOMPOSITIONS
from torch_divv3._table.operands import is_integer, is_scalar, may_not_fit
from torch_divv3._table.operators import Operator
from torch_divv3._table.rules import plan
from torch_divv3._torch_private import TRACING_TYPES, assert_when_run


def evaluate(operator: Operator, x: Any, y: Any, mode: int = 0) -> list[Tensor]:
    """Checks, in operators that can be traced, what the rules could not see."""
    dtype, other_dtype, known_answer = plan(operator, x, y, mode)
    kind = operator.modes[mode]
    if known_answer is not None:
        return [torch.full_like(x, known_answer, dtype=torch.bool)]
    tensors = [operand for operand in (x, y) if not is_scalar(operand)]
    device = next((tensor.device for tensor in tensors if not tensor.is_cpu), torch.device("cpu"))
    if is_integer(dtype) and not kind.divides and isinstance(y, torch.SymInt):
        return [greater_than_int64(x, constant(y, torch.int64, device))]
    if is_integer(dtype) and kind.divides:
        _check_integers(operator, x, y, dtype)
    # See decomposed_operand in csrc/portable/backend.cpp.
    divisor_stays = operator.follows_pytorch and dtype.is_floating_point
    left = _converted(x, dtype, device)
    right = _converted(y, other_dtype, None if divisor_stays else device)
    return DECOMPOSITIONS[kind.name](left, right)


def greater_than_int64(x: Tensor, bound: Tensor) -> Tensor:
    """A size may lie outside the dtype of the integers `x`, but it fits int64."""
    values = x.to(torch.int64)
    return (values < 0) | (values > bound) if x.dtype == torch.uint64 else values > bound


def fits(size: Tensor, dtype: torch.dtype) -> Tensor:
    """Whether the integer dtype holds this int64."""
    return size > -1 if dtype == torch.uint64 else size.to(dtype).to(torch.int64) == size


def round_to_float32(scalar: float) -> float:
    """Unlike PyTorch's conversions of a scalar, this one may overflow to infinity."""
    return ctypes.c_float(scalar).value


def constant(scalar: Any, dtype: torch.dtype, device: torch.device) -> Tensor:
    """A 0-dim tensor filled on the device, so that nothing waits for a copy."""
    if dtype.is_complex:
        parts = (scalar.real, scalar.imag) if isinstance(scalar, complex) else (scalar, 0.0)
        real, imag = (constant(part, dtype.to_real(), device) for part in parts)
        return torch.complex(real, imag)
    is_exported = isinstance(scalar, float) and torch.compiler.is_exporting()
    if is_exported and dtype == torch.float64 and abs(round_to_float32(scalar) - scalar) > 0:
        return _from_integers(scalar, device)
    filled_as = COMPUTED_IN.get(dtype, dtype)
    if filled_as == torch.float32 and isinstance(scalar, float):
        scalar = round_to_float32(scalar)
    elif dtype == torch.uint64 and isinstance(scalar, int) and scalar >= 2**63:
        scalar -= 2**64
    return torch.full((), scalar, dtype=filled_as, device=device).to(dtype)


def _from_integers(scalar: float, device: torch.device) -> Tensor:
    """The ONNX exporter rounds every float constant to float32, which keeps these powers of two."""
    fraction, exponent = math.frexp(scalar)
    result = torch.full((), int(fraction * 2**53), device=device).double()
    steps, last = divmod(abs(exponent - 53), 100)
    for power in [100] * steps + [last]:
        result = result * 2.0**power if exponent > 53 else result / 2.0**power
    return result


def _converted(operand: Any, dtype: torch.dtype, device: torch.device | None) -> Tensor:
    if is_scalar(operand):
        return constant(operand, dtype, device or torch.device("cpu"))
    converted = operand if operand.dtype == dtype else operand.to(dtype)
    return converted if device in (None, operand.device) else converted.to(device)


def _check_integers(operator: Operator, x: Any, y: Any, dtype: torch.dtype) -> None:
    by_zero = f"{operator.name}: ZeroDivisionError: integer division by zero"
    for argument, operand in (("input", x), ("other", y)):
        too_large = f"{operator.name}: {argument} does not fit dtype {dtype}"
        if isinstance(operand, torch.SymInt):
            size = constant(operand, torch.int64, torch.device("cpu"))
            assert_when_run(fits(size, dtype), too_large)
            if argument == "other":
                assert_when_run(size != 0, by_zero)
        elif not is_scalar(operand) and operand.is_cpu and may_not_fit(operand.dtype, dtype):
            bits = operand.to(torch.int64)
            _require(fits(bits, dtype) & fits(bits, operand.dtype), too_large)
    if isinstance(y, int) and y == 0:
        raise RuntimeError(by_zero)
    if not is_scalar(y) and (y.is_cpu or operator.waits_for_zero_check):
        _require(y.to(dtype) != 0, by_zero)


def _require(condition: Tensor, message: str) -> None:
    if torch.compiler.is_compiling() or isinstance(condition, TRACING_TYPES):
        assert_when_run(condition, message)
    elif not condition.all():
        raise RuntimeError(message)
