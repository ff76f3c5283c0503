"""Holds the CPU's results against Python's integers and fractions, and NumPy's floats."""

import operator
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from torch_divv3._drop_in import div, divmod, floor_divide, fmod, remainder, unravel_index
from torch_divv3._hard_operands import describe_difference, hard_operands
from torch_divv3._operators import Mode, div_v3
from torch_divv3._table.operands import name_of

Call = Callable[..., Any]

DTYPES = (
    *(torch.float32, torch.float16, torch.bfloat16, torch.float64),
    *(torch.int8, torch.int16, torch.int32, torch.int64),
    *(torch.uint8, torch.uint16, torch.uint32, torch.uint64),
    *(torch.complex64, torch.complex128),
)


def modes_of(dtype: torch.dtype) -> list[Mode]:
    return [Mode.REAL] if dtype.is_complex else list(Mode)


def on_cpu(results: Tensor | tuple[Tensor, ...]) -> Tensor:
    return torch.stack([r.cpu() for r in results]) if isinstance(results, tuple) else results.cpu()


_trunc, _ceil, _round = (partial(div, rounding_mode=name) for name in ("trunc", "ceil", "round"))


def _trunc_of_integers(a: int, b: int) -> int:
    return a // b if a * b > 0 else -(-a // b)


def _fmod_of_integers(a: int, b: int) -> int:
    return abs(a) % abs(b) * (-1 if a < 0 else 1)


def _floor_of_floats(a: Any, b: Any) -> Any:
    """NumPy's is right for special values, but may be off by one for a large quotient."""
    floors, quotients = np.floor_divide(a, b), a / b
    floors[np.isinf(quotients) & np.isfinite(a)] = quotients[np.isinf(quotients) & np.isfinite(a)]
    for index in np.flatnonzero(np.isfinite(quotients) & (abs(quotients) > 1)):
        floors[index] = float(Fraction(float(a[index])) // Fraction(float(b[index])))
    return floors


def _remainder_of_floats(a: Any, b: Any) -> Any:
    remainder = np.fmod(a, b)
    return np.where((remainder != 0) & ((remainder < 0) != (b < 0)), remainder + b, remainder)


# Each function of the drop-in, and the same on Python's integers and on NumPy's floats.
DROP_IN: dict[str, tuple[Callable[[Any, Any], Any], ...]] = {
    "floor_divide": (floor_divide, operator.floordiv, _floor_of_floats),
    "ceil": (_ceil, lambda a, b: -(-a // b), lambda a, b: -_floor_of_floats(-a, b)),
    "trunc": (_trunc, _trunc_of_integers, lambda a, b: np.trunc(a / b)),
    "round": (_round, lambda a, b: round(Fraction(a, b)), lambda a, b: np.rint(a / b)),
    "remainder": (remainder, operator.mod, _remainder_of_floats),
    "fmod": (fmod, _fmod_of_integers, np.fmod),
    "divmod[0]": (lambda x, y: divmod(x, y)[0], operator.floordiv, _floor_of_floats),
    "divmod[1]": (lambda x, y: divmod(x, y)[1], operator.mod, _remainder_of_floats),
}


def _check_drop_in(dtype: torch.dtype) -> list[str]:
    x, y = hard_operands(dtype)
    faults = []
    for name, (ours, on_integers, on_floats) in DROP_IN.items():
        right = (
            _by_numpy(on_floats, x, y) if x.is_floating_point() else _by_python(on_integers, x, y)
        )
        faults += describe_difference(f"{name_of(dtype)} {name}", x, y, ours(x, y), right)
    return faults


def _check_unravel_index() -> list[str]:
    indices, shape = torch.arange(5 * 7 * 641), (5, 7, 641)
    found = torch.stack(unravel_index(indices, shape)).numpy()
    same = np.array_equal(found, np.unravel_index(indices.numpy(), shape))
    return [] if same else [f"unravel_index differs from NumPy's for the shape {shape}"]


def check_cpu() -> list[str]:
    faults = _check_unravel_index()
    for dtype in DTYPES:
        x, y = hard_operands(dtype)
        for mode in modes_of(dtype):
            label = f"{name_of(dtype)} mode {mode.value}"
            faults += describe_difference(label, x, y, div_v3(x, y, mode), _reference(x, y, mode))
        if not dtype.is_complex:
            faults += _check_drop_in(dtype)
    return faults


def _reference(x: Tensor, y: Tensor, mode: Mode) -> Tensor:
    pairs = zip(x.tolist(), y.tolist(), strict=True)
    if x.is_complex():
        return torch.tensor([a / b for a, b in pairs], dtype=x.dtype)
    if x.is_floating_point():
        return _by_numpy(lambda a, b: (np.positive, np.trunc, np.floor)[mode](a / b), x, y)
    return _by_python(operator.floordiv if mode == Mode.FLOOR else _trunc_of_integers, x, y)


def _by_numpy(function: Callable[[Any, Any], Any], x: Tensor, y: Tensor) -> Tensor:
    wide = torch.promote_types(x.dtype, torch.float32)
    with np.errstate(all="ignore"):
        return torch.from_numpy(function(x.to(wide).numpy(), y.to(wide).numpy())).to(x.dtype)


def _by_python(function: Callable[[int, int], int], x: Tensor, y: Tensor) -> Tensor:
    limits = torch.iinfo(x.dtype)
    exact = map(function, x.tolist(), y.tolist())
    return torch.tensor([limits.min if n > limits.max else n for n in exact], dtype=x.dtype)
