"""Asks csrc/rules what they decide for a call, so that Python holds no copy of them."""

from typing import Any

import torch
from torch import Tensor

from torch_divv3 import _C
from torch_divv3._table.operators import Operator

# The dtype of the call, that of its divisor, and the answer of a comparison that needs no look.
Plan = tuple[torch.dtype, torch.dtype, bool | None]


def plan(operator: Operator, x: Any, y: Any, mode: int) -> Plan:
    """Raises what the operator would, except about shapes, devices and symbolic scalars.

    An operand may also be what `describe` gives.
    """
    return _C.plan(operator.name, mode, _described(x), _described(y))


def plan_pytorchs_bits(
    operator: Operator, x: Any, y: Any, mode: int
) -> tuple[int, torch.dtype, torch.dtype] | None:
    """The mode, dtype and divisor's dtype with which we give eager PyTorch's bits, if we can."""
    divisor = _described(y)
    if isinstance(y, Tensor):
        steps = [
            stride
            for size, stride in zip(y.shape, y.stride(), strict=True)
            if not is_single([size])
        ]
        divisor = describe(y.dtype, y.shape, all(isinstance(n, int) and n == 0 for n in steps))
    try:
        return _C.plan_pytorchs_bits(operator.name, mode, _described(x), divisor)
    except RuntimeError:
        return None


def is_single(shape: Any) -> bool:
    return all(isinstance(size, int) and size == 1 for size in shape)


def describe(dtype: torch.dtype, shape: Any, is_expanded: bool = False) -> tuple[Any, ...]:
    """The rules ask only whether a tensor has dimensions, and whether it holds a single value."""
    if len(shape) == 0:
        return dtype, (), ()
    return dtype, (1 if is_single(shape) else 2,), (0 if is_expanded else 1,)


def _described(operand: Any) -> Any:
    if isinstance(operand, Tensor):
        return describe(operand.dtype, [2] if operand.is_nested else operand.shape)
    kinds = {torch.SymBool: True, torch.SymInt: 1, torch.SymFloat: 1.0}
    return kinds.get(type(operand), operand)
