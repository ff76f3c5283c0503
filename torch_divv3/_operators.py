"""CANN's operators as typed Python functions."""

import enum
from collections.abc import Sequence
from typing import Any, Literal

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling

from torch_divv3 import _C
from torch_divv3._operands import Number, call_overload, exceeds_64_bits, name_of, python_number


class Mode(enum.IntEnum):
    """How `div_v3` rounds the quotient."""

    REAL = 0
    TRUNC = 1
    FLOOR = 2


def div_v3(x: Tensor, y: Tensor | Number, mode: int = 0, *, out: Tensor | None = None) -> Tensor:
    """Divides with broadcasting and without type promotion.

    `mode` is 0 (real; integers truncate), 1 (trunc) or 2 (floor). Mode 2 is ``floor(x / y)``, so
    1.0 by 0.1 is 10. For Python's ``1.0 // 0.1 == 9``, use `floor_divide`.
    """
    if not is_dynamo_compiling() and (result := _C.div_v3(x, y, out, mode)) is not None:
        return result
    if isinstance(mode, Mode):
        mode = mode.value
    return call_overload(torch.ops.cann.div_v3, x, _operand("div_v3", x, y), mode, out=out)


def real_div(x: Tensor, y: Tensor | Number, *, out: Tensor | None = None) -> Tensor:
    """`div_v3` in mode 0, except that an integer zero divisor raises on every device."""
    if not is_dynamo_compiling() and (result := _C.real_div(x, y, out)) is not None:
        return result
    return call_overload(torch.ops.cann.real_div, x, _operand("real_div", x, y), out=out)


def greater(x: Tensor, y: Tensor | Number, *, out: Tensor | None = None) -> Tensor:
    """``x > y`` as bool. An integer outside the range of an integer `x` compares by value."""
    if not is_dynamo_compiling() and (result := _C.greater(x, y, out)) is not None:
        return result
    if isinstance(y, int) and exceeds_64_bits(y) and not x.is_floating_point():
        all_false = greater(x, 2**64 - 1, out=out)
        return all_false if y > 0 else all_false.fill_(True)
    return call_overload(torch.ops.cann.greater, x, _operand("greater", x, y), out=out)


def reshape(x: Tensor, shape: Sequence[int | torch.SymInt]) -> Tensor:
    """A view of the contiguous `x` with another shape, never a copy. One size may be -1."""
    return torch.ops.cann.reshape.default(x, shape)


def cpu_capability() -> Literal["avx512", "avx2", "neon", "scalar"]:
    """Names the CPU kernels in use."""
    return _C.cpu_capability()


def _operand(name: str, x: Tensor, y: Any) -> Any:
    """A second operand that a schema's Tensor or Scalar can hold."""
    if not exceeds_64_bits(y):
        return python_number(y)
    if x.is_floating_point() or x.is_complex():
        return float(y)
    raise RuntimeError(f"cann::{name}: other is {y}, which does not fit dtype {name_of(x.dtype)}")
