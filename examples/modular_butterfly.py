"""One stage of a number-theoretic transform, as lattice cryptography uses it."""

import torch
from torch import Tensor

PRIME = 998_244_353


def inputs() -> tuple[Tensor, ...]:
    return tuple(torch.randint(PRIME, shape) for shape in ((32, 4096), (32, 4096), (4096,)))


def run(even: Tensor, odd: Tensor, twiddles: Tensor) -> tuple[Tensor, Tensor]:
    turned = odd * twiddles % PRIME
    return (even + turned) % PRIME, (even - turned) % PRIME


if __name__ == "__main__":
    print("The butterfly of 1 and 2 by 3 is", [int(n) for n in run(*torch.tensor([1, 2, 3]))])
