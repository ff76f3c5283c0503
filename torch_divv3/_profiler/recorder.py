"""Sums up the divisions of one process by the line that made them."""

import contextlib
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from torch import Tensor

from torch_divv3._profiler.npu_values import Comparison, compare
from torch_divv3._profiler.places import OURS, Place, places
from torch_divv3._table.operands import name_of
from torch_divv3._torch_private import has_compiled

_SYMBOLS = {"real": "/", "floor": "//", "remainder": "%"}


class Site(NamedTuple):
    """What a row of the table stands for."""

    place: Place | None  # None in a thread that runs no Python
    users_place: Place | None  # if the first is in a library
    operation: str
    dtypes: str
    device: str
    reason: str | None  # why our kernel was not timed
    is_taken: bool  # by a switch
    fault: str | None  # why torch_npu may be wrong


@dataclass
class Sums:
    calls: int = 0
    pytorchs_seconds: float = 0
    our_seconds: float = 0
    shape: list[int] = field(default_factory=list)
    values: Comparison = field(default_factory=Comparison)
    _votes: int = 0

    def add(self, other: "Sums") -> None:
        """A majority vote finds the commonest shape, in constant memory."""
        self.calls += other.calls
        self.pytorchs_seconds += other.pytorchs_seconds
        self.our_seconds += other.our_seconds
        self.values = self.values.plus(other.values)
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
        self._start = _unhindered_time() - time.process_time()
        self._overhead = 0.0

    def record(
        self,
        mode: str,
        x: Any,
        y: Any,
        result: Tensor,
        reason: str | None,
        is_taken: bool,
        fault: str | None,
        pytorchs_seconds: float,
        our_seconds: float,
        spent_seconds: float,
    ) -> None:
        """See Observation in csrc/interceptor/observation.h."""
        place, users_place = places(sys._getframe().f_back)
        operation, device = _SYMBOLS.get(mode, mode), str(result.device)
        site = Site(place, users_place, operation, _dtypes(x, y), device, reason, is_taken, fault)
        values = compare(operation, x, y, result) if fault else Comparison()
        call = Sums(1, pytorchs_seconds, our_seconds, list(result.shape), values)
        with self._lock:
            if not (place and place.file.startswith(OURS)):  # a step of one of our decompositions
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
        seconds = _unhindered_time() - self._start
        with self._lock:
            return Findings(
                dict(self._sites),
                max(seconds - self._overhead, 0),
                max(min(seconds, time.process_time()) - self._overhead, 0),
                has_compiled(),
            )


def _unhindered_time() -> float:
    """The wall clock, less the waits for a free core. The kernels' times leave those out too."""
    with contextlib.suppress(OSError):
        return time.perf_counter() - int(Path("/proc/self/schedstat").read_text().split()[1]) / 1e9
    return time.perf_counter()


def _dtypes(x: Any, y: Any) -> str:
    left, right = (name_of(n.dtype) if isinstance(n, Tensor) else "scalar" for n in (x, y))
    return left if left == right else f"{left}, {right}"
