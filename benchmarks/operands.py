"""Random operands, and the contenders that divide or compare them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

import torch_divv3
from benchmarks.timing import ADD, Case
from torch_divv3._table.operands import is_integer, name_of

MODES = ("real", "trunc", "floor")
ROUNDING = {"real": None, "trunc": "trunc", "floor": "floor"}

# PyTorch cannot add, divide or compare these.
WIDE_UNSIGNED = (torch.uint16, torch.uint32, torch.uint64)


def dividends(dtype: torch.dtype, shape: Sequence[int], positive: bool = False) -> Tensor:
    """Integers fill their whole range, but for MIN, on which PyTorch can crash."""
    if not is_integer(dtype):
        return torch.randn(shape, dtype=dtype) * 100
    limits = torch.iinfo(dtype)
    lowest = 1 if positive else limits.min + 1
    generator = np.random.default_rng(int(torch.randint(2**31, ())))
    return torch.tensor(generator.integers(lowest, limits.max, shape, dtype=name_of(dtype)))


def divisors(dtype: torch.dtype, shape: Sequence[int], positive: bool = False) -> Tensor:
    """Integers have a random number of bits, so that quotients of every size occur."""
    if not is_integer(dtype):
        values = torch.randn(shape, dtype=dtype)
        return values + values.sgn() + (values == 0)
    values = dividends(dtype, shape, positive).numpy()
    values >>= torch.randint(8 * dtype.itemsize - 1, shape).numpy().astype(values.dtype)
    values[values == 0] = 1
    return torch.from_numpy(values)


def as_array(operand: Any) -> Any:
    return operand.numpy() if isinstance(operand, Tensor) else operand


def has_array(tensor: Tensor) -> bool:
    return tensor.is_cpu and tensor.dtype != torch.bfloat16


def tolerance(dtype: torch.dtype, mode: str) -> dict[str, float]:
    """Peers round 16-bit and complex quotients at each step, and floor floats by Python's rule."""
    if is_integer(dtype):
        return {}
    if dtype.is_complex or dtype.itemsize == 2:
        return {"rtol": 8 * torch.finfo(dtype).eps, "atol": 1e-6 if mode == "real" else 1}
    return {"atol": 1} if mode == "floor" else {}


def division(name: str, x: Tensor, y: Any, mode: str, out: Tensor | None = None) -> Case:
    """div_v3 against torch, NumPy and torch.add, wherever they can take these operands."""
    number, rounding = MODES.index(mode), ROUNDING[mode]
    peers = {}
    if x.dtype not in WIDE_UNSIGNED:
        peers["torch"] = lambda: torch.div(x, y, rounding_mode=rounding, out=out)
        peers[ADD] = lambda: torch.add(x, y, out=out)
    if has_array(x):
        a, b, c = as_array(x), as_array(y), as_array(out)
        if mode == "real":
            peers["NumPy"] = lambda: np.divide(a, b, out=c)
        elif not is_integer(x.dtype):  # far quicker than its floor_divide
            round_off = np.floor if mode == "floor" else np.trunc
            peers["NumPy"] = lambda: round_off(quotient := np.divide(a, b, out=c), out=quotient)
        elif mode == "floor":
            peers["NumPy"] = lambda: np.floor_divide(a, b, out=c)
    return Case(
        name,
        _count(x, y),
        lambda: torch_divv3.div_v3(x, y, number, out=out),
        peers,
        **tolerance(x.dtype, mode),
    )


def comparison(name: str, x: Tensor, y: Any, out: Tensor | None = None) -> Case:
    peers = {}
    if x.dtype not in WIDE_UNSIGNED:
        peers["torch"] = lambda: torch.gt(x, y, out=out)
    if has_array(x):
        a, b, c = as_array(x), as_array(y), as_array(out)
        peers["NumPy"] = lambda: np.greater(a, b, out=c)
    return Case(name, _count(x, y), lambda: torch_divv3.greater(x, y, out=out), peers)


def _count(x: Tensor, y: Any) -> int:
    return torch.broadcast_shapes(x.shape, getattr(y, "shape", ())).numel()
