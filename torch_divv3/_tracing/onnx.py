"""The operators in ONNX's own: their decompositions, run on values of the graph."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from onnxscript import ir

from torch_divv3._decompositions.arithmetic import DECOMPOSITIONS, divmod
from torch_divv3._decompositions.operands import fits, greater_than_int64
from torch_divv3._table.operands import is_integer, may_not_fit, name_of, one_of
from torch_divv3._table.operators import OPERATORS, Operator
from torch_divv3._table.rules import describe, plan
from torch_divv3._tracing.onnx_tensor import OnnxTensor, SingleDivisor, op

# Runtimes lack arithmetic on the narrow types; these wider ones hold every value exactly.
_COMPUTED_IN = dict.fromkeys((torch.float16, torch.bfloat16), torch.float32) | dict.fromkeys(
    (torch.int8, torch.int16, torch.uint8), torch.int32
)


# The exporter reads the annotations of a translation, and complains about `ir.Value`.
def translation(operator: Operator) -> Callable[..., Any]:
    def translate(self: Any, other: Any, mode: int = 0) -> Any:
        return operator.unpacked([r.value for r in _evaluate(operator, self, other, mode)])

    return translate


def with_numbers(
    self: Any, other: Any, name: str, mode: int, self_is_number: bool, other_is_number: bool
) -> Any:
    operator = OPERATORS[name]
    return [
        r.value for r in _evaluate(operator, self, other, mode, self_is_number, other_is_number)
    ]


def unravel_index(indices: Any, shape: Sequence[Any]) -> Any:
    name = "torch_divv3::unravel_index"
    quotient: Any = OnnxTensor(indices).to(torch.int64)
    coordinates: list[Any] = []
    is_empty = OnnxTensor.of(False, torch.bool)
    for scalar in reversed(shape):
        size: Any = OnnxTensor.of(scalar, torch.int64)
        is_empty = is_empty | (size == 0)
        quotient, coordinate = divmod(
            quotient, size.unless(size < 0, f"{name}: a size is negative")
        )
        coordinates.append(coordinate)
    is_outside = (quotient != 0) | is_empty
    one = quotient.like(1).unless(is_outside, f"{name}: an index is outside the shape")
    return [(coordinate * one).value for coordinate in reversed(coordinates)]


def _evaluate(operator: Operator, x: Any, y: Any, mode: int, *are_scalars: bool) -> list[Any]:
    x_is_scalar, y_is_scalar = are_scalars or map(_is_symbolic_scalar, (x, y))
    dtype, other_dtype, known_answer = plan(
        operator, _described(x, x_is_scalar), _described(y, y_is_scalar), mode
    )
    kind = operator.modes[mode]
    if known_answer is not None:
        answer = OnnxTensor.of(known_answer, torch.bool)
        return [OnnxTensor(op.Expand(answer.value, op.Shape(x)), torch.bool)]
    left: Any = OnnxTensor.of(x, dtype).to(_COMPUTED_IN.get(dtype, dtype))
    if is_integer(dtype) and not kind.divides and y_is_scalar:
        bound: Any = OnnxTensor.of(y, torch.int64)
        return [greater_than_int64(left, bound)]
    right: Any = OnnxTensor.of(y, other_dtype).to(left.dtype)
    if not kind.divides:
        return DECOMPOSITIONS[kind.name](left, right)
    if is_integer(dtype):
        if x_is_scalar or _is_narrowed(x, dtype):
            right = _if_scalar_fits(right, x, dtype, f"{operator.name}: input")
        if y_is_scalar or _is_narrowed(y, dtype):
            right = _if_scalar_fits(right, y, dtype, f"{operator.name}: other")
        if isinstance(y, ir.Value):
            count: Any = OnnxTensor(op.Size(left.value), torch.int64)
            is_zero = (right.to(torch.int64) == 0) & (count > 0)
            right = right.unless(is_zero, f"{operator.name}: integer division by zero")
    elif _has_one_element(y):
        right = SingleDivisor(right.value, right.dtype)
    return [result.to(dtype) for result in DECOMPOSITIONS[kind.name](left, right)]


def _is_narrowed(operand: Any, dtype: torch.dtype) -> bool:
    return isinstance(operand, ir.Value) and may_not_fit(OnnxTensor(operand).dtype, dtype)


def _if_scalar_fits(divisor: OnnxTensor, scalar: Any, dtype: torch.dtype, name: str) -> OnnxTensor:
    if not isinstance(scalar, ir.Value):  # the rules have checked it
        return divisor
    size: Any = OnnxTensor.of(scalar, torch.int64)
    holds: Any = fits(size, dtype)
    if _comes_from_uint64(scalar):  # the exporter holds its bits, so a large one looks negative
        if dtype == torch.uint64:
            return divisor
        holds = holds & (size > -1)
    return divisor.unless(~holds, f"{name} does not fit {name_of(dtype)}")


def _comes_from_uint64(scalar: Any) -> bool:
    if not _is_symbolic_scalar(scalar):
        return OnnxTensor(scalar).dtype == torch.uint64
    origins = scalar.producer().meta["node"].all_input_nodes
    return any(getattr(node.meta["val"], "dtype", None) == torch.uint64 for node in origins)


def _has_one_element(operand: Any) -> bool:
    return not isinstance(operand, ir.Value) or all(size == 1 for size in operand.shape or ())


def _is_symbolic_scalar(operand: Any) -> bool:
    """The exporter passes a size or an item() as a value of the graph."""
    node = operand.producer() if isinstance(operand, ir.Value) else None
    source = node.meta.get("node") if node is not None else None  # ours have none
    return source is not None and isinstance(source.meta.get("val"), (torch.SymInt, torch.SymFloat))


def _described(operand: Any, is_scalar: bool) -> Any:
    if not isinstance(operand, ir.Value):
        return operand
    if is_scalar:
        return one_of(OnnxTensor(operand).dtype)
    return describe(
        OnnxTensor(operand).dtype, [2] if operand.shape is None else list(operand.shape)
    )
