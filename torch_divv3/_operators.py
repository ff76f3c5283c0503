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
from torch_divv3._tracing.scriptable import script_module, scriptable, scripted_as_namesake

_DIV_V3 = OPERATORS["cann::div_v3"]
_REAL_DIV = OPERATORS["cann::real_div"]
_GREATER = OPERATORS["cann::greater"]


class Mode(enum.IntEnum):
    """How `div_v3` rounds the quotient: `REAL` (0), `TRUNC` (1) or `FLOOR` (2).

    Example:
        >>> int(torch_divv3.Mode.FLOOR)
        2
    """

    REAL = 0
    TRUNC = 1
    FLOOR = 2


def _mode_number(mode: Union[int, Mode]) -> int:  # noqa: UP007  (for TorchScript)
    return mode if isinstance(mode, int) else mode.value


@scriptable(_DIV_V3, "number(mode)", "mode: Union[int, Mode] = 0", Mode=Mode, number=_mode_number)
def div_v3(x: Tensor, y: Tensor | Number, mode: int = 0, *, out: Tensor | None = None) -> Tensor:
    """CANN's DivV3: it divides with broadcasting, and without type promotion.

    Mode 2 is `floor(x / y)`, so 1.0 by 0.1 is 10. For Python's `//`, use `floor_divide`.

    Args:
        x: A tensor of rank 8 or less.
        y: A tensor of the same dtype that broadcasts with `x`, or a Python or NumPy scalar.
        mode: 0 for the real quotient, 1 for its trunc and 2 for its floor, or a `Mode`.
        out: A tensor to write to. It has the result's dtype and shape, or is empty.

    Returns:
        The quotient, in the dtype of `x`. So mode 0 truncates integers: uint8 200 by 255 is 0. For
        a float quotient, use `div`.

    Raises:
        RuntimeError: For two dtypes, an unknown mode, a scalar that does not fit an integer `x`, or
            a bad shape or `out`. Also for an integer zero divisor, unless it is on a device.

    Example:
        >>> x, y = torch.tensor([7.0, -7.0]), torch.tensor([2.0])
        >>> torch_divv3.div_v3(x, y, torch_divv3.Mode.FLOOR)
        tensor([ 3., -4.])
        >>> torch.ops.cann.div_v3(x, y, 1)
        tensor([ 3., -3.])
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


@scriptable(_REAL_DIV)
def real_div(x: Tensor, y: Tensor | Number, *, out: Tensor | None = None) -> Tensor:
    """CANN's RealDiv: `div_v3` in mode 0, but an integer zero divisor raises on every device.

    Args:
        x: A tensor of rank 8 or less.
        y: A tensor of the same dtype that broadcasts with `x`, or a Python or NumPy scalar.
        out: A tensor to write to. It has the result's dtype and shape, or is empty.

    Returns:
        The quotient, in the dtype of `x`. Integers are truncated: uint8 200 by 255 is 0.

    Raises:
        RuntimeError: As `div_v3` does. The search for an integer zero waits for the device.

    Example:
        >>> torch.ops.cann.real_div(torch.tensor([7.0, -7.0]), 2)
        tensor([ 3.5000, -3.5000])
    """
    if (result := _REAL_DIV.shortcut(x, y, out, 0)) is not None:
        return result
    return route(real_div, _REAL_DIV, x, y, 0, out)


@scriptable(_GREATER)
def greater(x: Tensor, y: Tensor | Number, *, out: Tensor | None = None) -> Tensor:
    """CANN's Greater: `x > y`, for integers and real floats.

    Args:
        x: A tensor of rank 8 or less.
        y: A tensor of the same dtype that broadcasts with `x`, or a Python or NumPy scalar.
        out: A tensor to write to. It has the result's dtype and shape, or is empty.

    Returns:
        A bool tensor. NaN compares false. An integer scalar is compared with integers by its
        value, even outside their range.

    Raises:
        RuntimeError: For two dtypes, a float scalar beside integers, or a bad shape or `out`.

    Example:
        >>> torch.ops.cann.greater(torch.tensor([0, 255], dtype=torch.uint8), -1)
        tensor([True, True])
    """
    if (result := _GREATER.shortcut(x, y, out, 0)) is not None:
        return result
    return route(greater, _GREATER, x, y, 0, out)


@scripted_as_namesake
def reshape(x: Tensor, shape: Sequence[int | torch.SymInt]) -> Tensor:
    """CANN's Reshape: a differentiable view with another shape, never a copy.

    Args:
        x: A contiguous tensor.
        shape: Positive sizes. One may be -1, which stands for whatever is left.

    Returns:
        A tensor that shares the memory of `x`.

    Raises:
        RuntimeError: If `x` is not contiguous, or the count of elements would change.

    Example:
        >>> torch.ops.cann.reshape(torch.arange(6), [-1, 3]).shape
        torch.Size([2, 3])
    """
    if has_torch_function((x,)):
        return handle_torch_function(reshape, (x,), x, shape)
    if is_jit_tracing():
        return script_module().traced_reshape(x, shape)
    return torch.ops.cann.reshape.default(x, shape)


def cpu_capability() -> Literal["avx512", "avx2", "neon", "scalar"]:
    """Names the instruction set of the CPU kernels in use.

    Returns:
        "avx512", "avx2", "neon" or "scalar". All give the same bits.

    Example:
        >>> torch_divv3.cpu_capability() in ("avx512", "avx2", "neon", "scalar")
        True
    """
    return _C.cpu_capability()
