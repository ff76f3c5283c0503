"""MinHash: the least of many hashes of each document's tokens, which finds near duplicates."""

import torch
from torch import Tensor

PRIME = 2**31 - 1


def inputs() -> tuple[Tensor, Tensor, Tensor]:
    """The tokens of each document, and two coefficients for each hash."""
    tokens = torch.randint(PRIME, (32, 256, 1))
    return tokens, torch.randint(1, PRIME, (128,)), torch.randint(PRIME, (128,))


def run(tokens: Tensor, a: Tensor, b: Tensor) -> Tensor:
    return ((tokens * a + b) % PRIME).amin(1)


if __name__ == "__main__":
    print("The first signature starts with", run(*inputs())[0, :3].tolist())
