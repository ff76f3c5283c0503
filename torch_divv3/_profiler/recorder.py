"""Sums up the divisions of one process by the line that made them."""

import contextlib
import functools
import os
import site
import sys
import sysconfig
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

import torch

from torch_divv3._self_check.npu.torch_npu_faults import known_fault
from torch_divv3._torch_private import has_compiled

# The dtype, the shape, whether it is a Python number, and the device.
Operand = tuple[torch.dtype, list[int], bool, torch.device]

_SYMBOLS = {"real": "/", "floor": "//", "remainder": "%"}
_TORCH, _PROFILER = Path(torch.__file__).parent, Path(__file__).parent
_OURS = f"{_PROFILER.parent}{os.sep}"
# These only pass an operator on, so the line that divides is their caller's.
_FORWARDERS = {str(_TORCH / name) for name in ("_tensor.py", "_ops.py", "overrides.py")}
_LIBRARIES = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())
_GENERATED = ("<frozen", "<eval_with_key>")  # by Python, and by torch.fx
_NOT_THE_USERS = (*(f"{folder}{os.sep}" for folder in (*_LIBRARIES, _TORCH)), _OURS, *_GENERATED)


class Place(NamedTuple):
    file: str
    line: int


class Site(NamedTuple):
    """What a row of the table stands for."""

    place: Place | None  # None in a thread that runs no Python
    users_place: Place | None  # if the first is in a library
    operation: str
    dtypes: str
    reason: str | None  # why accelerate() hands the call on
    warning: str | None  # about torch_npu


@dataclass
class Sums:
    calls: int = 0
    pytorchs_seconds: float = 0
    our_seconds: float = 0
    shape: list[int] = field(default_factory=list)
    _votes: int = 0

    def add(self, other: "Sums") -> None:
        """A majority vote finds the commonest shape, in constant memory."""
        self.calls += other.calls
        self.pytorchs_seconds += other.pytorchs_seconds
        self.our_seconds += other.our_seconds
        self._votes += other.calls if other.shape == self.shape else -other.calls
        if self._votes < 0:
            self.shape, self._votes = other.shape, -self._votes


class Findings(NamedTuple):
    sites: dict[Site, Sums]
    seconds: float  # from the start of the process, as they would be without the profiler
    busy_seconds: float  # the same, less waiting
    has_compiled: bool


class Recorder:
    def __init__(self) -> None:
        self._sites: dict[Site, Sums] = {}
        self._lock = threading.RLock()
        # Until now the process has only imported, which keeps one processor busy.
        self._start = time.perf_counter() - time.process_time()
        self._overhead = 0.0

    def record(
        self,
        mode: str,
        x: Operand,
        y: Operand,
        reason: str | None,
        pytorchs_seconds: float,
        our_seconds: float,
        spent_seconds: float,
    ) -> None:
        """See Timing in csrc/accelerate/observation.h."""
        place, users_place = _places(sys._getframe().f_back)
        operation = _SYMBOLS.get(mode, mode)
        is_on_npu = "npu" in (x[3].type, y[3].type) and hasattr(torch.ops.torch_divv3, "_npu_chip")
        warning = _warning(operation, x, y) if is_on_npu else None
        reason = "on the NPU, with no known fault" if is_on_npu else reason
        site = Site(place, users_place, operation, _dtypes(x, y), reason, warning)
        call = Sums(1, pytorchs_seconds, our_seconds, _broadcast(x[1], y[1]))
        with self._lock:
            if not (place and place.file.startswith(_OURS)):  # a step of one of our formulas
                self._sites.setdefault(site, Sums()).add(call)
            self._overhead += spent_seconds

    @contextlib.contextmanager
    def measuring(self) -> Iterator[None]:
        """The time spent in here is not the program's."""
        began = time.thread_time()
        yield
        with self._lock:
            self._overhead += time.thread_time() - began

    def findings(self) -> Findings:
        seconds = time.perf_counter() - self._start
        with self._lock:
            return Findings(
                dict(self._sites),
                max(seconds - self._overhead, 0),
                max(min(seconds, time.process_time()) - self._overhead, 0),
                has_compiled(),
            )


def _places(frame: FrameType | None) -> tuple[Place | None, Place | None]:
    first = None
    while frame:
        file = frame.f_code.co_filename
        if file not in _FORWARDERS and not file.startswith(str(_PROFILER)):
            place = Place(file, frame.f_lineno)
            if not file.startswith(_NOT_THE_USERS):
                return (first, place) if first else (place, None)
            first = first or place
        frame = frame.f_back
    return first, None


def _dtypes(x: Operand, y: Operand) -> str:
    left, right = ("number" if n[2] else str(n[0]).removeprefix("torch.") for n in (x, y))
    return left if left == right else f"{left}, {right}"


def _broadcast(x: list[int], y: list[int]) -> list[int]:
    padded = ([1] * (max(len(x), len(y)) - len(shape)) + shape for shape in (x, y))
    return [a if b == 1 else b for a, b in zip(*padded, strict=True)]


def _warning(operation: str, x: Operand, y: Operand) -> str | None:
    kinds = ((n[0], bool(n[1]), n[2]) for n in (x, y))
    return _fault_of_torch_npu(operation, *kinds, by_number=y[3].type == "cpu")


@functools.cache
def _fault_of_torch_npu(
    operation: str, *operands: tuple[torch.dtype, bool, bool], by_number: bool
) -> str | None:
    examples: list[Any] = [
        torch.ones((), dtype=dtype, device="cpu").item()
        if is_number
        else torch.empty([1] * has_dimensions, dtype=dtype, device="meta")
        for dtype, has_dimensions, is_number in operands
    ]
    chip = torch.ops.torch_divv3._npu_chip()
    if not (fault := known_fault(chip, operation, torch.result_type(*examples), by_number)):
        return None
    return f"torch_npu's {operation} {fault}"
