"""Turns half a million flat indices into the coordinates of a batch of images."""

import torch
from torch import Tensor

SHAPE = (64, 3, 480, 640)


def inputs() -> tuple[Tensor]:
    return (torch.randint(torch.Size(SHAPE).numel(), (500_000,)),)


def run(indices: Tensor) -> tuple[Tensor, ...]:
    return torch.unravel_index(indices, SHAPE)


if __name__ == "__main__":
    print(f"The last element of {SHAPE} is at", [int(c) for c in run(torch.tensor(58_982_399))])
