"""The files in which a program's processes keep their sums, one for each.

A process may be killed at any moment, so its file is current after every call. Each site has one
record there, which is overwritten in place, so the file does not grow with the calls.
"""

import contextlib
import fcntl
import os
import pickle
import struct
import time
from collections.abc import Iterator
from pathlib import Path

from _torch_divv3_autoload import FAILED_TO_LOAD
from torch_divv3._profiler.findings import (
    NOT_CHECKED,
    UNFOLLOWED,
    Clock,
    Finding,
    Process,
    Site,
    Sums,
)

# A record is a key and a value. Each follows its size, and the value has room to grow.
_SIZE = struct.Struct("I")


class Journal:
    def __init__(self, folder: str) -> None:
        self._path = f"{folder}/{time.monotonic_ns():020}-{os.getpid()}"
        self._values: dict[Site | None, range] = {}  # where each lies in the file
        self._end = 0
        self._has_failed = False

    def write(self, key: Site | None, value: Sums | Clock) -> None:
        """The clock has no site. A value that outgrows its room gets a new record."""
        data = pickle.dumps(value)
        room = self._values.get(key)
        if room and len(data) <= len(room):
            offset = room.start
        else:
            head, data = pickle.dumps(key), data.ljust(2 * len(data))
            offset, room_size = self._end, len(data)
            data = _SIZE.pack(len(head)) + head + _SIZE.pack(room_size) + data
            self._end += len(data)
            self._values[key] = range(self._end - room_size, self._end)
        try:
            self._save(data, offset)
        except OSError as error:
            if error.errno is None:  # raised by a signal handler of the program's
                raise
            # The program goes on, and the report says that this process was not checked.
            with contextlib.suppress(OSError):
                os.truncate(self._path, 1)
            self._has_failed = True

    def _save(self, data: bytes, offset: int) -> None:
        """It keeps no descriptor open, since a program may close those that it does not know."""
        if self._has_failed:
            return
        descriptor = os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o600)
        try:
            fcntl.lockf(descriptor, fcntl.LOCK_EX)
            os.pwrite(descriptor, data, offset)
        finally:
            os.close(descriptor)


def read_all(folder: Path) -> list[Process]:
    """In the order in which the processes began."""
    return [_read(path) for path in sorted(folder.iterdir())]


def _read(path: Path) -> Process:
    with path.open("rb") as file:
        fcntl.lockf(file, fcntl.LOCK_SH)
        data = file.read()
    if path.name.startswith(FAILED_TO_LOAD):
        return _unfollowed(f"it could not load torch_divv3: {data.decode()}")
    try:
        parts = list(map(pickle.loads, _parts(data)))
        records = dict(zip(parts[::2], parts[1::2], strict=True))
    except (pickle.UnpicklingError, EOFError, ValueError, struct.error):
        return _unfollowed("it could not save its findings")
    clock = records.pop(None, Clock())
    return Process(records, clock)


def _parts(data: bytes) -> Iterator[bytes]:
    offset = 0
    while offset < len(data):
        (size,) = _SIZE.unpack_from(data, offset)
        offset += _SIZE.size + size
        yield data[offset - size : offset]


def _unfollowed(cause: str) -> Process:
    sums = Sums(findings={NOT_CHECKED: Finding(1, cause)})
    return Process({Site(None, None, UNFOLLOWED): sums}, Clock())
