"""Loads torch_divv3 for its environment variables. It stands outside so as not to load torch."""

import importlib.util
import os
import sys
import warnings
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# --check and --profile set this for the program's processes, to "task:folder".
RECORDING = "_TORCH_DIVV3_RECORDING"
FAILED_TO_LOAD = "failed-"

_VARIABLES = ("TORCH_DIVV3_ACCELERATE", "TORCH_DIVV3_EXACT")
_OFF = ("", "0", "false", "off", "no")


def load() -> None:
    """PyTorch calls this as it is imported. It never raises, since that would fail the import."""
    names = [name for name in _VARIABLES if os.environ.get(name, "").strip().lower() not in _OFF]
    folder = os.environ.get(RECORDING, "").partition(":")[2]
    if not (names or folder):
        return
    try:
        import torch_divv3  # noqa: F401  (which reads the variables itself)
    except Exception as error:
        if os.path.isdir(folder):
            with open(f"{folder}/{FAILED_TO_LOAD}{os.getpid()}", "w") as note:
                note.write(str(error))
        if names:
            _warn(f"{names[-1]} is set, but PyTorch runs without torch_divv3. {error}")


def _warn(message: str) -> None:
    try:
        warnings.warn(message, stacklevel=1)
    except Warning:  # under -W error
        print(message, file=sys.stderr)


def load_with_torch() -> None:
    """For Python's start. torch does not call `load` if torch_npu is imported first, or with
    TORCH_DEVICE_BACKEND_AUTOLOAD=0. We must not meet a torch_npu that is half imported."""

    def load_unless_in_torch_npu() -> None:
        if "torch_npu" not in sys.modules:
            load()

    after_import("torch", load_unless_in_torch_npu)
    after_import("torch_npu", load)


def after_import(name: str, action: Callable[[], object]) -> None:
    """Acts once a module has been imported by someone else."""
    if name in sys.modules:
        action()
    else:
        sys.meta_path.insert(0, _Watcher(name, action))


class _Watcher:
    """It stays in sys.meta_path, over which another thread may be iterating."""

    def __init__(self, name: str, action: Callable[[], object]) -> None:
        self._name, self._action, self._is_searching = name, action, False

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name != self._name or self._is_searching:
            return None
        self._is_searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._is_searching = False
        if spec is not None:
            spec.loader = _ActingLoader(spec.loader, self._action)  # type: ignore[assignment]
        return spec


class _ActingLoader:
    def __init__(self, loader: Any, action: Callable[[], object]) -> None:
        self._loader, self._action = loader, action

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = module.__spec__.loader = self._loader  # type: ignore[union-attr]
        self._loader.exec_module(module)
        self._action()
