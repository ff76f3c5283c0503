"""The states of a thread's floating-point unit."""

import contextlib
import ctypes
import ctypes.util
import platform

import torch

_LIBM = ctypes.CDLL(ctypes.util.find_library("m"))
_ROUNDING = {"downward": 0x400, "upward": 0x800, "toward zero": 0xC00}
if platform.machine() == "aarch64":
    _ROUNDING = {"downward": 0x800000, "upward": 0x400000, "toward zero": 0xC00000}

UNUSUAL = ["flushing", *_ROUNDING]


@contextlib.contextmanager
def float_state(name):
    """Threads that start inside it keep the state, so PyTorch's are started first."""
    torch.ones(2**20).neg_()
    with inherited_float_state(name):
        yield


@contextlib.contextmanager
def inherited_float_state(name):
    assert _LIBM.fesetround(_ROUNDING.get(name, 0)) == 0
    assert torch.set_flush_denormal(name == "flushing")
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        _LIBM.fesetround(0)
