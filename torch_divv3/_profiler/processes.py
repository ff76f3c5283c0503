"""Records in this process and in those that `multiprocessing` starts, such as a DataLoader's."""

import contextlib
import multiprocessing
import multiprocessing.util
import os
import pickle
import threading
from pathlib import Path
from typing import Any

from torch_divv3 import _C
from torch_divv3._profiler.recorder import Findings, Recorder

_SECONDS_BETWEEN_SAVES = 0.1


class Recording:
    """A worker leaves its findings in `folder`."""

    def __init__(self, folder: Path, main_process: int) -> None:
        self._folder, self._main_process = folder, main_process
        self._begin()
        os.register_at_fork(after_in_child=self._begin)
        # A spawned process unpickles these settings before it runs anything, and so makes its own.
        multiprocessing.current_process()._config["torch_divv3"] = self  # type: ignore[attr-defined]
        _C.start_observing(self._record)

    def __reduce__(self) -> tuple[Any, ...]:
        return Recording, (self._folder, self._main_process)

    @property
    def is_in_main_process(self) -> bool:
        return os.getpid() == self._main_process

    def finish(self) -> list[Findings]:
        """This process's come first."""
        _C.stop_observing()
        workers = [pickle.loads(path.read_bytes()) for path in self._folder.glob("*.pickle")]
        return [self._recorder.findings(), *workers]

    def _begin(self) -> None:
        self._recorder = Recorder()
        self._saving = threading.Lock()
        self._has_recorded = self._is_save_due = False

    def _record(self, *call: Any) -> None:
        self._recorder.record(*call)
        if self.is_in_main_process or self._is_save_due:
            return
        # A worker runs no atexit handler, and may be killed while it waits for work.
        if not self._has_recorded:
            multiprocessing.util.Finalize(None, self._save, exitpriority=0)
        self._has_recorded = self._is_save_due = True
        timer = threading.Timer(_SECONDS_BETWEEN_SAVES, self._save)
        timer.daemon = True
        timer.start()

    def _save(self) -> None:
        # The folder is gone if the worker outlives the program.
        with self._saving, contextlib.suppress(FileNotFoundError):
            self._is_save_due = False
            unfinished = self._folder / str(os.getpid())
            unfinished.write_bytes(pickle.dumps(self._recorder.findings()))
            unfinished.replace(unfinished.with_suffix(".pickle"))
