"""Gives each of a million points the number of the voxel that holds it."""

import torch
from torch import Tensor

import torch_divv3
from torch_divv3 import Mode

GRID = (256, 256, 32)


def inputs() -> tuple[Tensor, Tensor]:
    """Points in metres from the grid's corner, and the size of a voxel."""
    size = torch.tensor([0.2, 0.2, 0.4])
    return torch.rand(1_000_000, 3) * (size * torch.tensor(GRID) - 0.01), size


def with_divv3(points: Tensor, size: Tensor) -> Tensor:
    return _number(torch_divv3.div_v3(points, size, Mode.FLOOR))


def with_torch(points: Tensor, size: Tensor) -> Tensor:
    return _number((points / size).floor_())


def _number(cells: Tensor) -> Tensor:
    # float32 holds every voxel's number exactly.
    return (cells @ torch.tensor([GRID[1] * GRID[2], GRID[2], 1.0])).long()


if __name__ == "__main__":
    voxels = with_divv3(*inputs())
    print(f"{len(voxels):,} points occupy {len(voxels.unique()):,} voxels")
