"""One more operation for Inductor's C++: a call into csrc/inductor/fused.h."""

import math
import re
from collections.abc import Callable
from typing import Any

import torch
from torch._inductor.codegen.cpp_utils import DTYPE_TO_CPP, cexpr_index
from torch._inductor.ops_handler import WrapperHandler
from torch._inductor.virtualized import V, ops

from torch_divv3._inductor.headers import fused_header

OPERATION = "torch_divv3_call"
_HEADER = fused_header()
_CONTEXT = (
    "divv3::fused::Run divv3_run; const divv3::fused::Thread divv3_thread(divv3_run.failure);"
)
# A release that spells this otherwise keeps its own loads, which are only slower.
_LOAD_OF_INTEGERS = re.compile(
    r"= (at::vec::VectorizedN?<u?int\d+_t(?:,\d)?>)::loadu\((.*), static_cast<int64_t>\((\d+)\)\);"
)


def single_outputs(kind: str) -> list[str]:
    """A loop body computes one result at a time."""
    pairs = {"DivMod": ["ExactFloor", "Remainder"], "DivModToOdd": ["FloorToOdd", "RemainderToOdd"]}
    return pairs.get(kind, [kind])


def divide(kind: str, dtype: torch.dtype, left: Any, right: Any) -> Any:
    """An operand is a value of the loop body, or a Python scalar that `dtype` holds exactly."""
    cpp_type = DTYPE_TO_CPP[dtype]
    texts = [
        _literal(operand, cpp_type) if isinstance(operand, int | float) else "{}"
        for operand in (left, right)
    ]
    if isinstance(right, int):
        texts[1] = f"divv3::fused::Constant<{cpp_type}, {texts[1]}>()"
    function = f"divv3::fused::divide<{cpp_type}, divv3::DivisionKind::{kind}>"
    values = [operand for operand in (left, right) if not isinstance(operand, int | float)]
    code = f"{function}(divv3_thread, {', '.join(texts)}, {{count}})"
    return getattr(ops, OPERATION)(*values, code=code, takes=dtype, gives=dtype)


def fitted(scalar: Any, dtype: torch.dtype) -> Any:
    """An int64 that is the same in all lanes, as `dtype`. The kernel raises unless it fits."""
    code = f"divv3::fused::fitted<{DTYPE_TO_CPP[dtype]}>(divv3_thread, {{}})"
    result = getattr(ops, OPERATION)(scalar, code=code, takes=torch.int64, gives=dtype)
    return ops.to_dtype(result, dtype)  # for the pass that takes a dtype from the operands


def wrapped(value: Any, operand: Any, dtype: torch.dtype, narrow: torch.dtype, checks: bool) -> Any:
    """An integer of `dtype` within the range of `narrow`. See `wrapped` in fused.h."""
    cpp_type = DTYPE_TO_CPP[dtype]
    function = f"divv3::fused::wrapped<{DTYPE_TO_CPP[narrow]}, {cpp_type}, {str(checks).lower()}>"
    is_constant = isinstance(operand, int)
    operand_text = _literal(operand, cpp_type) if is_constant else "{}"
    code = f"{function}(divv3_thread, {operand_text}, {{}}, {{count}})"
    values = [value] if is_constant else [operand, value]
    return getattr(ops, OPERATION)(*values, code=code, takes=dtype, gives=dtype)


def rounded(value: Any, short: torch.dtype) -> Any:
    """A float32 that the 16-bit dtype holds. Inductor would drop a conversion there and back."""
    element = "Half" if short == torch.float16 else "BFloat16"
    code = f"divv3::fused::rounded<divv3::kernels::element::{element}>({{}})"
    as_float32 = ops.to_dtype(
        value, torch.float32
    )  # for the pass that takes a dtype from the operands
    return getattr(ops, OPERATION)(as_float32, code=code, takes=torch.float32, gives=torch.float32)


def load_without_folding(loader: Callable[[Any], Any], index: Any) -> Any:
    """Inductor would fold the arithmetic on positions into an index, in which nothing may wrap."""
    with V.set_ops_handler(_OpaquePositions(V.get_ops_handler())):
        return loader(index)


class _OpaquePositions(WrapperHandler):
    def index_expr(self, expr: Any, dtype: torch.dtype) -> Any:
        position, hide = self._inner.index_expr(expr, dtype), getattr(self._inner, OPERATION)
        return hide(position, code="divv3::fused::opaque({})", takes=dtype, gives=dtype)


def _literal(scalar: float, cpp_type: str) -> str:
    """Inductor's own constants can lose the sign of a zero."""
    if isinstance(scalar, int):
        return f"static_cast<{cpp_type}>({scalar % 2**64}ULL)"
    if math.isfinite(scalar):
        return f"static_cast<{cpp_type}>({scalar.hex()})"
    special = '__builtin_nan("")' if math.isnan(scalar) else "__builtin_inf()"
    return f"static_cast<{cpp_type}>({'-' * (scalar < 0)}{special})"


def record(handler: Any, *values: Any, **options: Any) -> Any:
    return handler._default(OPERATION, values, options)


def dtype_of(*values: Any, gives: torch.dtype, **options: Any) -> torch.dtype:
    return gives


def write(*values: Any, code: str, takes: torch.dtype, gives: torch.dtype) -> str:
    operands = [value if value.dtype == takes else ops.to_dtype(value, takes) for value in values]
    if not any(value.is_vec for value in values):
        return code.format(*operands, count=1)
    # In padding and concatenation, the lanes that are masked off load zeros.
    mask = V.kernel._load_mask
    if mask is not None and mask.is_vec and values[-1].is_vec:
        operands[-1] = ops.where(mask, operands[-1], ops.constant(1, takes))
    return code.format(*operands, count=cexpr_index(V.kernel.num_elems))


def with_header(source: str) -> str:
    """To be right, this relies only on the syntax of C++ and OpenMP."""
    if "divv3::" not in source:
        return source
    source = _LOAD_OF_INTEGERS.sub(r"= divv3::fused::load_integers<\1, \3>(\2);", source)
    source = "\n".join(
        f"{line} firstprivate(divv3_thread)" if "#pragma omp parallel" in line else line
        for line in source.splitlines()
    )
    start = source.index("{", source.rindex('extern "C"')) + 1
    body, end = source[start:].rsplit("}", 1)  # the kernel's function comes last
    return f"{_HEADER}\n{source[:start]} {_CONTEXT}{body}divv3_run.finish(); }}{end}\n"
