"""TORCH_DIVV3_TRITON. Triton itself is first imported by the first call that could use it."""

import contextlib
import warnings
from collections.abc import Iterator
from typing import Any

import torch

from _torch_divv3_autoload import after_import
from torch_divv3._environment import is_on
from torch_divv3._loading import npu

VARIABLE = "TORCH_DIVV3_TRITON"

# How many kernels have been started, and why no more will be.
launches = 0
failure: str | None = None

# By type of device. A Library takes its kernels back when it is dropped.
_libraries: dict[str, torch.library.Library] = {}


def follow_the_environment() -> None:
    if is_on(VARIABLE):
        _serve("cuda")
        after_import("torch_npu", lambda: None if npu.refusal else _serve("npu"))


@contextlib.contextmanager
def switched(device_type: str, on: bool) -> Iterator[None]:
    """For checks and races, while no other thread divides."""
    was_on = _libraries.pop(device_type, None) is not None
    try:
        if on:
            _serve(device_type)
        yield
    finally:
        _libraries.pop(device_type, None)
        if was_on:
            _serve(device_type)


def _serve(device_type: str) -> None:
    library = _libraries[device_type] = torch.library.Library("torch_divv3_triton", "IMPL")
    torch.library.register_kernel("torch_divv3_triton::divide", device_type, _divide, lib=library)


def _divide(*arguments: Any) -> bool:
    """csrc/ops/one_launch.cpp calls this once a call has passed its rules."""
    global launches, failure
    if failure:
        return False
    try:
        from torch_divv3._triton import launch

        started = launch.divide(*arguments)
    except Exception as error:  # Triton, its compilers and its drivers each have their own
        failure = f"{type(error).__name__}: {error}"
        warnings.warn(
            f"torch_divv3 goes on without the kernels of {VARIABLE}. They need a working Triton, "
            f"or triton-ascend for an NPU. {failure}",
            stacklevel=2,
        )
        return False
    launches += started
    return started
