"""Inductor lowerings: a fusible expression where that gives our kernel's bits, else a call to it.

Importing this module registers them.
"""

import cmath
import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy
import torch
from torch._inductor import config
from torch._inductor.ir import Pointwise, TensorBox
from torch._inductor.lowering import expand, fallback_handler, register_lowering, to_dtype
from torch._inductor.ops_handler import OpsHandler
from torch._inductor.virtualized import V, ops

from torch_divv3._dispatch.operands import is_integer, name_of, one_of
from torch_divv3._dispatch.rules import plan
from torch_divv3._dispatch.table import OPERATORS, WITH_NUMBERS, Operator
from torch_divv3._inductor.costs import call_is_quicker, has_tiny_rows
from torch_divv3._torch_private import load

codegen = load("torch_divv3._inductor.codegen", "cannot fuse its integer and Python arithmetic")

# Inductor keeps 16-bit floats in float32 between fused operators, which changes their floors.
_FUSED_FLOATS = (torch.float32, torch.float64)
# On a GPU, `truediv` is an approximation. Only `div_rn` is the IEEE quotient.
_FUSED_DEVICES = ("cpu", "cuda") if hasattr(OpsHandler, "div_rn") else ("cpu",)
_CPU = torch.device("cpu")


@dataclass(frozen=True)
class Operand:
    value: Any  # a TensorBox, a constant or a sympy expression
    example: Any  # as the rules see it: a fake tensor, or a number of the right kind

    @property
    def is_number(self) -> bool:
        return not isinstance(self.example, torch.Tensor)

    @property
    def is_constant(self) -> bool:
        return isinstance(self.value, int | float | complex)


@dataclass(frozen=True)
class Output:
    """The ways to compute one result."""

    # In csrc/ops/arithmetic.h.
    arithmetic: str | None
    # In Inductor's own operations, if those give the same floats. It takes (x, y, dtype, on_cpu).
    on_floats: Callable[..., Any] | None = None
    # The operation that Inductor folds into its index arithmetic.
    on_indices: str | None = None


def _real(x: Any, y: Any, dtype: torch.dtype, on_cpu: bool) -> Any:
    return ops.truediv(x, y) if on_cpu else ops.div_rn(x, y)


def _real_or_zero(x: Any, y: Any, dtype: torch.dtype, on_cpu: bool) -> Any:
    zero = ops.constant(0.0, dtype)
    return ops.where(ops.eq(y, zero), zero, _real(x, y, dtype, on_cpu))


def _floor(x: Any, y: Any, dtype: torch.dtype, on_cpu: bool) -> Any:
    quotient = _real(x, y, dtype, on_cpu)
    floor = ops.floor(quotient)
    # Triton's floor takes a negative subnormal for -0.
    return floor if on_cpu else ops.where(ops.gt(floor, quotient), ops.constant(-1.0, dtype), floor)


_REAL = Output("Real", _real)
_PYTHON_FLOOR = Output("PythonFloor", on_indices="floordiv")
_REMAINDER = Output("Remainder", on_indices="remainder")

# By the names in _dispatch/table.py.
_LOWERINGS = {
    "Real": [_REAL],
    "RealOrZero": [Output("RealOrZero", _real_or_zero)],
    "Trunc": [Output("Trunc", lambda *call: ops.trunc(_real(*call)))],
    "Floor": [Output("Floor", _floor, "floordiv")],
    "PythonFloor": [_PYTHON_FLOOR],
    "Ceil": [Output("Ceil")],
    "Nearest": [Output("Nearest")],
    "Remainder": [_REMAINDER],
    "Fmod": [Output("Fmod")],
    "DivMod": [_PYTHON_FLOOR, _REMAINDER],
    "Greater": [Output(None, lambda x, y, *_: ops.gt(x, y))],
}


def _fused(operator: Operator, x: Operand, y: Operand, mode: int) -> list[TensorBox] | None:
    lowering = operator.modes[mode].name
    dtype, _, known_answer = plan(operator, x.example, y.example, mode)
    examples = V.graph.current_node.meta["val"]
    result = examples if isinstance(examples, torch.Tensor) else examples[0]
    if (
        lowering not in _LOWERINGS
        or known_answer is not None
        or not _can_fuse(operator, x, y, dtype, result)
    ):
        return None
    expressions = [_expression(output, x, y, dtype, result) for output in _LOWERINGS[lowering]]
    if None in expressions:
        return None
    shape = [size.node.expr if isinstance(size, torch.SymInt) else size for size in result.shape]
    if is_integer(dtype) and result.dtype == torch.bool and y.is_number and not y.is_constant:
        dtype = torch.int64  # a bound need not fit
    left, right = (_loader(operand, dtype, shape, result.device) for operand in (x, y))

    def element(expression: Any, index: Any) -> Any:
        return expression(left(index), right(index))

    return [
        Pointwise.create(
            device=result.device,
            dtype=result.dtype,
            inner_fn=functools.partial(element, expression),
            ranges=[sympy.sympify(size) for size in shape],
        )
        for expression in expressions
    ]


def _can_fuse(
    operator: Operator, x: Operand, y: Operand, dtype: torch.dtype, result: torch.Tensor
) -> bool:
    if result.device.type not in _FUSED_DEVICES or config.cpp.enable_unsafe_math_opt_flag:
        return False
    for operand in (x, y):
        if isinstance(operand.value, TensorBox):
            kind = operand.value.get_dtype()
            if operand.value.get_device() != result.device or not _is_kept_exactly(kind):
                return False
            if operand.is_number and kind == torch.uint64:
                return False
            # ATen's vectors round an int64 twice on its way to a float.
            if not operand.is_number and kind == torch.int64 and dtype.is_floating_point:
                return False
        # Generated code would read a lazily negated tensor's memory without negating it.
        if not operand.is_number and operand.example.is_neg():
            return False
    if result.is_cpu:
        return _is_kept_exactly(dtype)
    # A GPU's own division by a number, which the drop-in keeps, multiplies by its reciprocal.
    return dtype in _FUSED_FLOATS and not (operator.follows_pytorch and y.is_number)


def _is_kept_exactly(dtype: torch.dtype) -> bool:
    return dtype in _FUSED_FLOATS or dtype == torch.bool or is_integer(dtype)


def _expression(
    output: Output, x: Operand, y: Operand, dtype: torch.dtype, result: torch.Tensor
) -> Callable[[Any, Any], Any] | None:
    """It takes what the loaders give."""

    def as_values(*operands: Any) -> list[Any]:
        return [ops.constant(n, dtype) if isinstance(n, int | float) else n for n in operands]

    compares, examples = output.arithmetic is None, [x.example, y.example]
    contracts = config.cpp.enable_floating_point_contract_flag not in ("off", False)
    can_paste = codegen is not None and result.is_cpu and not contracts
    if (
        output is _REAL
        and dtype.is_floating_point
        and can_paste
        and has_tiny_rows(result, examples)
    ):
        return functools.partial(codegen.divide, output.arithmetic, dtype)
    if (on_floats := output.on_floats) and (dtype.is_floating_point or compares):
        # Inductor does not always keep the sign of a constant zero.
        has_zero = any(n.is_constant and _converted(n.value, dtype) == 0 for n in (x, y))
        if dtype != torch.uint64 and (compares or not has_zero):
            return lambda *pair: on_floats(*as_values(*pair), dtype, result.is_cpu)
    if (on_indices := output.on_indices) and dtype == torch.int64 and _divides_indices(x, y):
        return lambda *pair: getattr(ops, on_indices)(*as_values(*pair))
    if compares or not can_paste or call_is_quicker(V.graph.current_node, result, examples):
        return None
    return functools.partial(codegen.divide, output.arithmetic, dtype)


def _divides_indices(x: Operand, y: Operand) -> bool:
    """As in ``table[arange(n) // 2]``, which Inductor turns into plain addressing."""
    if x.is_number or not y.is_number or isinstance(y.value, TensorBox) or x.value.get_read_names():
        return False
    return bool(V.graph.sizevars.statically_known_gt(sympy.sympify(y.value + 0), 0))


def _loader(
    operand: Operand, dtype: torch.dtype, shape: list[Any], device: torch.device
) -> Callable[[Any], Any]:
    """From an index to the operand as `dtype`. A constant stays a Python number."""
    if operand.is_constant:
        number = _converted(operand.value, dtype)
        return lambda index: number
    if not operand.is_number:
        return expand(to_dtype(operand.value, dtype), shape).make_loader()
    must_fit = is_integer(dtype) and dtype != torch.int64
    loader = to_dtype(_held(operand, device), torch.int64 if must_fit else dtype).make_loader()
    return lambda index: codegen.fitted(loader([]), dtype) if must_fit else loader([])


def _converted(number: Any, dtype: torch.dtype) -> int | float:
    """With one rounding, as in csrc/cpu/loops/number.cpp."""
    with np.errstate(over="ignore"):
        return np.array(number).astype(name_of(dtype)).item()


def _held(operand: Operand, device: torch.device = _CPU) -> Any:
    """See Note [Held numbers] in csrc/ops/invocation.h."""
    value = operand.value
    if isinstance(value, TensorBox):
        return value
    if operand.is_constant:
        return V.graph.add_tensor_constant(torch.from_numpy(np.array(value, _numpy_type(value))))
    dtype = torch.float64 if isinstance(operand.example, torch.SymFloat) else torch.int64
    return Pointwise.create(
        device=device, dtype=dtype, inner_fn=lambda index: ops.index_expr(value, dtype), ranges=[]
    )


def _numpy_type(number: complex) -> Any:
    return np.uint64 if isinstance(number, int) and number >= 2**63 else type(number)


def _needs_holding(operand: Operand) -> bool:
    """AOTInductor passes only a plain constant as a Scalar."""
    if not operand.is_number or not operand.is_constant:
        return operand.is_number
    number = operand.value
    is_plain = number < 2**63 if isinstance(number, int) else isinstance(number, float)
    return not (is_plain and cmath.isfinite(number))


def _call(overload: Any, *arguments: Any) -> Any:
    return fallback_handler(overload, add_to_fallback_set=False)(*arguments)


def _operands(*values: Any) -> list[Operand]:
    return [_operand(*pair) for pair in zip(values, V.graph.current_node.args, strict=False)]


def _operand(value: Any, node: Any) -> Operand:
    if not isinstance(node, torch.fx.Node):
        return Operand(value, node)
    # PyTorch resolves a lazily negated input with a clone, which Inductor compiles to a plain copy.
    source = node.all_input_nodes[0] if node.target is torch.ops.aten.clone.default else node
    example = source.meta["val"]
    if source.op == "placeholder" and isinstance(example, torch.Tensor) and example.is_neg():
        return Operand(V.graph.graph_inputs[str(source.target)], example)
    return Operand(value, node.meta["val"])


def _lower(operator: Operator, overload: Any, left: Any, right: Any, mode: int = 0) -> Any:
    x, y = _operands(left, right)
    if (fused := _fused(operator, x, y, mode)) is not None:
        return operator.unpacked(fused)
    if V.graph.cpp_wrapper and (_needs_holding(x) or _needs_holding(y)):
        options = operator.name, mode, x.is_number, y.is_number
        return operator.unpacked(_call(WITH_NUMBERS, _held(x), _held(y), *options))
    return _call(overload, x.value, y.value, *([mode] if operator.takes_mode else []))


def _lower_with_numbers(left: Any, right: Any, name: str, mode: int, *are_numbers: bool) -> Any:
    x, y = (
        Operand(operand.value, one_of(operand.example.dtype)) if is_number else operand
        for operand, is_number in zip(_operands(left, right), are_numbers, strict=True)
    )
    fused = _fused(OPERATORS[name], x, y, mode)
    return fused or _call(WITH_NUMBERS, x.value, y.value, name, mode, *are_numbers)


register_lowering(WITH_NUMBERS, type_promotion_kind=None)(_lower_with_numbers)
for _operator in OPERATORS.values():
    for _overload in _operator.functional_overloads():
        register_lowering(_overload, type_promotion_kind=None)(
            functools.partial(_lower, _operator, _overload)
        )
