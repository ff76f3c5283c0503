"""One step of 200,000 atoms in a box whose opposite walls are joined."""

import torch
from torch import Tensor

BOX = torch.tensor([31.1, 29.7, 40.3])


def inputs() -> tuple[Tensor, Tensor]:
    return torch.rand(200_000, 3) * BOX, torch.randn(200_000, 3)


def run(positions: Tensor, velocities: Tensor) -> Tensor:
    return (positions + 0.5 * velocities) % BOX


if __name__ == "__main__":
    moved = run(*inputs())
    print(f"{int(((moved >= 0) & (moved <= BOX)).all(1).sum()):,} atoms are inside the box")
