"""unravel_index as one divmod for each dimension. csrc/cpu/unravel_index.cpp serves the CPU."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from torch_divv3._torch_private import assert_when_run

DivMod = Callable[[Tensor, Any], Sequence[Tensor]]


def coordinates(
    indices: Tensor,
    shape: Sequence[Any],
    divmod: DivMod,
    remainder: Callable[[Tensor, Any], Tensor],
) -> list[Tensor]:
    """An index outside the shape wraps around, as in PyTorch."""
    rest, found = indices.to(torch.int64), []
    for size in reversed(shape[1:]):
        rest, coordinate = divmod(rest, size)
        found.append(coordinate)
    return [remainder(rest, size) for size in shape[:1]] + found[::-1]


def checked_coordinates(indices: Tensor, shape: Sequence[Any], divmod: DivMod) -> list[Tensor]:
    if indices.is_cpu:
        rest = indices.to(torch.int64)
        for size in shape:
            rest = divmod(rest, size)[0]
        assert_when_run(rest == 0, "torch_divv3::unravel_index: an index is outside the shape")
    return coordinates(indices, shape, divmod, lambda rest, size: divmod(rest, size)[1])
