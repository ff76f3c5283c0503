"""Which of PyTorch's divisions compile as ours under accelerate(). The rest stay Inductor's."""

import re
from collections.abc import Callable
from typing import Any

import torch
from torch._inductor.graph import GraphLowering, SubgraphLowering
from torch._inductor.ir import TensorBox
from torch._inductor.lowering import to_dtype
from torch._inductor.virtualized import V
from torch.fx import Node

from torch_divv3._inductor import lowering
from torch_divv3._inductor.digest import build_digest
from torch_divv3._inductor.graph_facts import facts_about
from torch_divv3._inductor.lowering import Operand
from torch_divv3._table.operands import is_integer, may_not_fit
from torch_divv3._table.operators import rounded_replacement
from torch_divv3._table.rules import plan_pytorchs_bits
from torch_divv3._torch_private import cpp_wrapper_calls_through_python

aten = torch.ops.aten

# floor_divide has become div by now.
OVERLOADS = {aten.div.Tensor_mode, aten.div.Scalar_mode, aten.fmod.Tensor, aten.fmod.Scalar}
OVERLOADS |= {aten.remainder.Tensor, aten.remainder.Scalar, aten.remainder.Scalar_Tensor}
# Functions, methods and operators, with their reflected and in-place forms.
_DIVISIONS = re.compile(r"_*([ir]?(floordiv|f?mod)|floor_divide|remainder|unravel_index)_*(\..*)?")
_RIGHT_INTEGERS = (torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)
_WIDE_FLOATS = (torch.float32, torch.float64)
_TAG = " torch_divv3.accelerate "
_settings: Any = torch.compiler.config


def tagged() -> Any:
    """A context in which we lower PyTorch's divisions. Every cache key holds its tag."""
    return _settings.patch(cache_key_tag=f"{_settings.cache_key_tag}{_TAG}{build_digest()}")


def is_tagged() -> bool:
    return _TAG in _settings.cache_key_tag


def divides(model: Any) -> bool:
    """For a graph from Dynamo or from export. One that we overlook compiles as without us."""
    parts = model.modules() if isinstance(model, torch.nn.Module) else ()
    graphs = (part.graph for part in parts if isinstance(part, torch.fx.GraphModule))
    return any(_is_division(node) for graph in graphs for node in graph.nodes)


def _is_division(node: Node) -> bool:
    result = node.meta.get("example_value", node.meta.get("val"))
    is_call = node.op in ("call_function", "call_method")
    if not is_call or isinstance(result, torch.SymInt) or not getattr(result, "is_cpu", True):
        return False
    name = str(getattr(node.target, "__name__", node.target))
    is_pytorchs = getattr(node.target, "namespace", "aten") == "aten"
    return is_pytorchs and bool(node.kwargs.get("rounding_mode") or _DIVISIONS.fullmatch(name))


def lower(overload: Any, inductors: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    # Anything else is a subgraph of single elements, or a step of another operator's lowering.
    is_known = isinstance(V.graph, GraphLowering) and V.graph.current_node.target is overload
    ours = _lower_as_ours(overload, *args, **kwargs) if is_known and is_tagged() else None
    return inductors(*args, **kwargs) if ours is None else ours


def _lower_as_ours(overload: Any, *values: Any, rounding_mode: str | None = None) -> Any:
    node, ours = V.graph.current_node, rounded_replacement(overload, rounding_mode)
    if not (ours and node.meta["val"].is_cpu):
        return None
    (operator, mode), (x, y) = ours, lowering.operands(*values)
    if not (plan := plan_pytorchs_bits(operator, x.example, y.example, mode)):
        return None
    mode, dtype, other_dtype = plan
    if is_integer(dtype) and ((y.is_constant and y.value == 0) or _is_index_expression(node, x, y)):
        return None
    x, y = _as_pytorch_takes(x, dtype), _as_pytorch_takes(y, other_dtype)
    if fused := lowering.fuse(operator, x, y, mode):
        return fused[0]
    # A fallback stops the neighbours from fusing, so use one only where Inductor's bits differ.
    if dtype in _RIGHT_INTEGERS or (rounding_mode == "trunc" and dtype in _WIDE_FLOATS):
        return None
    return (
        to_dtype(lowering.fall_back(operator, x, y, mode)[0], dtype)
        if _can_fall_back(x, y)
        else None
    )


def _can_fall_back(x: Operand, y: Operand) -> bool:
    """An old C++ wrapper declares its Python bridge at first use, out of scope after a branch."""
    is_branch = isinstance(V.graph, SubgraphLowering)
    is_wrapped = V.graph.cpp_wrapper and not V.graph.aot_mode
    takes_scalar = x.is_scalar or y.is_scalar
    return not (is_branch and is_wrapped and cpp_wrapper_calls_through_python(takes_scalar))


def _as_pytorch_takes(operand: Operand, dtype: torch.dtype) -> Operand:
    """Our operators would refuse a scalar that wraps, and keep a divisor wider than 16 bits."""
    narrows = dtype in (torch.float16, torch.bfloat16)
    if operand.is_scalar and (narrows or not operand.is_constant):
        example = V.graph.current_node.meta["val"].new_empty((), dtype=dtype)
        return Operand(to_dtype(lowering.as_tensor(operand), dtype), example)
    if narrows or (not operand.is_scalar and may_not_fit(operand.example.dtype, dtype)):
        return Operand(to_dtype(operand.value, dtype), operand.example.to(dtype))
    return operand


def _is_index_expression(division: Node, x: Operand, y: Operand) -> bool:
    """As in ``table[arange(n) // 2]``. Inductor folds it into addresses, as if nothing wrapped."""
    if any(isinstance(n.value, TensorBox) and n.value.get_read_names() for n in (x, y)):
        return False
    bounds, largest = (
        facts_about(division.graph).bounds,
        torch.iinfo(division.meta["val"].dtype).max,
    )
    return all(bounds[operand.name] <= largest for operand in division.all_input_nodes)
