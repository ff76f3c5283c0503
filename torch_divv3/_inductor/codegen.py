"""Teaches Inductor's C++ back end one more operation: a call into csrc/inductor/fused.h.

Importing this module installs it. A kernel without that operation is generated as before.
"""

import functools
import math
import re
from typing import Any

import torch
from torch._inductor.codegen.cpp import CppOverrides, CppScheduling, TilingSelect
from torch._inductor.codegen.cpp_utils import DTYPE_TO_CPP, _get_loop_body, cexpr_index
from torch._inductor.dtype_propagation import DtypePropagationOpsHandler
from torch._inductor.ops_handler import DefaultHandler
from torch._inductor.virtualized import V, ops

from torch_divv3._inductor.headers import fused_header

_OPERATION = "torch_divv3_call"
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
    return getattr(ops, _OPERATION)(number, code=code, takes=torch.int64, gives=dtype)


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
def _fill_vectors_of_bytes(selector: Any, functions: Any, sizes: Any) -> Any:
    """Inductor steps by one vector of floats, of which bytes fill a quarter."""
    factors, dimensions, *rest = _select_tiling(selector, functions, sizes)
    if len(factors) == 1 and _divides_only_bytes(_get_loop_body(functions)):
        length = sizes[0][0][dimensions[0]]
        if not (length.is_number and length < 4 * factors[0]):
            factors = [4 * factors[0]]
    return factors, dimensions, *rest


def _divides_only_bytes(bodies: Any) -> bool:
    nodes = [node for body in bodies for node in body.root_block.graph.nodes]
    if not any(node.target == _OPERATION for node in nodes):
        return False
    plain = ("ops", "get_index", "output", "constant", "add", "sub", "mul", _OPERATION)
    return all(
        V.graph.get_dtype(node.args[1]) in (torch.int8, torch.uint8)
        if node.target in ("load", "store")
        else node.target in plain
        for node in nodes
    )


setattr(DefaultHandler, _OPERATION, _record)
setattr(DtypePropagationOpsHandler, _OPERATION, staticmethod(lambda *_, gives, **__: gives))
# The vector kernels inherit it.
setattr(CppOverrides, _OPERATION, staticmethod(_write_call))
CppScheduling.define_kernel = _define_with_our_header  # type: ignore[method-assign, assignment]
TilingSelect.select_tiling = _fill_vectors_of_bytes  # type: ignore[method-assign, assignment]
