"""Reduces a batch of uint8 images to a few levels per channel. The code stays PyTorch's."""

import torch
from torch import Tensor

import torch_divv3


def inputs() -> tuple[Tensor, Tensor]:
    """The images, and the step between the levels of each channel."""
    images = torch.randint(256, (32, 3, 224, 224), dtype=torch.uint8)
    return images, torch.tensor([43, 37, 64], dtype=torch.uint8).view(3, 1, 1)


def with_torch(images: Tensor, step: Tensor) -> Tensor:
    return (images // step).mul_(step)


def with_divv3(images: Tensor, step: Tensor) -> Tensor:
    with torch_divv3.accelerate():
        return with_torch(images, step)


if __name__ == "__main__":
    print("Levels of red:", with_divv3(*inputs())[:, 0].unique().tolist())
