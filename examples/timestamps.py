"""Counts a million events per day from their nanosecond timestamps, which no float holds."""

import torch
from torch import Tensor

import torch_divv3

DAY = 86_400 * 10**9
FIRST_DAY = 20_089  # 1 January 2025


def inputs() -> tuple[Tensor]:
    return (torch.randint(FIRST_DAY * DAY, (FIRST_DAY + 365) * DAY, (1_000_000,)),)


def with_divv3(nanoseconds: Tensor) -> Tensor:
    return torch_divv3.floor_divide(nanoseconds, DAY).bincount()[FIRST_DAY:]


def with_torch(nanoseconds: Tensor) -> Tensor:
    return (nanoseconds // DAY).bincount()[FIRST_DAY:]


if __name__ == "__main__":
    counts = with_divv3(*inputs())
    print(f"The busiest of {len(counts)} days had {counts.max():,} events")
