"""Inductor lowerings: a fusible expression where that gives our kernel's bits, else a call to it.

Importing this module registers them. It is built on Inductor's private interfaces, so it takes
all of them in its imports, where a release that lacks one fails before anything is registered.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import sympy
import torch
from torch._inductor import config
from torch._inductor.ir import TensorBox
from torch._inductor.lowering import (
    broadcast_tensors,
    fallback_handler,
    make_pointwise,
    register_lowering,
)
from torch._inductor.ops_handler import OpsHandler
from torch._inductor.virtualized import V, ops

from torch_divv3._dispatch.table import OPERATORS, Operator
from torch_divv3._formulas.operands import round_to_float32

Operand: TypeAlias = TensorBox | sympy.Expr | int | float | complex

# Inductor keeps 16-bit floats in float32 between fused operators, which changes their floors,
# and its integer division is slower than our kernel and traps.
_FUSED_DTYPES = (torch.float32, torch.float64)
# On a GPU, `truediv` is an approximation. Only `div_rn` is the IEEE quotient.
_FUSED_DEVICES = ("cpu", "cuda") if hasattr(OpsHandler, "div_rn") else ("cpu",)


def _divide(x: TensorBox, y: Operand, rounding: str) -> TensorBox | None:
    if not _fuses(x, y) or config.cpp.enable_unsafe_math_opt_flag:
        return None
    if isinstance(y, int | float) and _as_constant(y, x.get_dtype()) == 0:
        return None  # Inductor does not always keep the sign of a constant zero
    on_cpu = x.get_device_or_error().type == "cpu"

    def expression(dividend: Any, divisor: Any) -> Any:
        quotient = ops.truediv(dividend, divisor) if on_cpu else ops.div_rn(dividend, divisor)
        if rounding == "real":
            return quotient
        if rounding == "trunc":
            return ops.trunc(quotient)
        floor = ops.floor(quotient)
        if on_cpu:
            return floor
        # Triton's floor takes a negative subnormal for -0.
        return ops.where(ops.gt(floor, quotient), ops.constant(-1.0, x.get_dtype()), floor)

    return _pointwise(expression, x, y, x.get_dtype())


def _greater(x: TensorBox, y: Operand) -> TensorBox | None:
    return _pointwise(ops.gt, x, y, torch.bool) if _fuses(x, y) else None


def _as_constant(number: float, dtype: torch.dtype) -> float:
    return round_to_float32(number) if dtype == torch.float32 else number


def _fuses(x: Operand, y: Operand) -> bool:
    if not isinstance(x, TensorBox):
        return False
    device = x.get_device_or_error()
    if x.get_dtype() not in _FUSED_DTYPES or device.type not in _FUSED_DEVICES:
        return False
    # Generated code would read a lazily negated tensor's memory without negating it.
    examples = (node.meta["val"] for node in V.graph.current_node.all_input_nodes)
    if any(isinstance(example, torch.Tensor) and example.is_neg() for example in examples):
        return False
    if isinstance(y, TensorBox):
        return y.get_device() == device and y.get_dtype() == x.get_dtype()
    if isinstance(y, int):
        return abs(y) <= 2**53  # a larger one would be rounded twice, on its way through float64
    return isinstance(y, float) or (isinstance(y, sympy.Expr) and bool(y.is_integer))


def _pointwise(
    expression: Callable[[Any, Any], Any], x: TensorBox, y: Operand, dtype: torch.dtype
) -> TensorBox:
    if isinstance(y, int | float):
        y = _as_constant(y, x.get_dtype())
    operands = broadcast_tensors(x, y) if isinstance(y, TensorBox) else (x, y)
    return make_pointwise(expression, override_return_dtype=dtype)(*operands)


def _fuse_or_call(operator: Operator, overload: Any, x: Any, y: Any, mode: int = 0) -> Any:
    lowering, fused = operator.modes[mode].lowering, None
    if lowering is not None:
        fused = _greater(x, y) if lowering == "greater" else _divide(x, y, lowering)
    if fused is not None:
        return fused
    options = (mode,) if operator.takes_mode else ()
    return fallback_handler(overload, add_to_fallback_set=False)(x, y, *options)


for _operator in OPERATORS.values():
    for _overload in _operator.functional_overloads():
        register_lowering(_overload, type_promotion_kind=None)(
            functools.partial(_fuse_or_call, _operator, _overload)
        )
