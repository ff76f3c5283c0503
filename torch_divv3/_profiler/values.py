"""Compares the result of one call with the right values, which our CPU kernels give."""

from typing import Any

import torch
from torch import Tensor

from torch_divv3 import _C
from torch_divv3._profiler.examples import call_text, first_of, text_of
from torch_divv3._profiler.findings import INEXACT, NOT_CHECKED, USE_EXACT, WRONG, Finding, Sums
from torch_divv3._table.operands import is_integer, name_of
from torch_divv3._table.operators import CORRECTED, drop_in_for
from torch_divv3._table.rules import plan

DEVICES = ("cpu", "npu")

# A product with a reciprocal, or a quotient of a narrowed operand, is rounded twice.
_LAST_PLACES_OF_A_QUOTIENT = 2


def obstacle_to_comparing(result: Tensor) -> Finding | None:
    device = result.device.type
    if device not in DEVICES:
        return Finding(1, f"values on {device} are not compared", "check it on a CPU")
    if device == "npu" and torch.get_device_module("npu").is_current_stream_capturing():
        cause = "it was captured in a graph, and no replay of that is seen"
        return Finding(1, cause, "check it without the graph")
    return None


def on_host(operand: Any) -> Any:
    return operand.cpu() if isinstance(operand, Tensor) else operand


def compare(seen: _C.Observation, symbol: str) -> Sums:
    x, y, got = on_host(seen.x), on_host(seen.y), seen.result.cpu()
    dtype = plan(CORRECTED, x, y, CORRECTED.mode_of(seen.kind)).dtype
    has_answer: Tensor | bool = True
    if is_integer(dtype) and not seen.result.is_cpu:  # only an NPU lets a zero divisor pass
        has_answer, y = without_zeros(y)
    right = _right_values(seen.kind, x, y, dtype)
    if not is_integer(got.dtype) or _fits(right, got.dtype).all():
        right = right.to(got.dtype)  # as for an `out`
    if got.dtype == right.dtype and torch.equal(got, right):
        return Sums(compared=got.numel())
    differs = _differs(got, right) & has_answer
    if not differs.any():
        return Sums(compared=got.numel())

    under_exact = got if seen.is_corrected else _under_exact(seen).to(got.dtype)
    if seen.kind == "Real":  # the last bit of a device's divider is no finding
        differs &= _differs(got, under_exact)
    is_close = _is_close(seen.kind, x, y, got, right, dtype)
    stays_wrong = _differs(under_exact, right) & (seen.kind != "Real")
    # Our complex quotients are not correctly rounded either.
    is_inexact = differs & is_close & (not dtype.is_complex)
    findings = {}
    for kind, chosen in ((WRONG, differs & ~is_close), (INEXACT, is_inexact)):
        if not chosen.any():
            continue
        a, b, gave, not_this = first_of(chosen, x, y, got, right)
        example = f"{call_text(symbol, a, b, dtype)} gave {text_of(gave)}, not {text_of(not_this)}"
        cause, cure = _cause_and_cure(seen, symbol, right, bool((chosen & stays_wrong).any()))
        error = float(_distance(got, right)[chosen].max()) if kind == INEXACT else None
        findings[kind] = Finding(int(chosen.sum()), cause, cure, example, error)
    return Sums(compared=got.numel(), findings=findings)


def failed_comparison(error: Exception) -> Sums:
    cause = f"the comparison failed: {str(error).partition(chr(10))[0]}"
    return Sums(findings={NOT_CHECKED: Finding(1, cause)})


def without_zeros(divisor: Any) -> tuple[Tensor | bool, Any]:
    """Where an integer divisor is not zero, and the divisor with ones elsewhere."""
    if not isinstance(divisor, Tensor):
        return divisor != 0, divisor or 1
    is_zero = divisor == 0
    return ~is_zero, torch.where(is_zero, torch.ones_like(divisor), divisor)


def _right_values(kind: str, x: Any, y: Any, dtype: torch.dtype) -> Tensor:
    """They are int64 if the result's dtype does not hold them."""
    operator, mode = drop_in_for(kind)
    try:
        return operator.call(x, y, mode)
    except RuntimeError:
        if not is_integer(dtype) or dtype.itemsize == 8:
            raise
    wide_x, wide_y = (n.long() if isinstance(n, Tensor) else n for n in (x, y))
    return operator.call(wide_x, wide_y, mode)


def _fits(integers: Tensor, dtype: torch.dtype) -> Tensor:
    if integers.dtype == dtype:
        return torch.ones((), dtype=torch.bool)
    return integers.to(dtype).long() == integers.long()


def _under_exact(seen: _C.Observation) -> Tensor:
    """The cure is tried on the device, and not assumed."""
    return CORRECTED.call(seen.x, seen.y, CORRECTED.mode_of(seen.kind)).cpu()


def _differs(got: Tensor, right: Tensor) -> Tensor:
    if got.dtype != right.dtype:  # integers that do not fit
        return got.long() != right.long()
    return (got != right) & ~(got.isnan() & right.isnan())


def _wide(values: Any) -> Tensor:
    is_complex = values.is_complex() if isinstance(values, Tensor) else isinstance(values, complex)
    return torch.as_tensor(values, dtype=torch.cdouble if is_complex else torch.double)


def _distance(got: Tensor, right: Tensor) -> Tensor:
    return (_wide(got) - _wide(right)).abs()


def _last_place(values: Any, dtype: torch.dtype) -> Tensor:
    limits = torch.finfo(dtype)
    sizes = _wide(values).abs().clamp(limits.tiny, limits.max)
    return torch.exp2(torch.frexp(sizes).exponent.double() - 1) * limits.eps


def _is_close(kind: str, x: Any, y: Any, got: Tensor, right: Tensor, dtype: torch.dtype) -> Tensor:
    """Where a value that differs is merely inexact."""
    if is_integer(dtype) or kind in ("Trunc", "ExactFloor"):
        return torch.zeros(got.shape, dtype=torch.bool)
    dtype = min(dtype, got.dtype, key=lambda each: -torch.finfo(each).eps)
    error = _distance(got, right)
    if kind == "Real":
        places = _LAST_PLACES_OF_A_QUOTIENT * (4 if dtype.is_complex else 1)
        return error <= places * _last_place(right, dtype)
    remainder, dividend, divisor = _wide(got), _wide(x), _wide(y)
    side = divisor if kind == "Remainder" else dividend
    # A remainder just below the divisor is rounded up to it, and so is the right one.
    is_inside = (remainder.abs() < divisor.abs()) | (_wide(right).abs() >= divisor.abs())
    is_close = is_inside & (remainder * side.sign() >= 0)
    is_close &= error <= torch.maximum(_last_place(x, dtype), _last_place(right, dtype))
    if not (x.is_floating_point() if isinstance(x, Tensor) else isinstance(x, float)):
        is_close &= divisor != divisor.trunc()  # or the remainder is an integer, and another one
    return is_close


def _cause_and_cure(
    seen: _C.Observation, symbol: str, right: Tensor, stays_wrong: bool
) -> tuple[str, str]:
    result = seen.result
    if right.dtype != result.dtype:
        return f"the right value does not fit {name_of(result.dtype)}", "divide in int64"
    owner = "PyTorch" if result.is_cpu or seen.is_product else "torch_npu"
    cause = f"{owner}'s {symbol} {seen.fault}" if seen.fault else "no fault was known here"
    if stays_wrong:
        cause = "exact() does not correct it" if seen.fault else cause
        return cause, "divide on the CPU, and run python -m torch_divv3 to check the device"
    return cause, USE_EXACT
