"""accelerate() under Inductor. Importing this module wraps Inductor's entry point.

A graph that divides gets the decompositions of stand_ins.py while acceleration is on. The choice is
then part of the traced graph, forward and backward, so only what comes before it must know the
state: Dynamo's guards and AOTAutograd's cache. Any other graph passes untouched.
"""

import contextvars
import functools
import re
from typing import Any

import torch
from torch._dynamo.source import GlobalStateSource
from torch._guards import TracingContext
from torch._inductor import compile_fx
from torch._inductor.decomposition import select_decomp_table
from torch._inductor.lowering import fallback_handler, lowerings

from torch_divv3 import _C
from torch_divv3._inductor import stand_ins
from torch_divv3._inductor.costs import has_tiny_rows
from torch_divv3._torch_private import add_guard
from torch_divv3._tracing.digest import build_digest

_compile: Any = compile_fx.compile_fx
_is_inside = contextvars.ContextVar("is_inside", default=False)  # the entry point calls itself

# Functions, methods and operators, with their reflected and in-place forms.
_ROUNDS = re.compile(r"_*([ir]?(floordiv|mod)|floor_divide|remainder|fmod|unravel_index)_*")
_MAY_ROUND = re.compile(r"_*([ir]?truediv|div|divide|true_divide)_*")


def _divides(module: torch.nn.Module) -> bool:
    graphs = (part.graph for part in module.modules() if isinstance(part, torch.fx.GraphModule))
    return any(_is_division(node) for graph in graphs for node in graph.nodes)


def _is_division(node: torch.fx.Node) -> bool:
    is_call = node.op in ("call_function", "call_method")
    if not is_call or getattr(node.target, "namespace", "aten") != "aten":
        return False
    result = _example(node)
    if isinstance(result, torch.SymInt):
        return False
    name = str(getattr(node.target, "__name__", node.target)).partition(".")[0]
    if not _MAY_ROUND.fullmatch(name):
        return bool(_ROUNDS.fullmatch(name))
    if node.kwargs.get("rounding_mode"):
        return True
    operands = [_example(operand) for operand in node.all_input_nodes]
    return isinstance(result, torch.Tensor) and has_tiny_rows(result, operands)


def _example(node: torch.fx.Node) -> Any:
    return node.meta.get("example_value", node.meta.get("val"))


def _guard_state(was_on: bool, builder: Any, guard: Any) -> None:
    description = f"torch_divv3.accelerate() is {'on' if was_on else 'off'}"
    add_guard(builder, lambda _: _C.is_accelerating() == was_on, description)


@functools.wraps(_compile)
def _compile_by_state(model_: Any, *args: Any, **kwargs: Any) -> Any:
    if _is_inside.get() or not isinstance(model_, torch.nn.Module) or not _divides(model_):
        return _compile(model_, *args, **kwargs)
    is_on = _C.is_accelerating()
    if context := TracingContext.try_get():
        guard = GlobalStateSource().make_guard(functools.partial(_guard_state, is_on))
        context.guards_context.dynamo_guards.add(guard)
    token = _is_inside.set(True)
    try:
        return (_compile_accelerated if is_on else _compile)(model_, *args, **kwargs)
    finally:
        _is_inside.reset(token)


def _compile_accelerated(*args: Any, decompositions: Any = None, **kwargs: Any) -> Any:
    # Inductor decomposes this operator, so only a node that stand_ins.py keeps comes here.
    floor_divide = torch.ops.aten.floor_divide.default
    lowerings.setdefault(floor_divide, fallback_handler(floor_divide, add_to_fallback_set=False))
    table = select_decomp_table() if decompositions is None else decompositions
    settings: Any = torch.compiler.config
    with settings.patch(cache_key_tag=f"{settings.cache_key_tag} accelerated {build_digest()}"):
        return _compile(*args, decompositions=stand_ins.in_front_of(dict(table)), **kwargs)


compile_fx.compile_fx = _compile_by_state
