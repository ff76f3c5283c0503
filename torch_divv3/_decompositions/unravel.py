"""unravel_index as one divmod for each dimension. csrc/cpu/unravel_index.cpp serves the CPU."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from torch_divv3._decompositions.operands import guarded

DivMod = Callable[[Tensor, Any], Sequence[Tensor]]


def coordinates(
    indices: Tensor,
    shape: Sequence[Any],
    divmod: DivMod,
    remainder: Callable[[Tensor, Any], Tensor],
) -> list[Tensor]:
    """An index outside the shape wraps around, as in PyTorch."""
    quotient, found = indices.to(torch.int64), []
    for size in reversed(shape[1:]):
        quotient, coordinate = divmod(quotient, size)
        found.append(coordinate)
    return [remainder(quotient, size) for size in shape[:1]] + found[::-1]


def checked_coordinates(indices: Tensor, shape: Sequence[Any], divmod: DivMod) -> list[Tensor]:
    if indices.is_cpu:
        quotient = indices.to(torch.int64)
        for size in shape:
            quotient = divmod(quotient, size)[0]
        indices = guarded(
            indices, quotient == 0, "torch_divv3::unravel_index: an index is outside the shape"
        )
    return coordinates(indices, shape, divmod, lambda quotient, size: divmod(quotient, size)[1])
