"""CANN's operators as typed Python functions. Pickles name this module, so it must not move."""

import enum
from collections.abc import Sequence
from typing import Literal, Union

import torch
from torch import Tensor
from torch.overrides import handle_torch_function, has_torch_function

from torch_divv3 import _C
from torch_divv3._router.route import route
from torch_divv3._table.operands import Number
from torch_divv3._table.operators import OPERATORS
from torch_divv3._torch_private import is_jit_tracing
from torch_divv3._tracing import script

_DIV_V3 = OPERATORS["cann::div_v3"]
_REAL_DIV = OPERATORS["cann::real_div"]
_GREATER = OPERATORS["cann::greater"]


class Mode(enum.IntEnum):
    """How `div_v3` rounds the quotient. REAL truncates integers: uint8 200 by 255 is 0."""

    REAL = 0
    TRUNC = 1
    FLOOR = 2


def _mode_number(mode: Union[int, Mode]) -> int:  # noqa: UP007  (for TorchScript)
    return mode if isinstance(mode, int) else mode.value


@script.scriptable(
    _DIV_V3, "number(mode)", "mode: Union[int, Mode] = 0", Mode=Mode, number=_mode_number
)
def div_v3(x: Tensor, y: Tensor | Number, mode: int = 0, *, out: Tensor | None = None) -> Tensor:
    """Divides with broadcasting and without type promotion.

    `mode` is a `Mode`: 0 (real), 1 (trunc) or 2 (floor). The result has the dtype of `x`, so mode 0
    truncates integers: uint8 200 by 255 is 0. For a float quotient, use `div`.

    Mode 2 is ``floor(x / y)``, so 1.0 by 0.1 is 10. For Python's rule, use `floor_divide`.
    """
    if (result := _DIV_V3.shortcut(x, y, out, mode)) is not None:
        return result
    if isinstance(mode, Mode):
        mode = mode.value
    elif mode is None or isinstance(mode, str):
        raise RuntimeError(
            f"cann::div_v3: mode must be Mode.REAL, Mode.TRUNC or Mode.FLOOR, but is {mode!r}. "
            "torch_divv3.div takes a rounding_mode by name"
        )
    return route(div_v3, _DIV_V3, x, y, mode, out, mode=mode)


@script.scriptable(_REAL_DIV)
def real_div(x: Tensor, y: Tensor | Number, *, out: Tensor | None = None) -> Tensor:
    """`div_v3` in mode 0, except that an integer zero divisor raises on every device.

    Integers are truncated: uint8 200 by 255 is 0. For a float quotient, use `div`.
    """
    if (result := _REAL_DIV.shortcut(x, y, out, 0)) is not None:
        return result
    return route(real_div, _REAL_DIV, x, y, 0, out)


@script.scriptable(_GREATER)
def greater(x: Tensor, y: Tensor | Number, *, out: Tensor | None = None) -> Tensor:
    """``x > y`` as bool. An integer outside the range of an integer `x` compares by value."""
    if (result := _GREATER.shortcut(x, y, out, 0)) is not None:
        return result
    return route(greater, _GREATER, x, y, 0, out)


@script.scripted_as(script.reshape)
def reshape(x: Tensor, shape: Sequence[int | torch.SymInt]) -> Tensor:
    """A view of the contiguous `x` with another shape, never a copy. One size may be -1."""
    if has_torch_function((x,)):
        return handle_torch_function(reshape, (x,), x, shape)
    if is_jit_tracing():
        return script.traced_reshape(x, shape)
    return torch.ops.cann.reshape.default(x, shape)


def cpu_capability() -> Literal["avx512", "avx2", "neon", "scalar"]:
    """Names the CPU kernels in use."""
    return _C.cpu_capability()
