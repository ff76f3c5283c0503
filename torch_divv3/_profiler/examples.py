"""Writes out one element of a call, so that a reader can check it in Python."""

from typing import Any

import torch
from torch import Tensor

from torch_divv3._decompositions.operands import round_to_float32


def first_of(chosen: Tensor, *operands: Any) -> list[Any]:
    """Each operand's element at the first place that is chosen. A scalar stays as it is."""
    index, coordinates = int(chosen.flatten().byte().argmax()), []
    for size in reversed(chosen.shape):
        index, coordinate = divmod(index, size)
        coordinates.append(coordinate)
    place = tuple(reversed(coordinates))
    return [n.expand(chosen.shape)[place] if isinstance(n, Tensor) else n for n in operands]


def call_text(symbol: str, x: Any, y: Any, dtype: torch.dtype) -> str:
    """A Python float is shown as the float32 that is used, unless it is whole."""
    is_beside_floats = any(isinstance(n, Tensor) and n.is_floating_point() for n in (x, y))
    narrows = is_beside_floats and dtype != torch.float64
    a, b = (
        f"{round_to_float32(n):.9g}"
        if narrows and isinstance(n, float) and not n.is_integer()
        else _operand_text(n)
        for n in (x, y)
    )
    return {"trunc": f"trunc({a} / {b})", "fmod": f"fmod({a}, {b})"}.get(
        symbol, f"{a} {symbol} {b}"
    )


def _operand_text(value: Any) -> str:
    """Nine digits, since the shortest form of a narrow float may divide differently."""
    if isinstance(value, Tensor) and value.is_floating_point() and value.itemsize < 8:
        number = float(value)
        return repr(number) if number.is_integer() and abs(number) < 1e16 else f"{number:.9g}"
    return text_of(value)


def text_of(value: Any) -> str:
    """A whole number in full, and any other with the fewest digits that identify it."""
    if not isinstance(value, Tensor):
        return str(value)
    if value.is_floating_point() and abs(float(value)) < 1e16 and float(value).is_integer():
        return str(float(value))
    if value.is_complex():
        return str(complex(value))
    if value.is_floating_point() and value.itemsize < 4 and value.dtype != torch.float16:
        value = value.float()  # NumPy lacks these
    return str(value.numpy(force=True)[()])
