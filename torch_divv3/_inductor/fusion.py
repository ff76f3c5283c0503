"""A division as an expression that Inductor can fuse, where that keeps the bits of our kernels."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import sympy
import torch
from torch._inductor import config
from torch._inductor.ir import Pointwise, TensorBox
from torch._inductor.lowering import expand, to_dtype
from torch._inductor.ops_handler import OpsHandler
from torch._inductor.virtualized import V, ops

from torch_divv3 import _C
from torch_divv3._inductor import codegen
from torch_divv3._inductor.costs import fallback_is_quicker
from torch_divv3._inductor.graph_facts import facts_about
from torch_divv3._inductor.operands import Operand, as_tensor
from torch_divv3._table.operands import is_integer, name_of
from torch_divv3._table.operators import Operator
from torch_divv3._table.rules import Plan, describe, plan
from torch_divv3._torch_private import holds_now

_WIDE_FLOATS = (torch.float32, torch.float64)
_SHORT_FLOATS = (torch.float16, torch.bfloat16)
# On a GPU, `truediv` is an approximation. Only `div_rn` is the IEEE quotient.
_FUSED_DEVICES = ("cpu", "cuda") if hasattr(OpsHandler, "div_rn") else ("cpu",)

Loader = Callable[[Any], Any]  # from an index to a value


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
ON_FLOATS: dict[str, Callable[..., Any]] = {
    "Real": _real,
    "RealOrZero": _real_or_zero,
    "Trunc": lambda *call: ops.trunc(_real(*call)),
    "Floor": _floor,
    "Greater": lambda x, y, *_: ops.gt(x, y),
}


def fuse(operator: Operator, x: Operand, y: Operand, mode: int) -> list[TensorBox] | None:
    """None where the unfused call must serve, or is quicker."""
    examples = V.graph.current_node.meta["val"]
    result = examples if isinstance(examples, torch.Tensor) else examples[0]
    planned = _plan_for_these_sizes(operator, x, y, mode)
    if not _can_fuse(operator, x, y, planned, result):
        return None
    expressions = [
        _expression(kind, x, y, planned, result)
        for kind in codegen.single_outputs(planned.kind.name)
    ]
    if None in expressions:
        return None
    shape = [size.node.expr if isinstance(size, torch.SymInt) else size for size in result.shape]
    left, right = (_loader(operator, operand, planned, shape, result.device) for operand in (x, y))
    # Of integers, that is the operand which made the working dtype wider.
    is_dividend_wide = x.is_scalar or (x.example.dtype != planned.dtype and x.example.dim() == 0)

    def element(expression: Any, index: Any) -> Any:
        operands = left(index), right(index)
        value = expression(*operands)
        if not planned.kind.divides:
            return value
        return _narrowed(value, operands[0 if is_dividend_wide else 1], planned)

    results = [
        Pointwise.create(
            device=result.device,
            dtype=result.dtype,
            inner_fn=functools.partial(element, expression),
            ranges=[sympy.sympify(size) for size in shape],
        )
        for expression in expressions
    ]
    node = V.graph.current_node
    facts = facts_about(node.graph)
    for each in results:
        each.get_read_names()  # runs the expression, so that any error comes while we can fall back
        # In `x[1:] = (x // 7)[:-1]`, Inductor would divide rows that it has just overwritten.
        if facts.copies_from_a_view or node.name in facts.end_a_chain:
            each.realize()
    return results


def _plan_for_these_sizes(operator: Operator, x: Operand, y: Operand, mode: int) -> Plan:
    """A size may need a wider working dtype. A guard that it does not gives quicker code."""
    planned = plan(operator, x.example, y.example, mode)
    if is_integer(planned.dtype) and not planned.kind.divides and y.is_scalar and not y.is_constant:
        # A bound need not fit. A uint64 is not compared in fused code.
        return (
            planned
            if planned.dtype == torch.uint64
            else planned._replace(working_dtype=torch.int64)
        )
    size = next((n.example for n in (x, y) if isinstance(n.example, torch.SymInt)), None)
    if size is None or not planned.is_widened or V.graph.aot_mode or not operator.follows_pytorch:
        return planned
    if is_integer(planned.dtype):
        lowest, highest = torch.iinfo(planned.dtype).min, torch.iinfo(planned.dtype).max
    else:
        highest = int(2 / torch.finfo(planned.dtype).eps)
        lowest = -highest
    if not holds_now((size >= lowest) & (size <= min(highest, 2**63 - 1))):
        return planned
    left, right = (describe(planned.dtype, ()) if n.example is size else n.example for n in (x, y))
    return plan(operator, left, right, mode)


def _computed_in(planned: Plan) -> torch.dtype:
    return torch.float32 if planned.working_dtype in _SHORT_FLOATS else planned.working_dtype


def _can_fuse(
    operator: Operator, x: Operand, y: Operand, planned: Plan, result: torch.Tensor
) -> bool:
    if result.device.type not in _FUSED_DEVICES or config.cpp.enable_unsafe_math_opt_flag:
        return False
    if planned.known_answer is not None or planned.by_magnitudes or planned.dtype.is_complex:
        return False
    if planned.dtype in _SHORT_FLOATS and (
        planned.working_dtype == torch.float64 or planned.kind.name.startswith("Stepwise")
    ):
        return False
    dtypes = [planned.dtype, planned.working_dtype]
    for operand in (x, y):
        if isinstance(operand.value, TensorBox):
            if operand.value.get_device() != result.device:
                return False
            dtypes.append(stored := operand.value.get_dtype())
            # ATen's vectors round an int64 twice on its way to a float.
            if stored == torch.int64 and planned.dtype.is_floating_point:
                return False
        # Generated code would read a lazily negated tensor's memory without negating it.
        if not operand.is_scalar and operand.example.is_neg():
            return False
    if any(each.is_floating_point and each not in _WIDE_FLOATS + _SHORT_FLOATS for each in dtypes):
        return False
    if result.is_cpu:
        return config.cpu_backend == "cpp"
    # Only our C++ keeps 16-bit floats rounded. A GPU's own division by a scalar, which our
    # functions keep, multiplies by its reciprocal.
    has_only_wide_floats = planned.dtype in _WIDE_FLOATS and not set(dtypes) & set(_SHORT_FLOATS)
    return has_only_wide_floats and not (operator.follows_pytorch and y.is_scalar)


def _expression(
    kind: str, x: Operand, y: Operand, planned: Plan, result: torch.Tensor
) -> Callable[[Any, Any], Any] | None:
    """A function of the two loaded operands, or None where a fallback must serve."""
    dtype = _computed_in(planned)

    def as_values(*operands: Any) -> list[Any]:
        return [ops.constant(n, dtype) if isinstance(n, int | float) else n for n in operands]

    compares = not planned.kind.divides
    if (on_floats := ON_FLOATS.get(kind)) and (dtype.is_floating_point or compares):
        # Inductor does not always keep the sign of a constant zero.
        has_zero = any(n.is_constant and _converted(n.value, planned) == 0 for n in (x, y))
        if dtype != torch.uint64 and (compares or not has_zero):
            return lambda *pair: on_floats(*as_values(*pair), dtype, result.is_cpu)
    contracts = config.cpp.enable_floating_point_contract_flag not in ("off", False)
    if compares or contracts or not result.is_cpu:
        return None
    if fallback_is_quicker(result, [x.example, y.example], planned):
        return None
    return functools.partial(codegen.divide, kind, dtype)


def _loader(
    operator: Operator, operand: Operand, planned: Plan, shape: list[Any], device: torch.device
) -> Loader:
    """From an index to the operand as it is computed with. A constant stays a Python scalar."""
    dtype = _computed_in(planned)
    if operand.is_constant:
        scalar = _converted(operand.value, planned)
        return lambda index: scalar
    tensor = as_tensor(operand, device)
    if (
        operand.is_scalar
        and is_integer(dtype)
        and dtype != torch.int64
        and not operator.follows_pytorch
    ):
        load_size = tensor.make_loader()
        return lambda index: codegen.fitted(load_size([]), dtype)
    load = expand(to_dtype(tensor, dtype), shape).make_loader()
    # Inductor keeps 16-bit floats in float32 between fused operators, which would change a floor.
    for short in {tensor.get_dtype(), planned.working_dtype} & set(_SHORT_FLOATS):
        if not (tensor.get_dtype() == short and _is_read_from_memory(tensor)):
            load = functools.partial(_load_rounded, load, short, dtype)
    # Any other integer that reads nothing is a constant, which the compiler should see.
    node = V.graph.current_node
    is_computed = is_integer(dtype) and not operand.is_scalar and not tensor.get_read_names()
    if is_computed and node.name in facts_about(node.graph).use_positions:
        return functools.partial(codegen.load_without_folding, load)
    return load


def _is_read_from_memory(tensor: Any) -> bool:
    """Whether it is an input of the graph, which no loop has left in float32."""
    return (
        any(tensor is each for each in V.graph.graph_inputs.values())
        and not facts_about(V.graph.current_node.graph).reach_a_mutation
    )


def _load_rounded(load: Loader, short: torch.dtype, dtype: torch.dtype, index: Any) -> Any:
    rounded = codegen.rounded(load(index), short)
    return (
        rounded if dtype == torch.float32 else ops.to_dtype(rounded, dtype, src_dtype=torch.float32)
    )


def _narrowed(value: Any, wide_operand: Any, planned: Plan) -> Any:
    """From the dtype that it was computed in to that of the result."""
    dtype = _computed_in(planned)
    if planned.dtype in _SHORT_FLOATS:
        value = codegen.rounded(value, planned.dtype)
    elif is_integer(dtype) and dtype != planned.dtype:
        value = codegen.wrapped(value, wide_operand, dtype, planned.dtype, planned.checks_range)
    return value if dtype == planned.dtype else ops.to_dtype(value, planned.dtype, src_dtype=dtype)


def _converted(scalar: Any, planned: Plan) -> int | float:
    """In the working dtype, as csrc/cpu/loops/scalar_element.cpp converts it."""
    if planned.working_dtype in _SHORT_FLOATS:
        return _C.as_16_bit_float(scalar, planned.working_dtype)
    with np.errstate(over="ignore"):
        return np.array(scalar).astype(name_of(planned.working_dtype)).item()
