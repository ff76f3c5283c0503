"""Adds our lowerings and our C++ to Inductor. TORCH_DIVV3_FUSE=0 keeps them out.

A graph that has none of our operators compiles as it did. _patches.py says why each is needed.
"""

import functools
from typing import Any

from torch._inductor.lowering import register_lowering

from torch_divv3._inductor import byte_loops, codegen, lowering
from torch_divv3._patches import patch
from torch_divv3._table.operators import OPERATORS


def _with_header(define_kernel: Any) -> Any:
    @functools.wraps(define_kernel)
    def define(scheduling: Any, source: str, *rest: Any, **options: Any) -> Any:
        return define_kernel(scheduling, codegen.with_header(source), *rest, **options)

    return define


def _with_whole_vectors_of_bytes(select_tiling: Any) -> Any:
    @functools.wraps(select_tiling)
    def select(selector: Any, functions: Any, sizes: Any) -> Any:
        return byte_loops.widened(select_tiling(selector, functions, sizes), functions, sizes)

    return select


def fuse_our_operators() -> None:
    patch("torch._inductor.ops_handler:DefaultHandler.torch_divv3_call", lambda _: codegen.record)
    patch(
        "torch._inductor.dtype_propagation:DtypePropagationOpsHandler.torch_divv3_call",
        lambda _: staticmethod(codegen.dtype_of),
    )
    patch(
        "torch._inductor.codegen.cpp:CppOverrides.torch_divv3_call",
        lambda _: staticmethod(codegen.write),
    )
    patch("torch._inductor.codegen.cpp:CppScheduling.define_kernel", _with_header)
    patch("torch._inductor.codegen.cpp:TilingSelect.select_tiling", _with_whole_vectors_of_bytes)
    # Last, so that nothing is fused if a release lacks one of the above.
    for operator in OPERATORS.values():
        for overload in operator.functional_overloads():
            register_lowering(overload, type_promotion_kind=None)(
                functools.partial(lowering.lower, operator)
            )
