"""Our changes to how Inductor lowers a graph. TORCH_DIVV3_FUSE=0 keeps them out.

Each leaves a graph that has no division of ours as it was. They were tried on torch 2.7.1, 2.10,
2.13 and 2.14.
"""

import functools
import inspect
from typing import Any

from torch._inductor import compile_fx
from torch._inductor.codegen.cpp import CppOverrides, CppScheduling
from torch._inductor.dtype_propagation import DtypePropagationOpsHandler
from torch._inductor.lowering import lowerings, register_lowering
from torch._inductor.ops_handler import DefaultHandler

from torch_divv3 import _C
from torch_divv3._inductor import accelerated, codegen, lowering
from torch_divv3._table.operators import OPERATORS
from torch_divv3._torch_private import guard_on


def _register(overload: Any, lower: Any, *arguments: Any) -> None:
    register_lowering(overload, type_promotion_kind=None)(functools.partial(lower, *arguments))


@functools.cache
def fuse_our_operators() -> None:
    for operator in OPERATORS.values():
        for overload in operator.functional_overloads():
            _register(overload, lowering.lower, operator)

    # One more operation for loop bodies: how it is recorded, its dtype, and its C++.
    setattr(DefaultHandler, codegen.OPERATION, codegen.record)
    setattr(DtypePropagationOpsHandler, codegen.OPERATION, staticmethod(codegen.dtype_of))
    setattr(CppOverrides, codegen.OPERATION, staticmethod(codegen.write))

    # Inductor has no way to add a header to a kernel.
    define_kernel = CppScheduling.define_kernel

    @functools.wraps(define_kernel)
    def define_with_header(scheduling: Any, source: str, *rest: Any, **options: Any) -> Any:
        return define_kernel(scheduling, codegen.with_header(source), *rest, **options)

    CppScheduling.define_kernel = define_with_header  # type: ignore[method-assign, assignment]


@functools.cache
def _offer_to_lower_pytorchs_divisions() -> None:
    """The graph stays as it is, and whatever we decline goes to Inductor's own lowering."""
    fuse_our_operators()
    for overload in accelerated.OVERLOADS & lowerings.keys():
        _register(overload, accelerated.lower, overload, lowerings[overload])


@functools.cache
def follow_accelerate() -> None:
    """The entry point is the only place that comes before every cache, and can still add guards."""
    compile_graph: Any = compile_fx.compile_fx
    signature = inspect.signature(compile_graph)

    @functools.wraps(compile_graph)
    def compile_by_state(*args: Any, **kwargs: Any) -> Any:
        call = signature.bind(*args, **kwargs)
        # The entry point calls itself.
        if accelerated.is_tagged() or not accelerated.divides(call.args[0]):
            return compile_graph(*args, **kwargs)
        is_on = _C.is_enabled(_C.Switch.accelerate)
        guard_on(_C.is_enabled, _C.Switch.accelerate, is_on)
        if not is_on:
            return compile_graph(*args, **kwargs)
        _offer_to_lower_pytorchs_divisions()
        # The backward graph is compiled later, whatever the state is by then.
        inner = call.arguments.get("inner_compile", signature.parameters["inner_compile"].default)
        call.arguments["inner_compile"] = accelerated.tagged()(inner)
        with accelerated.tagged():
            return compile_graph(*call.args, **call.kwargs)

    compile_fx.compile_fx = compile_by_state
