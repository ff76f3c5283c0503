"""Watches the stand-in and makes it fail. For a process that `run` has started."""

import ctypes
import enum
import functools
import os

IS_ACTIVE = "FAKE_CANN" in os.environ


class Fault(enum.IntEnum):
    NONE = 0
    PHASE_ONE = 1
    PHASE_TWO = 2
    HUGE_WORKSPACE = 3


@functools.cache
def _function(name, result_type):
    function = getattr(ctypes.CDLL("libopapi.so"), f"fake_cann_{name}")
    function.restype = result_type
    return function


def take_launches():
    """The operators launched since the last call. Those still in torch_npu's queue are not yet."""
    return _function("take_launches", ctypes.c_char_p)().decode().split()


def synchronisations():
    """How many times anything has waited for a stream, an event or a device."""
    return _function("synchronisations", ctypes.c_int64)()


def live_descriptors():
    return _function("live_descriptors", ctypes.c_int64)()


def live_executors():
    return _function("live_executors", ctypes.c_int64)()


def arm(fault, after=0):
    """Lets `after` aclnn calls pass, then strikes the next one with `fault`."""
    _function("arm", None)(int(fault), ctypes.c_int64(after))
