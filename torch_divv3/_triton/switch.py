"""Which devices get the Triton kernels. Triton is first imported by a call that could use it."""

import contextlib
import importlib.util
import sys
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from _torch_divv3_autoload import after_import
from torch_divv3._decompositions.kernels import unravel_by_divmod
from torch_divv3._environment import setting
from torch_divv3._loading import npu

VARIABLE = "TORCH_DIVV3_TRITON"
_CALLS = "torch_divv3._triton.calls"

# How many calls a kernel has served, and why no more will be.
launches = 0
failure: str | None = None

# By type of device. A Library takes its kernels back when it is dropped.
_libraries: dict[str, list[torch.library.Library]] = {}


def follow_the_environment() -> None:
    is_asked_for = setting(VARIABLE)
    if is_asked_for:
        _serve("cuda")

    def serve_npu() -> None:
        if not npu.refusal and (is_asked_for or has_triton_ascend()):
            _serve("npu")

    if is_asked_for is not False:
        after_import("torch_npu", serve_npu)


def has_triton_ascend() -> bool:
    """It installs under the name of upstream Triton, with a back end of its own."""
    spec = importlib.util.find_spec("triton")
    folders = (spec.submodule_search_locations or []) if spec else []
    return any(Path(folder, "backends", "ascend").is_dir() for folder in folders)


def is_serving(device_type: str) -> bool:
    return device_type in _libraries and not failure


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
    libraries = _libraries[device_type] = []
    for name, kernel in (
        ("torch_divv3_triton::divide", _divide),
        ("torch_divv3::unravel_index", _unravel),
    ):
        libraries.append(torch.library.Library(name.partition("::")[0], "IMPL"))
        torch.library.register_kernel(name, device_type, kernel, lib=libraries[-1])


def _divide(*arguments: Any) -> bool:
    """csrc/ops/one_launch.cpp calls this once a call has passed its rules."""
    *division, may_copy = arguments
    out = division[1] if division[0] is None else division[0]
    return bool(_offer(out, lambda calls: calls.divide(calls.KernelCall(*division), may_copy)))


def _unravel(indices: Tensor, shape: Sequence[int]) -> list[Tensor]:
    is_one_remainder = len(shape) == 1 and indices.dtype == torch.int64
    if is_one_remainder or indices.is_floating_point():
        return unravel_by_divmod(indices, shape)
    with torch.get_device_module(indices.device).device(indices.device):
        found = _offer(indices, lambda calls: calls.unravel_index(indices, shape))
    return found or unravel_by_divmod(indices, shape)


def _offer(tensor: Tensor, call: Any) -> Any:
    """What `call` gives for the module `calls`, or None where Triton cannot be used."""
    global launches, failure
    if failure:
        return None
    # Triton's import may compile its driver, or wait for the device.
    module = torch.get_device_module(tensor.device)
    if _CALLS not in sys.modules and module.is_current_stream_capturing():
        return None
    try:
        from torch_divv3._triton import calls

        served = call(calls)
    except torch.OutOfMemoryError:
        raise
    except Exception as error:  # Triton, its compilers and its drivers each have their own
        failure = f"{type(error).__name__}: {error}"
        warnings.warn(
            "torch_divv3 goes on without its Triton kernels, which gives the same values in more "
            f"launches. {VARIABLE}=0 would spare the attempt. It failed with {failure}",
            stacklevel=2,
        )
        return None
    launches += bool(served)
    return served
