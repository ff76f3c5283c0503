"""Gives each of a million points the number of the voxel that holds it."""

import torch
from torch import Tensor

GRID = (256, 256, 32)


def inputs() -> tuple[Tensor, Tensor]:
    """Points in metres from the grid's corner, and the size of a voxel."""
    size = torch.tensor([0.2, 0.2, 0.4])
    return torch.rand(1_000_000, 3) * (size * torch.tensor(GRID) - 0.01), size


def run(points: Tensor, size: Tensor) -> Tensor:
    x, y, z = (points // size).int().unbind(1)
    return (x * GRID[1] + y) * GRID[2] + z


if __name__ == "__main__":
    voxels = run(*inputs())
    print(f"{len(voxels):,} points occupy {len(voxels.unique()):,} voxels")
