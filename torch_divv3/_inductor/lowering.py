"""Lowers our operators: to a fusible expression if that keeps our bits, else to a fallback."""

import cmath
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy
import torch
from torch._inductor import config
from torch._inductor.graph import GraphLowering
from torch._inductor.ir import Pointwise, TensorBox
from torch._inductor.lowering import expand, fallback_handler, to_dtype
from torch._inductor.ops_handler import OpsHandler
from torch._inductor.virtualized import V, ops
from torch.utils._pytree import tree_leaves

from torch_divv3._inductor import codegen, short_rows, subgraphs
from torch_divv3._inductor.costs import fallback_is_quicker
from torch_divv3._inductor.graph_facts import facts_about
from torch_divv3._table.operands import is_integer, may_not_fit, name_of
from torch_divv3._table.operators import Operator
from torch_divv3._table.rules import plan

# Inductor keeps 16-bit floats in float32 between fused operators, which changes their floors.
_FUSED_FLOATS = (torch.float32, torch.float64)
# On a GPU, `truediv` is an approximation. Only `div_rn` is the IEEE quotient.
_FUSED_DEVICES = ("cpu", "cuda") if hasattr(OpsHandler, "div_rn") else ("cpu",)
_CPU = torch.device("cpu")


@dataclass(frozen=True)
class Operand:
    value: Any  # a TensorBox, a constant or a sympy expression
    example: Any  # as the rules see it: a fake tensor, or a scalar of the right kind

    @property
    def is_scalar(self) -> bool:
        return not isinstance(self.example, torch.Tensor)

    @property
    def is_constant(self) -> bool:
        return isinstance(self.value, int | float | complex)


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


# Inductor's own operations, where they give the same floats. Each takes (x, y, dtype, on_cpu).
_ON_FLOATS: dict[str, Callable[..., Any]] = {
    "Real": _real,
    "RealOrZero": _real_or_zero,
    "Trunc": lambda *call: ops.trunc(_real(*call)),
    "Floor": _floor,
    "Greater": lambda x, y, *_: ops.gt(x, y),
}


def fuse(operator: Operator, x: Operand, y: Operand, mode: int) -> list[TensorBox] | None:
    dtype, _, known_answer = plan(operator, x.example, y.example, mode)
    examples = V.graph.current_node.meta["val"]
    result = examples if isinstance(examples, torch.Tensor) else examples[0]
    if known_answer is not None or not _can_fuse(operator, x, y, dtype, result):
        return None
    kinds = codegen.single_outputs(operator.modes[mode].name)
    if results := _pointwise(kinds, x, y, dtype, result):
        return results
    if not (joined := short_rows.join(x.value, y.value, x.example, y.example, result)):
        return None
    x, y = (Operand(*pair) for pair in joined)
    results = _pointwise(kinds, x, y, dtype, x.example.to(dtype))
    return results and [short_rows.split(each, result) for each in results]


def _pointwise(
    kinds: Sequence[str], x: Operand, y: Operand, dtype: torch.dtype, result: torch.Tensor
) -> list[TensorBox] | None:
    expressions = [_expression(each, x, y, dtype, result) for each in kinds]
    if None in expressions:
        return None
    shape = [size.node.expr if isinstance(size, torch.SymInt) else size for size in result.shape]
    if is_integer(dtype) and result.dtype == torch.bool and y.is_scalar and not y.is_constant:
        dtype = torch.int64  # a bound need not fit
    left, right = (_loader(operand, dtype, shape, result.device) for operand in (x, y))

    def element(expression: Any, index: Any) -> Any:
        return expression(left(index), right(index))

    results = [
        Pointwise.create(
            device=result.device,
            dtype=result.dtype,
            inner_fn=functools.partial(element, expression),
            ranges=[sympy.sympify(size) for size in shape],
        )
        for expression in expressions
    ]
    # In `x[1:] = (x // 7)[:-1]`, Inductor would divide rows that it has just overwritten.
    if facts_about(V.graph.current_node.graph).copies_from_a_view:
        for each in results:
            each.realize()
    return results


def _can_fuse(
    operator: Operator, x: Operand, y: Operand, dtype: torch.dtype, result: torch.Tensor
) -> bool:
    if result.device.type not in _FUSED_DEVICES or config.cpp.enable_unsafe_math_opt_flag:
        return False
    if result.is_cpu and config.cpu_backend != "cpp":
        return False
    for operand in (x, y):
        if isinstance(operand.value, TensorBox):
            stored = operand.value.get_dtype()
            if operand.value.get_device() != result.device or not _is_kept_exactly(stored):
                return False
            if stored == torch.uint64 and may_not_fit(stored, dtype):
                return False
            # ATen's vectors round an int64 twice on its way to a float.
            if stored == torch.int64 and dtype.is_floating_point:
                return False
        # Generated code would read a lazily negated tensor's memory without negating it.
        if not operand.is_scalar and operand.example.is_neg():
            return False
    if result.is_cpu:
        return _is_kept_exactly(dtype)
    # A GPU's own division by a scalar, which the drop-in keeps, multiplies by its reciprocal.
    return dtype in _FUSED_FLOATS and not (operator.follows_pytorch and y.is_scalar)


def _is_kept_exactly(dtype: torch.dtype) -> bool:
    return dtype in _FUSED_FLOATS or dtype == torch.bool or is_integer(dtype)


def _expression(
    kind: str, x: Operand, y: Operand, dtype: torch.dtype, result: torch.Tensor
) -> Callable[[Any, Any], Any] | None:
    """A function of the two loaded operands, or None where a fallback must serve."""

    def as_values(*operands: Any) -> list[Any]:
        return [ops.constant(n, dtype) if isinstance(n, int | float) else n for n in operands]

    compares = kind == "Greater"
    if (on_floats := _ON_FLOATS.get(kind)) and (dtype.is_floating_point or compares):
        # Inductor does not always keep the sign of a constant zero.
        has_zero = any(n.is_constant and _converted(n.value, dtype) == 0 for n in (x, y))
        if dtype != torch.uint64 and (compares or not has_zero):
            return lambda *pair: on_floats(*as_values(*pair), dtype, result.is_cpu)
    contracts = config.cpp.enable_floating_point_contract_flag not in ("off", False)
    if (
        compares
        or contracts
        or not result.is_cpu
        or fallback_is_quicker(result, [x.example, y.example])
    ):
        return None
    return functools.partial(codegen.divide, kind, dtype)


def _loader(
    operand: Operand, dtype: torch.dtype, shape: list[Any], device: torch.device
) -> Callable[[Any], Any]:
    """From an index to the operand as `dtype`. A constant stays a Python scalar."""
    if operand.is_constant:
        scalar = _converted(operand.value, dtype)
        return lambda index: scalar
    is_narrowed = not operand.is_scalar and may_not_fit(operand.example.dtype, dtype)
    if not operand.is_scalar and not is_narrowed:
        loader = expand(to_dtype(operand.value, dtype), shape).make_loader()
        is_computed = is_integer(dtype) and not operand.value.get_read_names()
        # Any other operand that reads nothing is a constant, which the compiler should see.
        node = V.graph.current_node
        is_positions = is_computed and node.name in facts_about(node.graph).use_positions
        return functools.partial(codegen.load_without_folding, loader) if is_positions else loader
    must_fit = is_integer(dtype) and dtype != torch.int64
    loader = to_dtype(as_tensor(operand, device), torch.int64 if must_fit else dtype).make_loader()
    return lambda index: codegen.fitted(loader([]), dtype) if must_fit else loader([])


def _converted(scalar: Any, dtype: torch.dtype) -> int | float:
    """With one rounding, as in csrc/cpu/loops/scalar_element.cpp."""
    with np.errstate(over="ignore"):
        return np.array(scalar).astype(name_of(dtype)).item()


def as_tensor(operand: Operand, device: torch.device = _CPU) -> Any:
    """The operand as a tensor. A scalar keeps its 64 bits."""
    value = operand.value
    if isinstance(value, TensorBox):
        return value
    if operand.is_constant:
        return _written_out(torch.from_numpy(np.array(value, _numpy_type(value))))
    dtype = torch.float64 if isinstance(operand.example, torch.SymFloat) else torch.int64
    return Pointwise.create(
        device=device, dtype=dtype, inner_fn=lambda index: ops.index_expr(value, dtype), ranges=[]
    )


def _written_out(scalar: torch.Tensor) -> Any:
    """Inductor loses a tensor constant that is made inside `cond` or `while_loop`."""
    if scalar.is_complex():
        parts = [_written_out(part) for part in (scalar.real, scalar.imag)]
        return fallback_handler(torch.ops.aten.complex.default, add_to_fallback_set=False)(*parts)
    # As bits, since Inductor's float literals may drop the sign of a zero or a NaN.
    carrier = torch.bool if scalar.dtype == torch.bool else torch.int64
    bits = scalar.view(carrier).item()

    def element(index: Any) -> Any:
        return ops.to_dtype_bitcast(ops.constant(bits, carrier), scalar.dtype, carrier)

    return Pointwise.create(device=_CPU, dtype=scalar.dtype, inner_fn=element, ranges=[])


def _numpy_type(scalar: complex) -> Any:
    return np.uint64 if isinstance(scalar, int) and scalar >= 2**63 else type(scalar)


def _needs_a_tensor(operand: Operand) -> bool:
    """AOTInductor passes only a plain constant as a Scalar."""
    if not operand.is_scalar or not operand.is_constant:
        return operand.is_scalar
    scalar = operand.value
    is_plain = scalar < 2**63 if type(scalar) is int else isinstance(scalar, float)
    return not (is_plain and cmath.isfinite(scalar))


def fall_back(operator: Operator, x: Operand, y: Operand, mode: int) -> list[TensorBox]:
    if V.graph.cpp_wrapper and (_needs_a_tensor(x) or _needs_a_tensor(y)):
        overload = operator.with_numbers
        arguments = [as_tensor(x), as_tensor(y), operator.name, mode, x.is_scalar, y.is_scalar]
    else:
        name = "Scalar_Tensor" if x.is_scalar else "Scalar" if y.is_scalar else "default"
        overload = getattr(operator.packet, name)
        arguments = [x.value, y.value, *([mode] if operator.takes_mode else [])]
    result = fallback_handler(overload, add_to_fallback_set=False)(*arguments)
    return [result] if isinstance(result, TensorBox) else list(result)


def operands(*values: Any) -> list[Operand]:
    return [
        Operand(value, node.meta["val"] if isinstance(node, torch.fx.Node) else node)
        for value, node in zip(values, V.graph.current_node.args, strict=False)
    ]


def lower(operator: Operator, left: Any, right: Any, mode: int = 0) -> Any:
    if not isinstance(V.graph, GraphLowering):
        return operator.unpacked(subgraphs.lower(operator, left, right, mode))
    x, y = operands(left, right)
    fused = None if _may_fail_after_writing(x, y) else fuse(operator, x, y, mode)
    return operator.unpacked(fused or fall_back(operator, x, y, mode))


def _may_fail_after_writing(x: Operand, y: Operand) -> bool:
    """A fused kernel raises only at its end, by when it may have overwritten an input."""
    node = V.graph.current_node
    result = tree_leaves(node.meta["val"])[0]
    may_fail = is_integer(result.dtype) and (x.is_scalar or not y.is_constant)
    return may_fail and node.name in facts_about(node.graph).reach_a_mutation
