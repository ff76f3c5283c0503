"""Keeps torch_npu's Inductor from narrowing the operands of a division.

Its dtype_optimal_pass turns ``x.to(torch.int64)`` and an int64 ``arange`` into int32, whatever is
computed from them. It runs on Dynamo's graph, before we see any division.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch.fx import Graph, Node

from _torch_divv3_autoload import after_import
from torch_divv3._patches import patch
from torch_divv3._table.operators import OPERATORS
from torch_divv3._tracing.switches import switches_being_compiled

_PASSES = "torch_npu._inductor.fx_passes.ascend_custom_passes"
_Pass = Callable[[Graph], None]


def _is_ours(node: Node) -> bool:
    packet = getattr(node.target, "overloadpacket", node.target)
    is_function = (getattr(node.target, "__module__", None) or "").startswith("torch_divv3")
    return is_function or any(packet is operator.packet for operator in OPERATORS.values())


def _returns_int64(node: Node) -> bool:
    """After a graph break, such a value may be an operand."""
    examples = (each.meta.get("example_value") for each in node.all_input_nodes)
    return node.op == "output" and any(getattr(n, "dtype", None) == torch.int64 for n in examples)


def _unless_it_may_divide(narrow: _Pass) -> _Pass:
    @functools.wraps(narrow)
    def run(graph: Graph) -> None:
        may_divide = any(_is_ours(node) or _returns_int64(node) for node in graph.nodes)
        if not (may_divide or switches_being_compiled().exact):
            narrow(graph)

    return run


def _guard_the_pass(register: dict[Any, dict[Any, list[_Pass]]]) -> Any:
    for by_level in register.values():
        for passes in by_level.values():
            passes[:] = [
                _unless_it_may_divide(each) if each.__name__ == "dtype_optimal_pass" else each
                for each in passes
            ]
    return register


def protect_operands() -> None:
    target = "torch_npu._inductor.fx_passes.ascend_custom_passes:ASCEND_CUSTOME_PASS_REGISTER"
    after_import(_PASSES, lambda: patch(target, lambda register: _guard_the_pass(register or {})))
