"""Puts a recorder where Triton's device driver and compiler would be. The rest is really Triton."""

import contextlib
from functools import partial
from types import SimpleNamespace

import torch
import triton
from on_triton.support import DEVICE
from triton.backends.compiler import GPUTarget

import torch_divv3

# What Triton was asked to compile, and then to start: (source, programs, device, stream).
sources, starts = [], []
# If it is set, it runs each kernel: see x86/host.py.
host = None


def install(*target):
    module = torch.get_device_module(DEVICE)
    triton.runtime.driver.set_active(
        SimpleNamespace(
            get_current_device=module.current_device,
            get_current_stream=module.current_stream,
            get_current_target=lambda: GPUTarget(*target),
        )
    )
    triton.compiler.compile = _record


def _record(source, **_):
    def run(programs, _y, _z, stream, *rest):
        starts.append((source, programs, torch.get_device_module(DEVICE).current_device(), stream))
        if host:
            host.start(source, programs, rest[5:])  # after Triton's handles and hooks

    sources.append(source)
    unused = dict.fromkeys(["function", "packed_metadata"])
    idle = dict.fromkeys(["launch_metadata", "_init_handles"], lambda *_: None)
    return SimpleNamespace(run=run, **unused, **idle)


@contextlib.contextmanager
def recording():
    starts.clear()
    yield starts


def source_of(call):
    """What Triton would compile for the one kernel that `call` starts."""
    with recording() as started:
        call()
    assert len(started) == 1
    return started[0][0]


def empty(shape, dtype):
    return torch.empty(shape, dtype=dtype, device=DEVICE)


def call_in_layout(layout, dtype, function=torch_divv3.divmod):
    full, single = empty((3, 5), dtype), empty(1, dtype)
    row, column = empty(5, dtype), empty((3, 1), dtype)
    operands = {
        "tensor": (full, full),
        "number": (full, 7),
        "single": (full, single),
        "number first": (7, full),
        "single first": (single, full),
        "singles": (single.expand(5), single),
        "row": (full, row),
        "column": (full, column),
        "row first": (row, full),
        "column by row": (column, row),
        "short rows": (full[:, 1:], full[:, 1:]),
        "short rows by a number": (full[:, 1:], 7),
    }
    return partial(function, *operands[layout])


LAYOUTS = [
    *("tensor", "number", "single", "number first", "single first", "singles", "row", "column"),
    *("row first", "column by row", "short rows", "short rows by a number"),
]
