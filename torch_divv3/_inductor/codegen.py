"""Teaches Inductor's C++ back end one more operation: a call into csrc/inductor/fused.h.

Importing this module installs it. A kernel without that operation is generated as before.
"""

import functools
import math
import re
from typing import Any

import sympy
import torch
from torch._inductor import config
from torch._inductor.codegen.cpp import CppOverrides, CppScheduling, TilingSelect
from torch._inductor.codegen.cpp_utils import DTYPE_TO_CPP, _get_loop_body, cexpr_index
from torch._inductor.dtype_propagation import DtypePropagationOpsHandler
from torch._inductor.ops_handler import DefaultHandler
from torch._inductor.virtualized import V, ops

from torch_divv3._inductor.costs import LONGEST_TINY_ROW
from torch_divv3._inductor.headers import fused_header

_OPERATION = "torch_divv3_call"
_PLAIN = ("ops", "get_index", "output", "constant", "add", "sub", "mul", _OPERATION)
_CHOICES = ("index_expr", "lt", "where")  # what a short constant tensor becomes
_HEADER = fused_header()
_THREAD = "const divv3::fused::Thread divv3_thread(divv3_run);"
_define_kernel = CppScheduling.define_kernel
_select_tiling = TilingSelect.select_tiling


def divide(arithmetic: str, dtype: torch.dtype, left: Any, right: Any) -> Any:
    """An operand is a value of the loop body, or a Python number that `dtype` holds exactly."""
    kind = DTYPE_TO_CPP[dtype]
    texts = [
        _literal(operand, kind) if isinstance(operand, int | float) else "{}"
        for operand in (left, right)
    ]
    if isinstance(right, int):
        texts[1] = f"divv3::fused::Constant<{kind}, {texts[1]}>()"
    function = f"divv3::fused::divide<{kind}, divv3::Arithmetic::{arithmetic}>"
    values = [operand for operand in (left, right) if not isinstance(operand, int | float)]
    code = f"{function}(divv3_thread, {', '.join(texts)}, {{count}})"
    return getattr(ops, _OPERATION)(*values, code=code, takes=dtype, gives=dtype)


def fitted(number: Any, dtype: torch.dtype) -> Any:
    """An int64 that is the same in all lanes, as `dtype`. The kernel raises unless it fits."""
    code = f"divv3::fused::fitted<{DTYPE_TO_CPP[dtype]}>(divv3_thread, {{}})"
    result = getattr(ops, _OPERATION)(number, code=code, takes=torch.int64, gives=dtype)
    return ops.to_dtype(result, dtype)  # for the pass that takes a dtype from the operands


def _literal(number: float, kind: str) -> str:
    """Inductor's own constants can lose the sign of a zero."""
    if isinstance(number, int):
        return f"static_cast<{kind}>({number % 2**64}ULL)"
    if math.isfinite(number):
        return f"static_cast<{kind}>({number.hex()})"
    special = '__builtin_nan("")' if math.isnan(number) else "__builtin_inf()"
    return f"static_cast<{kind}>({'-' * (number < 0)}{special})"


def _record(handler: Any, *values: Any, **options: Any) -> Any:
    return handler._default(_OPERATION, values, options)


def _write_call(*values: Any, code: str, takes: torch.dtype, gives: torch.dtype) -> str:
    operands = [value if value.dtype == takes else ops.to_dtype(value, takes) for value in values]
    if not any(value.is_vec for value in values):
        return code.format(*operands, count=1)
    # In padding and concatenation, the lanes that are masked off load zeros.
    mask = V.kernel._load_mask
    if mask is not None and mask.is_vec and values[-1].is_vec:
        operands[-1] = ops.where(mask, operands[-1], ops.constant(1, takes))
    return code.format(*operands, count=cexpr_index(V.kernel.num_elems))


@functools.wraps(_define_kernel)
def _define_with_our_header(scheduling: Any, source: str, *rest: Any, **options: Any) -> Any:
    if "divv3_thread" in source:
        start = source.rindex('extern "C"')
        signature, brace, body = source[start:].partition("{")
        body = re.sub(r"#pragma omp parallel.*\n\s*\{", rf"\g<0> {_THREAD}", body)
        body = re.sub(
            r"(at::vec::VectorizedN?<[\w, ]+>)::loadu", r"divv3::fused::load_lanes<\1>", body
        )
        opening = f"{signature}{brace} divv3::fused::Run divv3_run; {_THREAD}"
        source = f"{source[:start]}\n{_HEADER}\n{opening}{body}"
    return _define_kernel(scheduling, source, *rest, **options)


@functools.wraps(_select_tiling)
def _select_our_tiling(selector: Any, functions: Any, sizes: Any) -> Any:
    factors, dimensions, *rest = _select_tiling(selector, functions, sizes)
    nodes = [node for body in _get_loop_body(functions) for node in body.root_block.graph.nodes]
    calls = [node.kwargs for node in nodes if node.target == _OPERATION]
    takes_steps = [call for call in calls if "Arithmetic::Real>" not in call["code"]]
    if not factors and any(call["gives"].is_floating_point for call in takes_steps):
        # One float costs as much as a vector of them, so gathering a vector pays.
        with config.patch({"cpp.enable_tiling_heuristics": False}):
            return _select_tiling(selector, functions, sizes)
    if not calls or len(factors) != 1 or any(reduced for _, reduced in sizes):
        return factors, dimensions, *rest
    length = sizes[0][0][dimensions[0]]
    length = int(length) if sympy.sympify(length).is_number else math.inf
    if length <= LONGEST_TINY_ROW and not takes_steps:
        return [], [], *rest
    # Inductor steps by one vector of floats, of which bytes fill a quarter.
    if length >= 4 * factors[0] and _works_only_on((torch.int8, torch.uint8), nodes):
        factors = [4 * factors[0]]
    # A row that is one vector of int64, as the coordinates of a pixel are, would be a tail.
    elif length == factors[0] // 2 and _works_only_on((torch.int64,), nodes, *_CHOICES):
        factors = [factors[0] // 2]
    return factors, dimensions, *rest


def _works_only_on(dtypes: tuple[torch.dtype, ...], nodes: list[Any], *others: str) -> bool:
    """Whether the loop is simple enough for a step that Inductor would not take itself."""
    return all(
        V.graph.get_dtype(node.args[1]) in dtypes
        if node.target in ("load", "store")
        else node.target in (*_PLAIN, *others) and node.kwargs.get("gives", dtypes[0]) in dtypes
        for node in nodes
    )


setattr(DefaultHandler, _OPERATION, _record)
setattr(DtypePropagationOpsHandler, _OPERATION, staticmethod(lambda *_, gives, **__: gives))
# The vector kernels inherit it.
setattr(CppOverrides, _OPERATION, staticmethod(_write_call))
CppScheduling.define_kernel = _define_with_our_header  # type: ignore[method-assign, assignment]
TilingSelect.select_tiling = _select_our_tiling  # type: ignore[method-assign, assignment]
