"""Turns a batch of decoded uint8 photos into the input of an ImageNet model."""

import torch
from torch import Tensor

MEAN = torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1)
DEVIATION = torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1)


def inputs() -> tuple[Tensor]:
    return (torch.randint(256, (16, 224, 224, 3), dtype=torch.uint8).permute(0, 3, 1, 2),)


def run(images: Tensor) -> Tensor:
    return (images / 255 - MEAN) / DEVIATION


if __name__ == "__main__":
    print(f"The brightest value becomes {run(*inputs()).max():.2f}")
