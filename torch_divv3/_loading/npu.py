"""Loads the Ascend library as soon as torch_npu is there, whichever was imported first."""

import sys
from collections.abc import Sequence
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from types import ModuleType
from typing import Any, NoReturn

import torch

from torch_divv3._dispatch.table import OPERATORS
from torch_divv3._loading.library import REBUILD

# Why NPU tensors are refused, if they are.
refusal: str | None = None


class _RefusingConverter:
    """Without a converter, TorchAir would bind GE's operator of the same name."""

    require_meta = False

    def __init__(self, name: str) -> None:
        self._name = name

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise RuntimeError(
            f"{self._name} does not run in TorchAir's GE mode, which would skip the routes that "
            'keep it exact. Use torch.compile(backend="npugraph_ex").'
        )


def _refuse(*args: Any, **kwargs: Any) -> NoReturn:
    raise RuntimeError(refusal)


def _load_library() -> None:
    library = find_spec("torch_divv3._C_npu")
    if library is None:
        raise OSError("the package was built without torch_npu")
    torch.ops.load_library(library.origin)


def _attach() -> None:
    global refusal
    elementwise = [overload for operator in OPERATORS.values() for overload in operator.overloads()]
    for overload in (
        *elementwise,
        torch.ops.cann.reshape.default,
        torch.ops.torch_divv3.unravel_index.default,
    ):
        overload._ge_converter = _RefusingConverter(overload.name())
    try:
        _load_library()
    except OSError as error:
        refusal = (
            f"torch_divv3's NPU library is not available: {error.__cause__ or error}. "
            f"With torch_npu installed, rebuild in the source folder with: {REBUILD}"
        )
        # Otherwise the formula for other devices would serve, through CANN's inexact operators.
        for overload in elementwise:
            torch.library.impl(overload.name(), "PrivateUse1", _refuse)


class _AttachAfterImport(MetaPathFinder):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != "torch_npu" or not (spec := PathFinder.find_spec(name, path, target)):
            return None
        loader: Any = spec.loader
        execute = loader.exec_module

        def execute_and_attach(module: ModuleType) -> None:
            execute(module)
            _attach()

        loader.exec_module = execute_and_attach
        return spec


if "torch_npu" in sys.modules:
    _attach()
elif find_spec("torch_npu"):
    sys.meta_path.insert(0, _AttachAfterImport())
