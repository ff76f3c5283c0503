"""Times each NPU route against torch_npu's own division."""

from functools import partial

import torch
from torch import Tensor

from torch_divv3._dispatch.operands import is_integer, name_of
from torch_divv3._operators import Mode, div_v3
from torch_divv3._self_check.npu.liveness import check_device_still_works
from torch_divv3._self_check.race import race
from torch_divv3._self_check.values import DTYPES, modes_of

_ROUNDING_MODES = {Mode.REAL: None, Mode.TRUNC: "trunc", Mode.FLOOR: "floor"}
# torch_npu does not divide these, so its division of the same bytes stands for them.
_SIGNED = {torch.uint16: torch.int16, torch.uint32: torch.int32, torch.uint64: torch.int64}


def show_race(elements: int = 1 << 20, seconds: float = 0.05) -> None:
    print(f"\nMicroseconds for {elements:,} elements: div_v3, then torch.div, which may be inexact")
    print(f"  {'dtype':11} {'mode':5} {'by a tensor':>19} {'by a number':>19}")
    for dtype in DTYPES:
        x, y = (torch.randint(1, 100, (elements,)).to(dtype) for _ in "xy")
        for mode in modes_of(dtype):
            if mode == Mode.REAL and is_integer(dtype):
                continue  # the same route as trunc
            subject = f"  {name_of(dtype):11} {mode.name.lower():5}"
            try:
                times = " ".join(_time(x.to("npu"), by, mode, seconds) for by in (y.to("npu"), 7))
            except RuntimeError as error:
                print(f"{subject} failed: {str(error).splitlines()[0]}")
                check_device_still_works()
            else:
                print(f"{subject} {times}")


def _time(x: Tensor, y: Tensor | int, mode: Mode, seconds: float) -> str:
    signed = _SIGNED.get(x.dtype, x.dtype)
    their_x, their_y = x.view(signed), y.view(signed) if isinstance(y, Tensor) else y
    contenders = {
        "ours": partial(div_v3, x, y, mode),
        "torch": partial(torch.div, their_x, their_y, rounding_mode=_ROUNDING_MODES[mode]),
    }
    ours, theirs = race(contenders, seconds, torch.get_device_module("npu").synchronize).values()
    return f"{ours * 1e6:9.1f} {theirs * 1e6:9.1f}"
