"""Operands that expose an inexact division, and a comparison of results on them.

The self-check uses them, and so does the check of a Triton kernel before its first use.
"""

import itertools
import math

import torch
from torch import Tensor

from torch_divv3._table.operands import is_integer


def hard_operands(dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    """Exact quotients, which a reciprocal gets wrong, and the ends of the dtype's range."""
    pairs: list[tuple[complex, complex]] = [(a * b, b) for a in (1, 2, 3) for b in range(1, 43)]
    sizes: list[complex]
    if dtype.is_complex:
        sizes = [1, 3j, 0.1 - 7j, 2**60 + 2**60 * 1j, 2**-60 - 2**-60 * 1j]
    elif dtype.is_floating_point:
        limits = torch.finfo(dtype)
        pairs += [(3**n * y, y) for n in range(4, 20) for y in (0.1, -math.pi / 7, 1.9999)]
        sizes = [limits.tiny * limits.eps, limits.tiny, 0.1, 1, 3, 560, 2158, limits.max, math.inf]
        sizes += [2 * math.pi, 7, min(2 / limits.eps + 6, limits.max), min(1e9, limits.max)]
    else:
        largest = torch.iinfo(dtype).max
        sizes = [n for n in (1, 2, 7, 2**24 + 1, 2**53 + 1, largest // 3, largest) if n <= largest]
    if dtype.is_signed:
        sizes += [-size for size in sizes]
        if is_integer(dtype):
            sizes.append(torch.iinfo(dtype).min)
    if dtype.is_floating_point:
        sizes += [0.0, -0.0, math.nan]
    x, y = zip(*pairs, *itertools.product(sizes, sizes), strict=True)
    return torch.tensor(x, dtype=dtype, device="cpu"), torch.tensor(y, dtype=dtype, device="cpu")


def describe_difference(label: str, x: Tensor, y: Tensor, got: Tensor, right: Tensor) -> list[str]:
    """One line on the elements that differ, or none. Complex ones may be 8 eps apart."""
    tolerance = 8 * torch.finfo(got.dtype).eps if got.is_complex() else 0
    columns = [tensor.expand(right.shape).flatten() for tensor in (x, y, got, right)]
    if _bytes(columns[2]) == _bytes(columns[3]):
        return []
    wrong = [
        f"{a} and {b} gave {result}, not {expected}"
        for a, b, result, expected in zip(*(column.tolist() for column in columns), strict=True)
        if repr(result) != repr(expected) and not abs(result - expected) < tolerance * abs(expected)
    ]
    return [f"{label}: {len(wrong)} of {right.numel()} differ; {wrong[0]}"] if wrong else []


def _bytes(flat: Tensor) -> bytes:
    return flat.clone(memory_format=torch.contiguous_format).view(torch.uint8).numpy().tobytes()
