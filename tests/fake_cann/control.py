"""Watches the stand-in and makes it fail. For a process that `run` has started."""

import contextlib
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


class Quirk(enum.IntEnum):
    """The other answers to what CANN's sources leave open."""

    NONE = 0
    SATURATING_CASTS = 1
    INT64_FLOOR_DIV_TRUNCATES = 2
    SATURATING_ARITHMETIC = 3
    INT64_COMPARED_IN_FLOAT32 = 4
    RECIPROCAL_DIVISION = 5
    ZERO_DIVISOR_FAILS = 6
    MODE_LEFT_OUT_OF_CACHE = 7
    LONGER_DIV_V3_BLOCKS = 8
    DIV_V3_ON_ONE_CORE = 9
    SATURATING_INT8_CAST = 10
    FLOOR_OF_EXACT_QUOTIENT = 11
    INT64_FLOOR_MOD_TRUNCATES = 12
    PRODUCTS_FLUSH_SUBNORMALS = 13
    CLAMP_DROPS_NAN = 14
    REMAINDER_BY_PRODUCT = 15
    INT32_FLOOR_MOD_IN_FLOAT32 = 16
    INT32_TRUNC_IS_EXACT = 17
    IEEE_DIVIDER = 18
    EXACT_QUOTIENTS_ARE_OFF = 19
    ARITHMETIC_FLUSHES_SUBNORMALS = 20


@functools.cache
def _function(name, result_type):
    function = getattr(ctypes.CDLL("libopapi.so"), f"fake_cann_{name}")
    function.restype = result_type
    return function


def take_launches():
    """The operators launched since the last call. Those still in torch_npu's queue are not yet."""
    return _function("take_launches", ctypes.c_char_p)().decode().split()


def take_kernels():
    """The same for their kernels. One that runs on the AI CPU is named as in AiCpuCast."""
    return _function("take_kernels", ctypes.c_char_p)().decode().split()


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


@contextlib.contextmanager
def behaving_with(quirk):
    """Holds for the work that runs within the block, so wait for results there."""
    _function("set_quirk", None)(int(quirk))
    try:
        yield
    finally:
        _function("set_quirk", None)(int(Quirk.NONE))
