"""Runs the source of torch_divv3/_triton/estimates.py on NumPy, with a divider that is off.

It needs no Triton, and is far quicker than an interpreter.
"""

import runpy
import sys
from types import SimpleNamespace
from unittest import mock

import numpy as np
from processes import ROOT

# Imported first, since patch.dict forgets what is imported under it.
import torch_divv3._triton  # noqa: F401

# What the proof allows the divider, in ulp, and what it says is left of the quotient in the end.
MOST_ULPS = 8
MOST_LEFT = {16: 1 / 2 + 2**-3 + 2**-7, 32: 1 / 2 + 2**-5 + 2**-9, 64: 0.7}


class Model:
    def __init__(self, ulps):
        class Block(np.ndarray):
            def to(self, dtype):
                with np.errstate(invalid="raise"):  # a float that does not fit
                    return self.astype(dtype)

            def __rtruediv__(self, dividend):
                quotient = np.float32(dividend) / self.view(np.ndarray)
                return (quotient.view(np.int32) + ulps).view(np.float32).view(Block)

        language = SimpleNamespace(
            tensor=Block,
            constexpr=None,
            static_assert=np.testing.assert_,
            where=lambda *arguments: np.where(*arguments).view(Block),
            add=lambda a, b, sanitize_overflow: a + b,
            sub=lambda a, b, sanitize_overflow: a - b,
            mul=lambda a, b, sanitize_overflow: a * b,
            **{name: getattr(np, name) for name in ("float32", "int32", "int64", "floor", "ceil")},
        )
        triton = SimpleNamespace(jit=lambda function: function, language=language)
        language.core = language
        modules = {"triton": triton, "triton.language": language, "triton.language.core": language}
        with mock.patch.dict(sys.modules, modules):
            sys.modules.pop("torch_divv3._triton.wrapping", None)  # it may hold the real Triton
            source = runpy.run_path(str(ROOT / "torch_divv3/_triton/estimates.py"))
        self._block, self._source = Block, source["divide_in_int32"].__globals__
        self._source["_last_step"] = self._watching(source["_last_step"])
        self.most_left = 0.0

    def _watching(self, last_step):
        def watched(fraction, *others):
            self.most_left = max(self.most_left, fraction.max(), -fraction.min())
            return last_step(fraction, *others)

        return watched

    def divide(self, x, y, rounding, bits):
        """The quotient and the rest, of int32 or int64 arrays."""
        x, y = x.view(self._block), y.view(self._block)
        if bits == 64:
            return self._source["divide_in_halves"](x, y, rounding)
        return self._source["divide_in_int32"](x, y, rounding, bits)

    def check(self, x, y, rounding, bits):
        for got, right in zip(
            self.divide(x, y, rounding, bits), exact(x, y, rounding), strict=True
        ):
            assert np.array_equal(got, right)
        assert self.most_left < MOST_LEFT[bits]


def exact(x, y, rounding):
    with np.errstate(over="ignore"):
        floor = x // y
    rest = x - floor * y
    if rounding == "floor":
        return floor, rest
    goes_up = rest != 0
    if rounding == "trunc":
        goes_up &= floor < 0
    if rounding == "round":
        unsigned = f"uint{8 * x.itemsize}"  # holds the size of MIN
        below, above = np.abs(rest).view(unsigned), np.abs(y - rest).view(unsigned)
        goes_up &= (below > above) | ((below == above) & (floor & 1 == 1))
    return floor + goes_up, rest - goes_up * y
