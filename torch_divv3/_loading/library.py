"""Loads the C++ library, once it is known to fit the running torch and the other extensions."""

import re
from importlib.util import find_spec
from pathlib import Path

import torch

REBUILD = (
    'pip install "setuptools>=77" ninja && '
    "pip install --no-build-isolation --no-cache-dir --force-reinstall --no-deps ."
)


def misfit(library: str) -> str | None:
    """Why the library in this file must not be loaded, if so. See csrc/stamp/stamp.cpp."""
    stamp = re.search(rb"torch_divv3 is built for torch ([\d.]+)", Path(library).read_bytes())
    release = stamp[1].decode() if stamp else "of an unknown release"
    if release.split(".")[:2] == torch.__version__.split(".")[:2]:
        return None
    return f"{library} was built for torch {release}, but torch {torch.__version__} is installed"


_library = find_spec("torch_divv3._C")
if _library is None or _library.origin is None:
    raise ImportError(
        f"{Path(__file__).parent.parent} has not been built for this Python. Run `make build` "
        "beside it, or start Python in another folder to use the installed torch_divv3."
    )

if _reason := misfit(_library.origin):
    raise ImportError(
        f"{_reason}. Rebuild it in its source folder, or with its git URL in place of the dot:\n"
        f"    {REBUILD}\n"
        "In a uv project, add this to pyproject.toml and run `uv sync`:\n"
        "    [tool.uv.extra-build-dependencies]\n"
        '    torch_divv3 = [{ requirement = "torch", match-runtime = true }]'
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
