"""Calls the NEON kernels in driver.cpp, which runs under qemu."""

import enum
import struct

import numpy as np
import samples
import torch
from oracle import from_numpy

# As numbered in driver.cpp, csrc/ops/arithmetic.h and csrc/ops/dtypes.h.
Request = enum.IntEnum(
    "Request", "ROW HAS_ZERO GATHER SCATTER FLIP GRADIENTS SUMMED ACCUMULATE CONVERT RUNS", start=0
)
PYTHON_FLOOR, CEIL, NEAREST, REMAINDER, FMOD, DIVMOD, GREATER, REAL_OR_ZERO = range(3, 11)
element = samples.DTYPES.index


class Emulator:
    def __init__(self, process):
        self.process = process

    def call(self, integers, tensors):
        """The kernel may write into any of the contiguous `tensors`."""
        buffers = [tensor.view(-1).view(torch.uint8).numpy() for tensor in tensors]
        send = self.process.stdin.write
        send(struct.pack(f"{len(integers) + 2}q", len(integers), *integers, len(buffers)))
        for buffer in buffers:
            send(struct.pack("q", buffer.size) + buffer.tobytes())
        self.process.stdin.flush()
        (result,) = struct.unpack("q", self.process.stdout.read(8))
        for buffer in buffers:
            buffer[:] = np.frombuffer(self.process.stdout.read(buffer.size), np.uint8)
        return result

    def row(self, arithmetic, x, y, stream=False):
        if not isinstance(y, torch.Tensor):
            widens = x.dtype in (torch.float16, torch.bfloat16) and arithmetic != GREATER
            y = from_numpy(y, torch.float32 if widens else x.dtype)
        count = max(x.numel(), y.numel())
        out = torch.empty(count, dtype=torch.bool if arithmetic == GREATER else x.dtype)
        steps = [t.stride(0) * t.itemsize if t.dim() else 0 for t in (out, x, y)]
        spans = [
            t.as_strided([(count - 1) * t.stride(0) + 1], [1]) if t.dim() else t for t in (x, y)
        ]
        request = (
            Request.ROW,
            element(x.dtype),
            arithmetic,
            *steps,
            count,
            y.dtype != x.dtype,
            stream,
        )
        second = torch.empty_like(out)
        if not self.call(request, [out, *spans, second]):
            raise ZeroDivisionError
        return (out, second) if arithmetic == DIVMOD else out

    def div_v3(self, x, y, mode):
        return self.row(mode, x, y)

    def floor_divide(self, x, y):
        return self.row(PYTHON_FLOOR, x, y)

    def div(self, x, y, rounding_mode):
        return self.row({"ceil": CEIL, "round": NEAREST}[rounding_mode], x, y)

    def remainder(self, x, y):
        return self.row(REMAINDER, x, y)

    def fmod(self, x, y):
        return self.row(FMOD, x, y)

    def divmod(self, x, y):
        return self.row(DIVMOD, x, y)

    def div_no_nan(self, x, y):
        return self.row(REAL_OR_ZERO, x, y)

    def greater(self, x, y):
        return self.row(GREATER, x, y)
