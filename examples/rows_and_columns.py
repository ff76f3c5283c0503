"""Moves a million cells from grids of many widths into a grid with a pitch of 3."""

import torch
from torch import Tensor


def inputs() -> tuple[Tensor, Tensor]:
    count = (1_000_000,)
    cells = torch.randint(2**31 - 1, count, dtype=torch.int32)
    return cells, torch.randint(1, 1000, count, dtype=torch.int32)


def run(cells: Tensor, widths: Tensor) -> Tensor:
    return cells // widths * 3 + cells % widths


if __name__ == "__main__":
    print("Cell 25 of a grid 10 wide moves to", run(torch.tensor(25), torch.tensor(10)).item())
