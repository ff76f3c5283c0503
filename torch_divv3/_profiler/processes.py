"""Records in this process and in those that `multiprocessing` starts, such as a DataLoader's."""

import contextlib
import fcntl
import multiprocessing
import multiprocessing.util
import os
import pickle
import threading
from pathlib import Path
from typing import Any

from torch_divv3 import _C
from torch_divv3._profiler.recorder import Findings, Recorder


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
        saved = filter(None, map(_read_whole, self._folder.iterdir()))
        return [self._recorder.findings(), *map(pickle.loads, saved)]

    def _begin(self) -> None:
        self._recorder = Recorder()
        self._saving = threading.Lock()
        self._has_recorded = False

    def _record(self, *call: Any) -> None:
        with self._recorder.measuring():
            self._recorder.record(*call)
            if self.is_in_main_process:
                return
            # A worker runs no atexit handler, and a pool kills it as soon as its work is done.
            self._save()
            if not self._has_recorded:
                multiprocessing.util.Finalize(None, self._save, exitpriority=0)
                self._has_recorded = True

    def _save(self) -> None:
        """Overwrites in place, since a new file for each call would wait for the disk."""
        # The folder is gone if the worker outlives the program.
        with self._saving, contextlib.suppress(FileNotFoundError):
            descriptor = os.open(f"{self._folder}/{os.getpid()}", os.O_WRONLY | os.O_CREAT)
            with open(descriptor, "wb") as file:
                fcntl.lockf(file, fcntl.LOCK_EX)
                file.write(pickle.dumps(self._recorder.findings()))


def _read_whole(path: Path) -> bytes:
    with path.open("rb") as file:
        fcntl.lockf(file, fcntl.LOCK_SH)
        return file.read()
