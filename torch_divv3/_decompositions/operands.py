"""Runs a decomposition on the operands of a call, converted as its operator's rules say."""

import ctypes
import math
from typing import Any

import torch
from torch import Tensor

from torch_divv3._decompositions import as_written
from torch_divv3._decompositions.arithmetic import COMPUTED_IN
from torch_divv3._table.operands import is_integer, is_scalar, name_of, own_dtype
from torch_divv3._table.operators import Operator
from torch_divv3._table.rules import plan
from torch_divv3._torch_private import TRACING_TYPES, assert_when_run

_CPU = torch.device("cpu")


def evaluate(operator: Operator, x: Any, y: Any, mode: int = 0) -> list[Tensor]:
    """Checks, in operators that can be traced, what the rules could not see."""
    kind, dtype, working_dtype, by_magnitudes, checks_range, known_answer = plan(
        operator, x, y, mode
    )
    if known_answer is not None:
        return [torch.full_like(x, known_answer, dtype=torch.bool)]
    tensors = [operand for operand in (x, y) if not is_scalar(operand)]
    device = next((tensor.device for tensor in tensors if not tensor.is_cpu), _CPU)
    if is_integer(dtype) and not kind.divides and isinstance(y, torch.SymInt):
        return [greater_than_int64(x, constant(y, torch.int64, device))]
    if is_integer(dtype) and kind.divides:
        y = _checked_divisor(operator, y, dtype)
    # See decomposed_operand in csrc/portable/backend.cpp.
    if by_magnitudes:
        left, right = (constant(n, own_dtype(n), _CPU) if is_scalar(n) else n for n in (x, y))
    else:
        divisor_stays = operator.follows_pytorch and dtype.is_floating_point
        left = _converted(x, working_dtype, device)
        right = _converted(y, working_dtype, None if divisor_stays else device)

    def check(result: Tensor, is_outside: Tensor) -> Tensor:
        return guarded(
            result, ~is_outside, f"{operator.name}: a result does not fit dtype {name_of(dtype)}"
        )

    must_fit = checks_range and device == _CPU
    return as_written.divide(
        left, right, kind.name, dtype, by_magnitudes, check if must_fit else None
    )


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
        return constant(operand, dtype, device or _CPU)
    converted = operand if operand.dtype == dtype else operand.to(dtype)
    return converted if device in (None, operand.device) else converted.to(device)


def _checked_divisor(operator: Operator, y: Any, dtype: torch.dtype) -> Any:
    by_zero = f"{operator.name}: ZeroDivisionError: integer division by zero"
    if isinstance(y, torch.SymInt):
        y = constant(y, torch.int64, _CPU)
        if not operator.follows_pytorch:
            y = guarded(y, fits(y, dtype), f"{operator.name}: other does not fit dtype {dtype}")
    if isinstance(y, int) and y == 0:
        raise RuntimeError(by_zero)
    is_looked_at = not is_scalar(y) and (y.is_cpu or operator.waits_for_zero_check)
    return guarded(y, y != 0, by_zero) if is_looked_at else y


def guarded(values: Tensor, condition: Tensor, message: str) -> Tensor:
    """The values, or an error unless the condition holds everywhere."""
    if not (torch.compiler.is_compiling() or isinstance(condition, TRACING_TYPES)):
        if not condition.all():
            raise RuntimeError(message)
        return values
    assert_when_run(condition, message)
    if not values.is_cpu:
        return values
    # The ONNX exporter drops an assertion, but an index out of bounds is an error there too.
    # With fewer than two dimensions, index_select refuses the wide unsigned dtypes.
    return values[None, None].index_select(0, (~condition.all()).long().view(1))[0, 0]
