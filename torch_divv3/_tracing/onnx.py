"""The operators in ONNX's own: their decompositions, run on values of the graph."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from onnxscript import ir

from torch_divv3._decompositions import as_written
from torch_divv3._decompositions.arithmetic import divmod
from torch_divv3._decompositions.operands import fits, greater_than_int64
from torch_divv3._table.operands import is_integer, name_of, one_of, own_dtype
from torch_divv3._table.operators import CORRECTED, OPERATORS, Operator, kind_of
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


def correction(overload: Any) -> Callable[..., Any]:
    """For one of PyTorch's own divisions, under exact()."""

    def translate(self: Any, other: Any, rounding_mode: str | None = None) -> Any:
        kind = kind_of(overload, rounding_mode)
        if kind is None:
            raise ValueError(f"{overload} has no rounding_mode {rounding_mode!r}")
        x, y = _as_written(self), _as_written(other)
        return _evaluate(CORRECTED, x, y, CORRECTED.mode_of(kind))[0].value

    return translate


def _as_written(operand: Any) -> Any:
    """Undoes the exporter's own conversion of an operand to the result's dtype."""
    node = _traced_node(operand)
    conversions = torch.ops.prims.convert_element_type.default, torch.ops.aten.scalar_tensor.default
    if node is None or node.target not in conversions:
        return operand
    if not all(
        "TypePromotion" in origin.pass_name for origin in node.meta.get("from_node", [])[:1]
    ):
        return operand
    source = node.args[0]
    if not isinstance(source, torch.fx.Node):
        return source
    while _traced_node(operand) is node or (operand.producer() and _traced_node(operand) is None):
        operand = operand.producer().inputs[0]
    return operand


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
    kind, dtype, working_dtype, by_magnitudes, checks_range, known_answer = plan(
        operator, _described(x, x_is_scalar, operator), _described(y, y_is_scalar, operator), mode
    )
    if known_answer is not None:
        answer = OnnxTensor.of(known_answer, torch.bool)
        return [OnnxTensor(op.Expand(answer.value, op.Shape(x)), torch.bool)]
    left, right = (_converted(n, None if by_magnitudes else working_dtype) for n in (x, y))
    if is_integer(dtype) and not kind.divides and y_is_scalar:
        bound: Any = OnnxTensor.of(y, torch.int64)
        return [greater_than_int64(left, bound)]
    if is_integer(dtype) and isinstance(y, ir.Value):
        if y_is_scalar and not operator.follows_pytorch:
            right = _if_scalar_fits(right, y, dtype, f"{operator.name}: other")
        count: Any = OnnxTensor(op.Size(left.value), torch.int64)
        is_zero = (right.to(torch.int64) == 0) & (count > 0)
        if kind.divides:
            right = right.unless(is_zero, f"{operator.name}: integer division by zero")
    elif working_dtype.is_floating_point and kind.divides and _has_one_element(y):
        # Runtimes look for a model's plain `/` by a constant in the patterns that they fuse.
        is_plain = operator is CORRECTED and kind.is_linear and isinstance(y, int | float)
        right = right if is_plain and abs(y - 1) > 0.01 else SingleDivisor(right.value, right.dtype)

    def check(result: Any, is_outside: Any) -> Any:
        return result.unless(is_outside, f"{operator.name}: a result does not fit {name_of(dtype)}")

    return as_written.divide(
        left, right, kind.name, dtype, by_magnitudes, check if checks_range else None
    )


def _converted(operand: Any, dtype: torch.dtype | None) -> Any:
    """Without a dtype, it keeps its own."""
    if not isinstance(operand, ir.Value):
        tensor = OnnxTensor.of(operand, dtype or own_dtype(operand))
    else:
        tensor = OnnxTensor(operand)
        tensor = tensor.to(torch.uint64) if _comes_from_uint64(operand) else tensor
    return tensor if dtype is None else tensor.to(dtype).to(_COMPUTED_IN.get(dtype, dtype))


def _if_scalar_fits(divisor: OnnxTensor, scalar: Any, dtype: torch.dtype, name: str) -> OnnxTensor:
    size: Any = OnnxTensor.of(scalar, torch.int64)
    holds: Any = fits(size, dtype)
    if _comes_from_uint64(scalar):
        if dtype == torch.uint64:
            return divisor
        holds = holds & (size > -1)
    return divisor.unless(~holds, f"{name} does not fit {name_of(dtype)}")


def _comes_from_uint64(scalar: Any) -> bool:
    """The exporter holds the bits of such an item() in an int64, so a large one looks negative."""
    if not _is_symbolic_scalar(scalar):
        return OnnxTensor(scalar).dtype == torch.uint64
    origins = scalar.producer().meta["node"].all_input_nodes
    return any(getattr(node.meta["val"], "dtype", None) == torch.uint64 for node in origins)


def _has_one_element(operand: Any) -> bool:
    return not isinstance(operand, ir.Value) or all(size == 1 for size in operand.shape or ())


def _is_symbolic_scalar(operand: Any) -> bool:
    """The exporter passes a size or an item() as a value of the graph."""
    source = _traced_node(operand)
    return source is not None and isinstance(source.meta.get("val"), (torch.SymInt, torch.SymFloat))


def _traced_node(operand: Any) -> Any:
    """The node of the exported program that a value comes from. Those that we make have none."""
    node = operand.producer() if isinstance(operand, ir.Value) else None
    return node.meta.get("node") if node is not None else None


def _described(operand: Any, is_scalar: bool, operator: Operator) -> Any:
    if not isinstance(operand, ir.Value):
        return operand
    if not is_scalar:
        shape = [2] if operand.shape is None else list(operand.shape)
        return describe(OnnxTensor(operand).dtype, shape)
    if operator.follows_pytorch and _comes_from_uint64(operand):
        return 2**64 - 1  # a working dtype that holds this holds any
    return type(one_of(OnnxTensor(operand).dtype))
