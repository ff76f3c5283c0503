"""Holds a result of torch_npu's against ours on the CPU."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from torch_divv3._decompositions.operands import round_to_float32
from torch_divv3._table.operands import is_integer
from torch_divv3._table.operators import OPERATORS

_DIV = OPERATORS["torch_divv3::div"]
_OURS = {
    "/": (_DIV, _DIV.mode_of("Real")),
    "trunc": (_DIV, _DIV.mode_of("Trunc")),
    "//": (_DIV, _DIV.mode_of("ExactFloor")),
    "%": (OPERATORS["torch_divv3::remainder"], 0),
    "fmod": (OPERATORS["torch_divv3::fmod"], 0),
}


class Comparison(NamedTuple):
    compared: int = 0
    wrong: int = 0
    example: str = ""  # the first wrong value

    def plus(self, later: "Comparison") -> "Comparison":
        counts = self.compared + later.compared, self.wrong + later.wrong
        return Comparison(*counts, self.example or later.example)


def compare(operation: str, x: Any, y: Any, result: Tensor) -> Comparison:
    if torch.get_device_module("npu").is_current_stream_capturing():  # which allows no wait
        return Comparison()
    x, y, got = (n.detach().cpu() if isinstance(n, Tensor) else n for n in (x, y, result))
    has_answer = torch.tensor(True, device="cpu")
    if isinstance(y, Tensor) and is_integer(torch.result_type(x, y)) and operation != "/":
        has_answer, y = y != 0, y.masked_fill(y == 0, 1)
    operator, mode = _OURS[operation]
    try:
        right = operator.call(x, y, mode).to(got.dtype)
    except RuntimeError:  # so exact() would leave it to torch_npu
        return Comparison()
    is_wrong = (got != right) & ~(got.isnan() & right.isnan()) & has_answer
    if not (wrong := int(is_wrong.sum())):
        return Comparison(got.numel())
    first = int(is_wrong.flatten().byte().argmax())
    if isinstance(y, float) and got.dtype != torch.float64:
        y = f"{round_to_float32(y):.9g}"  # the divisor that is used, so that Python can check it
    a, b, gave, not_this = (
        _text(n.expand(got.shape).flatten()[first]) if isinstance(n, Tensor) else n
        for n in (x, y, got, right)
    )
    call = f"{operation}({a}, {b})" if operation.isalpha() else f"{a} {operation} {b}"
    return Comparison(got.numel(), wrong, f"{call} gave {gave}, not {not_this}")


def _text(value: Tensor) -> str:
    """With the fewest digits that tell it from its neighbours."""
    return str((value.float() if value.dtype == torch.bfloat16 else value).numpy()[()])
