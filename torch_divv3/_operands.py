"""Tells operands and dtypes apart, and picks their overload, which torch.ops is slow to do."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

Number = int | float | complex | np.number[Any] | np.bool_ | torch.SymInt | torch.SymFloat

_PYTHON_NUMBERS = (int, float, complex, torch.SymInt, torch.SymFloat, torch.SymBool)


def is_number(value: object) -> bool:
    return isinstance(value, _PYTHON_NUMBERS)


def is_integer(dtype: torch.dtype) -> bool:
    return not (dtype.is_floating_point or dtype.is_complex or dtype == torch.bool)


def name_of(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def overloads(*packets: Any) -> list[Any]:
    return [getattr(packet, name) for packet in packets for name in packet.overloads()]


def python_number(value: Any) -> Any:
    """Turns a NumPy scalar into a Python number, and leaves anything else as it is."""
    if isinstance(value, np.generic):
        return float(value) if isinstance(value, np.floating) else value.item()
    # torch.compile presents a NumPy scalar as an array.
    if torch.compiler.is_dynamo_compiling() and isinstance(value, np.ndarray) and value.ndim == 0:
        return value.item()
    return value


def exceeds_64_bits(value: object) -> bool:
    return isinstance(value, int) and not -(2**63) <= value < 2**64


def call_overload(operator: Any, x: Tensor, y: Any, *options: int, out: Tensor | None) -> Tensor:
    if is_number(y):
        if out is None:
            return operator.Scalar(x, y, *options)
        return operator.Scalar_out(x, y, *options, out=out)
    if out is None:
        return operator.default(x, y, *options)
    return operator.out(x, y, *options, out=out)
