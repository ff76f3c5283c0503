"""Asks csrc/rules what they decide for a call, so that Python holds no copy of them."""

from typing import Any

import torch
from torch import Tensor

from torch_divv3 import _C
from torch_divv3._dispatch.table import Operator

# The dtype of the call, that of its divisor, and the answer of a comparison that needs no look.
Plan = tuple[torch.dtype, torch.dtype, bool | None]


def plan(operator: Operator, x: Any, y: Any, mode: int) -> Plan:
    """Raises what the operator would, except about shapes, devices and symbolic numbers."""
    return plan_for(operator.name, mode, _stand_in(x), _stand_in(y))


def plan_for(name: str, mode: int, x: Any, y: Any) -> Plan:
    """For numbers, and for tensors given by `describe`."""
    return _C.plan(name, mode, x, y)


# As torch.compiler.assume_constant_result does, which would import the compiler.
plan_for._dynamo_marked_constant = True  # type: ignore[attr-defined]


def describe(dtype: torch.dtype, shape: Any) -> tuple[torch.dtype, tuple[int, ...]]:
    """The rules ask only whether a tensor has dimensions, and whether it is a single value."""
    is_single = all(isinstance(size, int) and size == 1 for size in shape)
    return dtype, () if len(shape) == 0 else (1,) if is_single else (2,)


def _stand_in(operand: Any) -> Any:
    if isinstance(operand, Tensor):
        return describe(operand.dtype, [2] if operand.is_nested else operand.shape)
    if isinstance(operand, torch.SymInt):
        return 1
    if isinstance(operand, torch.SymBool):
        return True
    return 1.0 if isinstance(operand, torch.SymFloat) else operand
