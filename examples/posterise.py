"""Reduces a batch of uint8 images to a few levels per channel."""

import torch
from torch import Tensor


def inputs() -> tuple[Tensor, Tensor]:
    """The images, and the step between the levels of each channel."""
    images = torch.randint(256, (32, 3, 224, 224), dtype=torch.uint8)
    return images, torch.tensor([43, 37, 64], dtype=torch.uint8).view(3, 1, 1)


def run(images: Tensor, step: Tensor) -> Tensor:
    return images - images % step


if __name__ == "__main__":
    print("Levels of red:", run(*inputs())[:, 0].unique().tolist())
