"""Loads the Ascend library as soon as torch_npu is there, whichever was imported first."""

import functools
import sys
import warnings
from importlib.util import find_spec
from typing import Any, NoReturn

import torch

from _torch_divv3_autoload import after_import
from torch_divv3._loading.library import REBUILD, misfit
from torch_divv3._patches import patch
from torch_divv3._table.operators import OPERATORS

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
    if library is None or library.origin is None:
        raise OSError("the package was built without torch_npu")
    if reason := misfit(library.origin):
        raise OSError(reason)
    torch.ops.load_library(library.origin)


def _attach() -> None:
    global refusal
    overloads: list[Any] = [
        *(overload for operator in OPERATORS.values() for overload in operator.overloads()),
        torch.ops.cann.reshape.default,
        torch.ops.torch_divv3.unravel_index.default,
    ]
    for overload in overloads:
        overload._ge_converter = _RefusingConverter(overload.name())
    try:
        _load_library()
    except OSError as error:
        refusal = (
            f"torch_divv3's NPU library is not available: {error.__cause__ or error}. "
            f"With torch_npu installed, rebuild in the source folder with: {REBUILD}"
        )
        # Otherwise the decomposition would serve, through CANN's inexact operators.
        for overload in overloads:
            torch.library.impl(overload.name(), "PrivateUse1", _refuse)


@functools.cache
def watch_jit_mode() -> None:
    after_import("torch_npu", _report_jit_mode)


def _report_jit_mode() -> None:
    """In that mode torch_npu's faults are unknown, and C++ cannot ask for it."""
    if refusal:
        warnings.warn(f"exact() cannot correct divisions on the NPU. {refusal}", stacklevel=1)
        return
    torch_npu = sys.modules["torch_npu"]

    def report() -> None:
        torch.ops.torch_divv3._npu_set_jit(not torch_npu._C._npu_is_jit_compile_false())

    def reporting(set_option: Any) -> Any:
        def set_and_report(options: dict[str, str]) -> None:
            set_option(options)
            if torch_npu.npu.is_initialized():
                report()

        return set_and_report

    patch("torch_npu:_C._npu_setOption", reporting)
    torch_npu.npu._lazy_call(report)


after_import("torch_npu", _attach)
