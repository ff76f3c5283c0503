"""Decompositions of PyTorch's quotients and remainders into our operators.

They give eager PyTorch's bits, as csrc/accelerate/policy.cpp does, or decline.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from torch_divv3._dispatch.operands import is_integer
from torch_divv3._dispatch.routing import call
from torch_divv3._dispatch.rules import is_single, plan
from torch_divv3._dispatch.table import OPERATORS
from torch_divv3._inductor.costs import has_tiny_rows

aten = torch.ops.aten

_DIV = OPERATORS["torch_divv3::div"]
_TRUNC, _FLOOR = 1, 2
_16_BIT_FLOATS = (torch.float16, torch.bfloat16)
_WIDE_FLOATS = (torch.float32, torch.float64)
_SIGNED = (torch.int8, torch.int16, torch.int32, torch.int64)
_PYTORCHS_DTYPES = (torch.uint8, *_SIGNED, *_16_BIT_FLOATS, *_WIDE_FLOATS)

Table = dict[Any, Callable[..., Any]]


def in_front_of(decompositions: Table) -> Table:
    """A call that ours decline goes to the entry that they replace."""

    def first_that_serves(ours: Any, theirs: Any, *args: Any, **kwargs: Any) -> Any:
        result = ours(*args, **kwargs)
        return theirs(*args, **kwargs) if result is None else result

    return decompositions | {
        overload: functools.partial(
            first_that_serves, ours, decompositions.get(overload, lambda *_, **__: NotImplemented)
        )
        for overload, ours in _STAND_INS.items()
    }


def _dtype_to_take(x: Any, y: Any) -> torch.dtype | None:
    tensors = [operand for operand in (x, y) if isinstance(operand, Tensor)]
    if not tensors or not all(t.is_cpu and t.layout == torch.strided for t in tensors):
        return None
    try:
        dtype = plan(_DIV, _of_same_kind(x), _of_same_kind(y), _FLOOR)[0]
    except RuntimeError:
        return None
    return dtype if dtype in _PYTORCHS_DTYPES else None


def _of_same_kind(operand: Any) -> Any:
    return type(operand)(1) if isinstance(operand, int) else operand


def _narrowed(operand: Any, dtype: torch.dtype) -> Tensor:
    if not isinstance(operand, Tensor):
        is_float = isinstance(operand, float | torch.SymFloat)
        if not is_float and isinstance(operand, int) and is_integer(dtype):
            operand = (operand + 2**63) % 2**64 - 2**63
        wide = torch.float64 if is_float or dtype.is_floating_point else torch.int64
        operand = aten.scalar_tensor(operand, dtype=wide, device="cpu")
    return operand.to(dtype)


def _wrapped(operand: Any, dtype: torch.dtype) -> Any:
    """PyTorch wraps an integer that does not fit, which our operators refuse."""
    if not is_integer(dtype) or isinstance(operand, Tensor):
        return operand
    limits = torch.iinfo(dtype)
    fits = limits.min <= operand <= limits.max if isinstance(operand, int) else limits.bits == 64
    return operand if fits else _narrowed(operand, dtype)


def _is_zero_divisor(y: Any, dtype: torch.dtype) -> bool:
    """Ours would raise while the graph is traced, and PyTorch raises when it runs."""
    return is_integer(dtype) and isinstance(y, int) and y == 0


def _quotient(x: Any, y: Any, *, rounding_mode: str | None = None) -> Any:
    if (dtype := _dtype_to_take(x, y)) is None:
        return None
    if rounding_mode is None:
        return _true_quotient(x, y)
    mode = _FLOOR if rounding_mode == "floor" else _TRUNC
    if dtype in _16_BIT_FLOATS and isinstance(y, Tensor) and not is_single(y.shape):
        # By several values, PyTorch rounds each step to 16 bits.
        if mode == _TRUNC:
            return call(_DIV, x, y, 0, None).trunc()
        return aten.floor_divide.default(_narrowed(x, dtype), y)
    y = _narrowed(y, dtype) if _is_zero_divisor(y, dtype) else _wrapped(y, dtype)
    return call(_DIV, _wrapped(x, dtype), y, mode, None)


def _true_quotient(x: Any, y: Any) -> Any:
    """Inductor's own is as quick as ours, except on tiny rows."""
    if not (isinstance(x, Tensor) and isinstance(y, Tensor)) or x.dtype not in _WIDE_FLOATS:
        return None
    if x.dtype != y.dtype or x.dim() < y.dim() or not has_tiny_rows(x, [x, y]):
        return None
    return call(_DIV, x, y, 0, None)


def _floor_divide(x: Any, y: Any) -> Any:
    if _dtype_to_take(x, y) in _16_BIT_FLOATS and isinstance(x, Tensor) and isinstance(y, Tensor):
        return NotImplemented  # which keeps the node, for PyTorch's own kernel
    return _quotient(x, y, rounding_mode="floor")


def _remainder(name: str, x: Any, y: Any) -> Any:
    if (dtype := _dtype_to_take(x, y)) is None:
        return None
    narrows = dtype in _16_BIT_FLOATS or _is_zero_divisor(y, dtype)
    y = _narrowed(y, dtype) if narrows else _wrapped(y, dtype)
    return call(OPERATORS[name], _wrapped(x, dtype), y, 0, None)


_STAND_INS: Table = {
    aten.div.Tensor: _true_quotient,
    **dict.fromkeys((aten.div.Tensor_mode, aten.div.Scalar_mode), _quotient),
    **dict.fromkeys((aten.floor_divide.default, aten.floor_divide.Scalar), _floor_divide),
    **dict.fromkeys(
        (aten.remainder.Tensor, aten.remainder.Scalar, aten.remainder.Scalar_Tensor),
        functools.partial(_remainder, "torch_divv3::remainder"),
    ),
    **dict.fromkeys(
        (aten.fmod.Tensor, aten.fmod.Scalar), functools.partial(_remainder, "torch_divv3::fmod")
    ),
}
