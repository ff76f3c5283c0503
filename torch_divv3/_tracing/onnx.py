"""The operators in ONNX's own: their formulas, run on values of the graph."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from onnxscript import ir

from torch_divv3._dispatch.operands import is_integer
from torch_divv3._dispatch.rules import describe, plan_for
from torch_divv3._dispatch.table import OPERATORS, Operator
from torch_divv3._formulas import unravel
from torch_divv3._formulas.operands import greater_than_int64
from torch_divv3._tracing.onnx_tensor import OnnxTensor, op

# Runtimes lack arithmetic on the narrow types; these wider ones hold every value exactly.
_COMPUTED_IN = dict.fromkeys((torch.float16, torch.bfloat16), torch.float32) | dict.fromkeys(
    (torch.int8, torch.int16, torch.uint8), torch.int32
)


# The exporter reads the annotations of a translation, and complains about `ir.Value`.
def translation(operator: Operator) -> Callable[..., Any]:
    def translate(self: Any, other: Any, mode: int = 0) -> Any:
        return operator.unpacked(
            [result.value for result in _evaluate(operator, self, other, mode)]
        )

    return translate


def unravel_index(indices: Any, shape: Sequence[Any]) -> Any:
    def divmod(rest: Any, size: Any) -> Any:
        return _evaluate(OPERATORS["torch_divv3::divmod"], rest.value, size, 0)

    start: Any = OnnxTensor(indices)
    found: Any = unravel.coordinates(start, shape, divmod)
    return [coordinate.value for coordinate in found]


def _evaluate(operator: Operator, x: Any, y: Any, mode: int) -> list[Any]:
    dtype, other_dtype, known_answer = plan_for(operator.name, mode, _stand_in(x), _stand_in(y))
    arithmetic = operator.modes[mode]
    if known_answer is not None:
        answer = OnnxTensor.of(known_answer, torch.bool)
        return [OnnxTensor(op.Expand(answer.value, op.Shape(x)), torch.bool)]
    left: Any = OnnxTensor.of(x, dtype).to(_COMPUTED_IN.get(dtype, dtype))
    if is_integer(dtype) and not arithmetic.divides and _is_symbolic_number(y):
        bound: Any = OnnxTensor.of(y, torch.int64)
        return [greater_than_int64(left, bound)]
    right: Any = OnnxTensor.of(y, other_dtype).to(left.dtype)
    if is_integer(dtype) and arithmetic.divides and isinstance(y, ir.Value):
        # The formula steps around a zero divisor. This lets the runtime's Div refuse it.
        wide = right.to(torch.int64)
        right = (wide * wide.div(wide, rounding_mode="trunc")).to(left.dtype)
    results = arithmetic.formula(left, right)
    return [result.to(dtype) for result in results] if arithmetic.divides else results


def _is_symbolic_number(operand: Any) -> bool:
    """The exporter passes a size or an item() as a value of the graph."""
    node = operand.producer() if isinstance(operand, ir.Value) else None
    return node is not None and isinstance(
        node.meta["node"].meta.get("val"), (torch.SymInt, torch.SymFloat)
    )


def _stand_in(operand: Any) -> Any:
    if not isinstance(operand, ir.Value):
        return operand
    if _is_symbolic_number(operand):
        return 1.0 if OnnxTensor(operand).is_floating_point() else 1
    return describe(
        OnnxTensor(operand).dtype, [2] if operand.shape is None else list(operand.shape)
    )
