"""Finds what a `/` of integers would lose if it were rounded next, as in `(ids / 4).long()`.

A float32 holds integers only up to 2^24. csrc/interceptor/quotient_uses.h tells later whether the
quotient was rounded.
"""

from typing import Any

import torch
from torch import Tensor

from torch_divv3 import _C
from torch_divv3._profiler.examples import call_text, first_of, text_of
from torch_divv3._profiler.findings import USE_EXACT, Finding
from torch_divv3._profiler.values import on_host, without_zeros
from torch_divv3._table.operands import is_integer, name_of
from torch_divv3._table.operators import CORRECTED, drop_in_for
from torch_divv3._table.rules import fault_of, plan

_KINDS = {"floor": "ExactFloor", "ceil": "Ceil", "trunc": "Trunc"}


def divides_integers(seen: _C.Observation) -> bool:
    """A whole Python float counts, as in `ids / 4.0`."""
    return seen.kind == "Real" and _is_whole(seen.x) and _is_whole(seen.y)


def _is_whole(operand: Any) -> bool:
    if isinstance(operand, Tensor):
        return is_integer(operand.dtype)
    return isinstance(operand, int | float) and abs(operand) < 2**63 and operand == int(operand)


def losses(seen: _C.Observation) -> dict[str, Finding]:
    """By rounding. Most quotients have none."""
    if not seen.result.numel() or _is_safe(seen):
        return {}
    x, y, quotient = on_host(seen.x), on_host(seen.y), seen.result.cpu()
    has_answer, divisor = without_zeros(y)
    wide_x, wide_y = (n.long() if isinstance(n, Tensor) else int(n) for n in (x, divisor))
    found = {}
    for rounding, kind in _KINDS.items():
        operator, mode = drop_in_for(kind)
        right, got = operator.call(wide_x, wide_y, mode), getattr(torch, rounding)(quotient)
        is_lost = ((got.long() != right) | ~(got.abs() < 2.0**63)) & has_answer
        if is_lost.any():
            a, b, gave, not_this = first_of(is_lost, x, y, got, right)
            call = call_text("/", a, b, torch.float64)
            example = f"{rounding}({call}) gave {text_of(gave).removesuffix('.0')}, not {not_this}"
            step = "reciprocal" if seen.is_product else "quotient"
            cause = f"the {step} is rounded to {name_of(quotient.dtype)} first"
            cure = _cure(seen, rounding, has_negatives=bool((quotient < 0).any()))
            found[rounding] = Finding(int(is_lost.sum()), cause, cure, example)
    return found


def read_into_python(noted_losses: dict[str, Any]) -> Finding:
    """int() and float() look alike to PyTorch, and only the first would lose anything."""
    loss = Finding(*noted_losses.get("trunc") or next(iter(noted_losses.values())))
    cause = "it became a Python number, which int() or math.ceil may spoil"
    return Finding(1, cause, f"if it is rounded there, {loss.cure}", loss.example)


def _is_safe(seen: _C.Observation) -> bool:
    """IEEE division reaches no integer that it should not, if its format holds the dividend."""
    result = seen.result
    if not (result.is_cpu and result.itemsize >= 4 and isinstance(seen.x, Tensor)):
        return False
    limit = 2 / torch.finfo(torch.get_default_dtype()).eps
    if torch.iinfo(seen.x.dtype).max < limit:
        return True
    return seen.x.is_signed() and all(abs(int(end)) < limit for end in seen.x.aminmax())


def _cure(seen: _C.Observation, rounding: str, has_negatives: bool) -> str:
    kind = "ExactFloor"
    if rounding == "ceil":
        cure = "write -(-a // b) in place of ceil(a / b)"
    elif rounding == "trunc" and has_negatives:
        kind, cure = "Trunc", 'write torch.div(a, b, rounding_mode="trunc") in place of a / b'
    else:
        cure = "write // in place of /"
    if any(isinstance(n, float) for n in (seen.x, seen.y)):
        cure += ", with the float as an int"
    # An unsigned tensor cannot be negated, and PyTorch divides none that is wider than a byte.
    unsigned = [n for n in (seen.x, seen.y) if isinstance(n, Tensor) and not n.is_signed()]
    if any(rounding == "ceil" or tensor.itemsize > 1 for tensor in unsigned):
        cure += ", in int64"
    return f"{cure}; {USE_EXACT}" if _needs_exact(seen, kind) else cure


def _needs_exact(seen: _C.Observation, kind: str) -> bool:
    """Whether the device's own integer division may be wrong for such operands too."""
    if _C.is_enabled(_C.Switch.exact):
        return False
    x, y = (n if isinstance(n, Tensor) else int(n) for n in (seen.x, seen.y))
    mode = CORRECTED.mode_of(kind)
    if seen.result.is_cpu:
        return plan(CORRECTED, x, y, mode).is_widened
    return fault_of(seen.result.device, mode, x, y) is not None
