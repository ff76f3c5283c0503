"""Loads the C++ library, once it is known to fit the running torch and the other extensions."""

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

# Defining an operator twice would abort the process from within the library's initialisers.
_NAMES = ("div_v3", "div_v3_", "real_div", "greater", "reshape")
_is_loaded = hasattr(torch.ops.torch_divv3, "div")
if not _is_loaded and (_taken := [name for name in _NAMES if hasattr(torch.ops.cann, name)]):
    raise ImportError(
        f"Another extension has already registered cann::{', cann::'.join(_taken)}, which "
        "torch_divv3 defines too. An operator can have only one definition in a process: stop "
        "importing that extension, or move its operator to another namespace."
    )

from torch_divv3 import _C  # noqa: E402, F401
