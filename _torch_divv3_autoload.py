"""PyTorch calls `load` as it is imported. This stands outside the package so as not to load it."""

import os


def load() -> None:
    if (os.environ.get("TORCH_DIVV3_ACCELERATE") or "0") != "0":
        import torch_divv3  # noqa: F401  (which reads the variable itself)
