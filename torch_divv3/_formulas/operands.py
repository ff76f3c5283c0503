"""Runs a formula on the operands of a call, converted as its operator's rules say."""

import ctypes
from typing import Any

import torch
from torch import Tensor

from torch_divv3._dispatch.operands import is_integer, is_number, may_not_fit
from torch_divv3._dispatch.rules import plan
from torch_divv3._dispatch.table import Operator
from torch_divv3._formulas.arithmetic import COMPUTED_IN
from torch_divv3._torch_private import TRACING_TYPES, assert_when_run


def evaluate(operator: Operator, x: Any, y: Any, mode: int = 0) -> list[Tensor]:
    """Checks, in operators that can be traced, what the rules could not see."""
    dtype, other_dtype, known_answer = plan(operator, x, y, mode)
    arithmetic = operator.modes[mode]
    if known_answer is not None:
        return [torch.full_like(x, known_answer, dtype=torch.bool)]
    tensors = [operand for operand in (x, y) if not is_number(operand)]
    device = next((tensor.device for tensor in tensors if not tensor.is_cpu), torch.device("cpu"))
    if is_integer(dtype) and not arithmetic.divides and isinstance(y, torch.SymInt):
        return [greater_than_int64(x, constant(y, torch.int64, device))]
    if is_integer(dtype) and arithmetic.divides:
        _check_integers(operator, x, y, dtype)
    # See formula_operand in csrc/portable/backend.cpp.
    divisor_stays = operator.follows_pytorch and dtype.is_floating_point
    left = _converted(x, dtype, device)
    right = _converted(y, other_dtype, None if divisor_stays else device)
    return arithmetic.formula(left, right)


def greater_than_int64(x: Tensor, bound: Tensor) -> Tensor:
    """A size may lie outside the dtype of the integers `x`, but it fits int64."""
    values = x.to(torch.int64)
    return (values < 0) | (values > bound) if x.dtype == torch.uint64 else values > bound


def fits(size: Tensor, dtype: torch.dtype) -> Tensor:
    """Whether the integer dtype holds this int64."""
    return size > -1 if dtype == torch.uint64 else size.to(dtype).to(torch.int64) == size


def round_to_float32(number: float) -> float:
    """Unlike PyTorch's conversions of a number, this one may overflow to infinity."""
    return ctypes.c_float(number).value


def constant(number: Any, dtype: torch.dtype, device: torch.device) -> Tensor:
    """A 0-dim tensor filled on the device, so that nothing waits for a copy."""
    if dtype.is_complex:
        parts = (number.real, number.imag) if isinstance(number, complex) else (number, 0.0)
        real, imag = (constant(part, dtype.to_real(), device) for part in parts)
        return torch.complex(real, imag)
    filled_as = COMPUTED_IN.get(dtype, dtype)
    if filled_as == torch.float32 and isinstance(number, float):
        number = round_to_float32(number)
    elif dtype == torch.uint64 and isinstance(number, int) and number >= 2**63:
        number -= 2**64
    return torch.full((), number, dtype=filled_as, device=device).to(dtype)


def _converted(operand: Any, dtype: torch.dtype, device: torch.device | None) -> Tensor:
    if is_number(operand):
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
        elif not is_number(operand) and operand.is_cpu and may_not_fit(operand.dtype, dtype):
            bits = operand.to(torch.int64)
            _require(fits(bits, dtype) & fits(bits, operand.dtype), too_large)
    if isinstance(y, int) and y == 0:
        raise RuntimeError(by_zero)
    if not is_number(y) and (y.is_cpu or operator.waits_for_zero_check):
        _require(y.to(dtype) != 0, by_zero)


def _require(condition: Tensor, message: str) -> None:
    if torch.compiler.is_compiling() or isinstance(condition, TRACING_TYPES):
        assert_when_run(condition, message)
    elif not condition.all():
        raise RuntimeError(message)
