"""Tells operands and dtypes apart."""

from typing import Any

import numpy as np
import torch

Number = int | float | complex | np.number[Any] | np.bool_ | torch.SymInt | torch.SymFloat

_PYTHON_SCALARS = (int, float, complex, torch.SymInt, torch.SymFloat, torch.SymBool)


def is_scalar(value: object) -> bool:
    return isinstance(value, _PYTHON_SCALARS)


def is_integer(dtype: torch.dtype) -> bool:
    return not (dtype.is_floating_point or dtype.is_complex or dtype == torch.bool)


def one_of(dtype: torch.dtype) -> Any:
    """A scalar of that kind. Its type describes one that varies to the rules."""
    if dtype.is_complex:
        return 1 + 0j
    return 1.0 if dtype.is_floating_point else True if dtype == torch.bool else 1


def own_dtype(scalar: Any) -> torch.dtype:
    """The dtype that keeps all of a Python scalar."""
    if isinstance(scalar, bool | torch.SymBool):
        return torch.bool
    if isinstance(scalar, int | torch.SymInt):
        return torch.uint64 if isinstance(scalar, int) and scalar >= 2**63 else torch.int64
    return torch.complex128 if isinstance(scalar, complex) else torch.float64


def name_of(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def python_scalar(value: Any) -> Any:
    """Turns a NumPy scalar into a Python scalar, and leaves anything else as it is."""
    if isinstance(value, np.generic):
        return float(value) if isinstance(value, np.floating) else value.item()
    return value


def exceeds_64_bits(value: object) -> bool:
    return isinstance(value, int) and not -(2**63) <= value < 2**64
