"""Gives each nanosecond timestamp one of the 168 hours of its week."""

import torch
from torch import Tensor

SECOND = 10**9


def inputs() -> tuple[Tensor]:
    return (torch.randint(1_500_000_000 * SECOND, 1_800_000_000 * SECOND, (500_000,)),)


def run(nanoseconds: Tensor) -> Tensor:
    seconds = nanoseconds // SECOND
    hour = seconds // 3600 % 24
    weekday = (seconds // 86_400 + 4) % 7  # 1 January 1970 was a Thursday
    return hour * 7 + weekday


if __name__ == "__main__":
    print(f"The events fall into {len(run(*inputs()).unique())} hours")
