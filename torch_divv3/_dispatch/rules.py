"""Asks csrc/rules what they decide for a call, so that Python holds no copy of them."""

from typing import Any

import torch
from torch import Tensor

from torch_divv3 import _C
from torch_divv3._dispatch.operands import is_number
from torch_divv3._dispatch.table import Operator
from torch_divv3._torch_private import is_symbolic, mark_constant

# The dtype of the call, that of its divisor, and the answer of a comparison that needs no look.
Plan = tuple[torch.dtype, torch.dtype, bool | None]


def plan(operator: Operator, x: Any, y: Any, mode: int) -> Plan:
    """Raises what the operator would, except about shapes, devices and symbolic numbers."""
    return plan_for(operator.name, mode, _stand_in(x), _stand_in(y))


def plan_for(name: str, mode: int, x: Any, y: Any) -> Plan:
    """For numbers, and for tensors given by `describe`."""
    return _C.plan(name, mode, x, y)


mark_constant(plan_for)


def is_single(shape: Any) -> bool:
    return all(isinstance(size, int) and size == 1 for size in shape)


def describe(dtype: torch.dtype, shape: Any) -> tuple[torch.dtype, tuple[int, ...]]:
    """The rules ask only whether a tensor has dimensions, and whether it is a single value."""
    return dtype, () if len(shape) == 0 else (1,) if is_single(shape) else (2,)


def _stand_in(operand: Any) -> Any:
    if isinstance(operand, Tensor):
        return describe(operand.dtype, [2] if operand.is_nested else operand.shape)
    if not (is_number(operand) and not isinstance(operand, complex) and is_symbolic(operand)):
        return operand
    if isinstance(operand, (bool, torch.SymBool)):
        return True
    return 1.0 if isinstance(operand, (float, torch.SymFloat)) else 1
