"""Builds kernels for the host, and starts them as Triton's driver would."""

import ctypes
import mmap
import os
from pathlib import Path

import numpy as np
import torch
from on_triton import huawei
from on_triton.x86 import translation
from on_triton.x86.translation import run

BUFFER_BYTES = 192 * 1024
# The library keeps some addresses in 32 bits.
_MAP_32BIT = 0x40
_INTEGERS = {"i32": ctypes.c_int32, "i64": ctypes.c_int64}


class Host:
    """One for a process. `divider_error` and `flushes_subnormals` spoil the instructions."""

    def __init__(self, folder):
        self.divider_error, self.flushes_subnormals = 0, False
        self._folder, self._built_functions, self._kernels = folder, set(), {}
        self._objects = [folder / "instructions.o"]
        source = Path(__file__).with_name("instructions.cpp")
        flags = [
            "-std=c++20",
            "-O2",
            "-fPIC",
            "-fwrapv",
            "-ffp-contract=off",
            "-fno-strict-aliasing",
        ]
        run("g++", *flags, "-c", source, "-o", self._objects[0])
        # An instruction may read a whole repeat, and so past the end.
        memory = mmap.mmap(-1, 2 * BUFFER_BYTES, mmap.MAP_PRIVATE | _MAP_32BIT)
        self._buffer = np.frombuffer(memory, np.uint8)

    def ir_of(self, source):
        return self._built(source)[1]

    def start(self, source, programs, arguments):
        """`arguments` leave out the constants. The stand-in's tensors are in host memory."""
        library, lowered = self._built(source)
        ctypes.c_int.in_dll(library, "divider_error").value = self.divider_error
        ctypes.c_bool.in_dll(library, "flushes_subnormals").value = self.flushes_subnormals
        torch.npu.synchronize()
        given = [argument for argument in arguments if argument is not None]
        types = huawei.parameter_types(lowered)[3:-3]
        values = [
            _memref(value.data_ptr())
            if torch.is_tensor(value)
            else _INTEGERS.get(name, ctypes.c_float)(value)
            for value, name in zip(given, types, strict=True)
        ]
        # Triton's driver adds three addresses that a vector kernel does not use, and the grid.
        unused = ctypes.c_int64(0), _memref(0), _memref(0)
        for program in range(programs):
            self._buffer[:BUFFER_BYTES] = np.frombuffer(os.urandom(BUFFER_BYTES), np.uint8)
            core = ctypes.c_int64(self._buffer.ctypes.data), ctypes.c_int64(program)
            library._mlir_ciface_kernel(*core, *unused, *values, programs, 1, 1)

    def _built(self, source):
        if source not in self._kernels:
            lowered = huawei.lower(source)
            kernel, called = translation.kernel_for_host(lowered)
            if missing := called - self._built_functions:
                self._objects.append(self._compiled(translation.library_for_host(missing)))
                self._built_functions |= missing
            kernel_object = self._compiled(kernel)
            library = kernel_object.with_suffix(".so")
            run(
                "g++",
                "-shared",
                "-Wl,-Bsymbolic,--allow-multiple-definition",
                kernel_object,
                *self._objects,
                "-o",
                library,
            )
            self._kernels[source] = ctypes.CDLL(str(library)), lowered
        return self._kernels[source]

    def _compiled(self, llvm_ir):
        path = self._folder / f"{len(list(self._folder.iterdir()))}.o"
        run("llc-19", "-O0", "-relocation-model=pic", "-filetype=obj", "-o", path, text=llvm_ir)
        return path


def _memref(address):
    """MLIR's descriptor: two pointers, an offset, a size and a stride."""
    return (ctypes.c_int64 * 5)(address, address, 0, 0, 1)
