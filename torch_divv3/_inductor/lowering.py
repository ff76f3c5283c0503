"""Lowers each of our operators: to a fused expression, or else to a call of our kernel.

Fusion only buys speed. So whatever goes wrong in it, for any reason, gives the unfused call.
"""

import cmath
import logging
from typing import Any

import torch
from torch._inductor.graph import GraphLowering, SubgraphLowering
from torch._inductor.ir import TensorBox
from torch._inductor.lowering import fallback_handler, lowerings
from torch._inductor.virtualized import V
from torch.utils._pytree import tree_leaves

from torch_divv3._inductor import fusion, subgraphs
from torch_divv3._inductor.costs import kernel_beats_any_loop
from torch_divv3._inductor.graph_facts import facts_about
from torch_divv3._inductor.operands import Operand, as_tensor, of_current_node
from torch_divv3._table.operands import is_integer
from torch_divv3._table.operators import ACCELERATED, Operator
from torch_divv3._table.rules import plan
from torch_divv3._torch_private import cpp_wrapper_calls_through_python

aten = torch.ops.aten
_log = logging.getLogger("torch_divv3")

# Inductor has eager PyTorch's bits for these, and no unsigned integer wider than a byte.
_INTEGERS_OF_INDUCTOR = (torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)


def lower(operator: Operator, left: Any, right: Any, mode: int = 0) -> Any:
    if not isinstance(V.graph, GraphLowering):  # a subgraph of single elements
        if operator is ACCELERATED:
            return _by_inductor(left, right, mode)
        return operator.unpacked(subgraphs.lower(operator, left, right, mode))
    x, y = of_current_node(left, right)
    try:
        if results := _fused(operator, x, y, mode):
            return operator.unpacked(results)
    except Exception as error:
        _log.info("%s is not fused: %r", operator.name, error, exc_info=True)
    return operator.unpacked(_call_our_kernel(operator, x, y, mode))


def _fused(operator: Operator, x: Operand, y: Operand, mode: int) -> list[TensorBox] | None:
    dtype, kind = tree_leaves(V.graph.current_node.meta["val"])[0].dtype, operator.modes[mode]
    is_costly = kind.divides and (is_integer(dtype) or kind.name not in fusion.ON_FLOATS)
    if is_costly and _can_call_our_kernel(x, y) and kernel_beats_any_loop(x, y):
        return None
    if operator is not ACCELERATED:
        may_fuse = not _may_fail_after_writing(operator, x, y, mode)
        return fusion.fuse(operator, x, y, mode) if may_fuse else None
    if not (is_integer(dtype) and _is_index_expression(x, y)) and (
        results := fusion.fuse(operator, x, y, mode)
    ):
        return results
    # A call stops the neighbours from fusing, so it is made only where Inductor's bits differ.
    is_trunc = kind.name == "Trunc" and dtype in (torch.float32, torch.float64)
    if dtype in _INTEGERS_OF_INDUCTOR or is_trunc or not _can_call_our_kernel(x, y):
        return [_by_inductor(x.value, y.value, mode)]
    return None


def _by_inductor(left: Any, right: Any, mode: int) -> Any:
    """The call of PyTorch's that torch_divv3::accelerated stands for."""
    kind = ACCELERATED.modes[mode].name
    if kind in ("Remainder", "Fmod"):
        return lowerings[getattr(aten, kind.lower()).Tensor](left, right)
    return lowerings[aten.div.Tensor_mode](
        left, right, rounding_mode="trunc" if kind == "Trunc" else "floor"
    )


def _is_index_expression(x: Operand, y: Operand) -> bool:
    """As in ``table[arange(n) // 2]``. Inductor folds it into addresses, as if nothing wrapped."""
    if any(isinstance(n.value, TensorBox) and n.value.get_read_names() for n in (x, y)):
        return False
    division = V.graph.current_node
    bounds, largest = (
        facts_about(division.graph).bounds,
        torch.iinfo(division.meta["val"].dtype).max,
    )
    return all(bounds[operand.name] <= largest for operand in division.all_input_nodes)


def _may_fail_after_writing(operator: Operator, x: Operand, y: Operand, mode: int) -> bool:
    """A fused kernel raises only at its end, by when it may have overwritten an input."""
    node = V.graph.current_node
    if not is_integer(tree_leaves(node.meta["val"])[0].dtype):
        return False
    may_fail = not y.is_constant or plan(operator, x.example, y.example, mode).checks_range
    return may_fail and node.name in facts_about(node.graph).reach_a_mutation


def _can_call_our_kernel(x: Operand, y: Operand) -> bool:
    """An old C++ wrapper declares its Python bridge at first use, out of scope after a branch."""
    is_branch = isinstance(V.graph, SubgraphLowering)
    is_wrapped = V.graph.cpp_wrapper and not V.graph.aot_mode
    takes_scalar = x.is_scalar or y.is_scalar
    return not (is_branch and is_wrapped and cpp_wrapper_calls_through_python(takes_scalar))


def _needs_a_tensor(operand: Operand) -> bool:
    """AOTInductor passes only a plain constant as a Scalar."""
    if not operand.is_scalar or not operand.is_constant:
        return operand.is_scalar
    scalar = operand.value
    is_plain = scalar < 2**63 if type(scalar) is int else isinstance(scalar, float)
    return not (is_plain and cmath.isfinite(scalar))


def _call_our_kernel(operator: Operator, x: Operand, y: Operand, mode: int) -> list[TensorBox]:
    if V.graph.cpp_wrapper and (_needs_a_tensor(x) or _needs_a_tensor(y)):
        overload = operator.with_numbers
        arguments = [as_tensor(x), as_tensor(y), operator.name, mode, x.is_scalar, y.is_scalar]
    else:
        name = "Scalar_Tensor" if x.is_scalar else "Scalar" if y.is_scalar else "default"
        overload = getattr(operator.packet, name)
        arguments = [x.value, y.value, *([mode] if operator.takes_mode else [])]
    result = fallback_handler(overload, add_to_fallback_set=False)(*arguments)
    return [result] if isinstance(result, TensorBox) else list(result)
