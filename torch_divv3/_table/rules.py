"""Asks csrc/rules what they decide for a call, so that Python holds no copy of them."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from torch_divv3 import _C
from torch_divv3._table.operators import DIVISION_KINDS, DivisionKind, Operator


class Plan(NamedTuple):
    """What the rules decide. See Call in csrc/rules/call.h."""

    kind: DivisionKind
    dtype: torch.dtype  # of a quotient or a remainder
    working_dtype: torch.dtype
    by_magnitudes: bool
    checks_range: bool
    known_answer: bool | None

    @property
    def is_widened(self) -> bool:
        return self.working_dtype != self.dtype or self.by_magnitudes


def plan(operator: Operator, x: Any, y: Any, mode: int) -> Plan:
    """Raises what the operator would, except about shapes, devices and symbolic scalars.

    An operand may also be what `describe` gives, or the type of a scalar that varies.
    """
    kind, *rest = _C.plan(operator.name, mode, _described(x), _described(y))
    return Plan(DIVISION_KINDS[kind], *rest)  # type: ignore[arg-type]


def fault_of(device: torch.device, mode: int, x: Any, y: Any) -> str | None:
    """Why exact() takes this call of PyTorch's in eager mode, if it does. Tensors may be fake."""
    return _C.fault_of(
        device, mode, *(n if isinstance(n, Tensor) else _described(n) for n in (x, y))
    )


def describe(dtype: torch.dtype, shape: Any, is_expanded: bool = False) -> tuple[Any, ...]:
    """The rules ask only whether a tensor has dimensions, and whether it holds a single value."""
    if len(shape) == 0:
        return dtype, (), ()
    return dtype, (1 if _is_single(shape) else 2,), (0 if is_expanded else 1,)


def _is_single(shape: Any) -> bool:
    return all(isinstance(size, int) and size == 1 for size in shape)


def _is_expanded(tensor: Tensor) -> bool:
    steps = zip(tensor.shape, tensor.stride(), strict=True)
    return all(_is_single([size]) or (isinstance(step, int) and step == 0) for size, step in steps)


def _described(operand: Any) -> Any:
    if not isinstance(operand, Tensor):
        kinds = {torch.SymBool: bool, torch.SymInt: int, torch.SymFloat: float}
        return kinds.get(type(operand), operand)
    if operand.is_nested:
        return describe(operand.dtype, [2])
    is_expanded = operand.layout == torch.strided and _is_expanded(operand)
    return describe(operand.dtype, operand.shape, is_expanded)
