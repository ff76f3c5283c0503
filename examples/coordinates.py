"""Turns a million flat indices into coordinates, as torch.unravel_index does."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

import torch_divv3

SHAPE = (64, 3, 480, 640)


def inputs() -> tuple[Tensor]:
    return (torch.randint(math.prod(SHAPE), (1_000_000,)),)


def with_divv3(indices: Tensor) -> list[Tensor]:
    return _unravel(indices, torch_divv3.floor_divide)


def with_torch(indices: Tensor) -> list[Tensor]:
    return _unravel(indices, torch.floor_divide)


def _unravel(indices: Tensor, floor_divide: Callable[[Tensor, int], Tensor]) -> list[Tensor]:
    coordinates = []
    for size in reversed(SHAPE[1:]):
        outer = floor_divide(indices, size)
        coordinates.append(indices.sub(outer, alpha=size))
        indices = outer
    return [indices, *reversed(coordinates)]


if __name__ == "__main__":
    (indices,) = inputs()
    first = [axis[0].item() for axis in with_divv3(indices)]
    print(f"Element {indices[0]} of shape {SHAPE} is at {first}")
