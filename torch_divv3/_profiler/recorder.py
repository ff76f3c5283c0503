"""Sums up the divisions of one process by the line that made them."""

import atexit
import contextlib
import json
import multiprocessing.util
import os
import sys
import threading
import time
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from torch import Tensor

from torch_divv3 import _C, _torch_private
from torch_divv3._profiler import lost_quotients, values
from torch_divv3._profiler.findings import (
    COMPILED,
    LOST,
    NOT_CHECKED,
    Clock,
    Finding,
    Place,
    Site,
    Sums,
)
from torch_divv3._profiler.journal import Journal
from torch_divv3._profiler.places import OURS, places
from torch_divv3._table.operands import name_of

_SYMBOLS = {"Real": "/", "Trunc": "trunc", "ExactFloor": "//", "Remainder": "%", "Fmod": "fmod"}
_GENERATED_CODE = "divisions in generated code are not seen"


def start(setting: str) -> None:
    """Records in this process from now on, and in those that it forks."""
    task, _, folder = setting.partition(":")
    recorder = Recorder(folder, times_kernels=task == "profile")
    recorder.save_clock()
    os.register_at_fork(after_in_child=recorder.begin)
    atexit.register(recorder.finish)
    _torch_private.on_compiling(recorder.record_compilation, recorder.record_packaged_model)
    _C.start_observing(
        recorder.record,
        recorder.record_rounding,
        _torch_private.set_eval_frame,
        recorder.times_kernels,
    )


class Recorder:
    def __init__(self, folder: str, times_kernels: bool) -> None:
        self._folder, self.times_kernels = folder, times_kernels
        self.begin()

    def begin(self) -> None:
        self._sites: dict[Site, Sums] = {}
        self._journal = Journal(self._folder)
        self._lock = threading.RLock()
        # Until now the process has mostly imported, which keeps one processor busy.
        self._start = _unhindered_time() - time.process_time()
        self._overhead = 0.0

    def finish(self) -> None:
        _C.stop_observing()
        self.save_clock()

    def record(self, seen: _C.Observation) -> None:
        began, frame = time.thread_time(), sys._getframe().f_back
        site = self._site(seen, frame)
        if site is None:
            return
        call = Sums(1, seen.pytorchs_seconds, seen.our_seconds, list(seen.result.shape))
        try:
            call.add(_check(seen, site))
        except (RuntimeError, TypeError, ValueError) as error:  # a rare dtype, or no memory
            call.add(values.failed_comparison(error))
        self._add(site, call)
        if self.times_kernels:
            with self._lock:
                self._overhead += seen.spent_seconds + time.thread_time() - began
            self.save_clock()

    def record_rounding(self, note: str, rounding: str) -> None:
        (place, users_place, *rest), losses = json.loads(note)
        site = Site(place and Place(*place), users_place and Place(*users_place), *rest)
        if rounding == "item":
            self._add(site, Sums(findings={NOT_CHECKED: lost_quotients.read_into_python(losses)}))
        elif rounding in losses:
            self._add(site, Sums(findings={LOST: Finding(*losses[rounding])}))

    def record_compilation(self, code: CodeType) -> None:
        site = Site(Place(code.co_filename, code.co_firstlineno), None, COMPILED)
        finding = Finding(1, _GENERATED_CODE, "check it with TORCH_COMPILE_DISABLE=1")
        self._add(site, Sums(findings={NOT_CHECKED: finding}))

    def record_packaged_model(self) -> None:
        _, users_place = places(sys._getframe().f_back, with_neighbours=False)
        finding = Finding(1, _GENERATED_CODE, "check the model that was exported")
        self._add(Site(users_place, None, COMPILED), Sums(findings={NOT_CHECKED: finding}))

    def save_clock(self) -> None:
        with self._lock:
            seconds = _unhindered_time() - self._start
            busy_seconds = min(seconds, time.process_time())
            clock = Clock(max(seconds - self._overhead, 0), max(busy_seconds - self._overhead, 0))
            self._journal.write(None, clock)

    def _site(self, seen: _C.Observation, frame: FrameType | None) -> Site | None:
        """None for a call that is not the program's own division."""
        if seen.is_product and not (frame and frame.f_code.co_name in ("__rdiv__", "divide")):
            return None
        place, users_place = places(frame, with_neighbours=self.times_kernels)
        if place and place.file.startswith(OURS):  # a step of one of our decompositions
            return None
        device = seen.result.device
        is_exposed = device.type == "npu" and not (seen.is_corrected or seen.is_product)
        return Site(
            place,
            users_place,
            _SYMBOLS[seen.kind],
            dtypes=_dtypes(seen.x, seen.y),
            device=str(device),
            reason=seen.reason,
            is_taken=seen.is_taken,
            fault=seen.fault if is_exposed else None,
        )

    def _add(self, site: Site, more: Sums) -> None:
        with self._lock:
            if self.times_kernels and not self._sites:  # a worker runs no atexit handler
                multiprocessing.util.Finalize(None, self.save_clock, exitpriority=0)
            sums = self._sites.setdefault(site, Sums())
            sums.add(more)
            self._journal.write(site, sums)


def _check(seen: _C.Observation, site: Site) -> Sums:
    """A `/` of floats with no known fault is the device's divider itself, and is not compared."""
    divides_integers = lost_quotients.divides_integers(seen)
    is_compared = seen.kind != "Real" or (seen.fault and not seen.is_corrected)
    if not (is_compared or divides_integers) and seen.result.device.type in values.DEVICES:
        return Sums()
    if obstacle := values.obstacle_to_comparing(seen.result):
        return Sums(findings={NOT_CHECKED: obstacle})
    if divides_integers and (losses := lost_quotients.losses(seen)):
        _C.watch_quotient(seen.result, json.dumps([site, losses]))
    return (
        values.compare(seen, site.operation) if is_compared else Sums(compared=seen.result.numel())
    )


def _unhindered_time() -> float:
    """The wall clock, less the waits for a free core. The kernels' times leave those out too."""
    with contextlib.suppress(OSError):
        return time.perf_counter() - int(Path("/proc/self/schedstat").read_text().split()[1]) / 1e9
    return time.perf_counter()


def _dtypes(x: Any, y: Any) -> str:
    left, right = (name_of(n.dtype) if isinstance(n, Tensor) else "scalar" for n in (x, y))
    return left if left == right else f"{left}, {right}"
