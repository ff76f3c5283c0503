"""Loads the C++ library, once it is known to fit the running torch."""

import torch

REBUILD = "pip install --no-build-isolation --no-cache-dir --force-reinstall --no-deps ."

try:
    from torch_divv3._build_info import TORCH_VERSION
except ModuleNotFoundError:
    raise ImportError(
        f"{__file__} is in a source tree that has not been built. Run `make build` there, "
        "or start Python in another folder to use the installed torch_divv3."
    ) from None

if TORCH_VERSION.split(".")[:2] != torch.__version__.split(".")[:2]:
    raise ImportError(
        f"torch_divv3 was built against torch {TORCH_VERSION}, but torch {torch.__version__} is "
        f"installed. Rebuild it in its source folder with: {REBUILD}"
    )

from torch_divv3 import _C  # noqa: E402, F401
