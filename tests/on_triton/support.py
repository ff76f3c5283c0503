"""What the Triton tests share. They run on the stand-in, or on a real NPU or GPU."""

import contextlib
import os
from functools import partial

import oracle
import pytest
import samples
import torch
from fake_cann import control
from on_triton.pairs import hard_pairs

import torch_divv3
from torch_divv3._triton import calls, switch

DEVICE = "cuda" if torch.cuda.is_available() else "npu"
IS_INTERPRETED = os.environ.get("TRITON_INTERPRET") == "1"
DTYPES = [torch.int8, torch.uint8, torch.int16, torch.int32, torch.int64]
FLOATS = [torch.float32, torch.float16, torch.bfloat16]

stand_in_only = pytest.mark.skipif(not control.IS_ACTIVE, reason="needs the stand-in's controls")

# By the name of the device function: the right values, and the drop-in's function.
FUNCTIONS = {
    "floor_divide": (oracle.floor_divide, torch_divv3.floor_divide),
    "remainder": (oracle.remainder, torch_divv3.remainder),
    "fmod": (oracle.fmod, torch_divv3.fmod),
    "trunc_divide": (oracle.divide, partial(torch_divv3.div, rounding_mode="trunc")),
    "ceil_divide": (oracle.ceil_divide, partial(torch_divv3.div, rounding_mode="ceil")),
    "round_divide": (oracle.round_divide, partial(torch_divv3.div, rounding_mode="round")),
}
FLOAT_FUNCTIONS = ["floor_divide", "ceil_divide", "remainder", "fmod"]


def hard_tensors(dtype, count):
    """The ends of the range with each other, and hard pairs."""
    if dtype.is_floating_point:
        x, y = samples.hard_float_pairs(dtype, max(count // 3, 300))
        order = torch.randperm(len(x), generator=torch.Generator().manual_seed(0))[:count]
        return [x[order], y[order]]
    limits = torch.iinfo(dtype)
    ends = [limits.min, limits.min + 1, -2, -1, 0, 1, 2, limits.max - 1, limits.max]
    ends = [end for end in ends if end >= limits.min]
    pairs = torch.tensor([(x, y) for x in ends for y in ends if y], dtype=dtype).T
    return [
        torch.cat([first, torch.from_numpy(rest)])[:count]
        for first, rest in zip(pairs, hard_pairs(dtype, count), strict=True)
    ]


def on_device(operand):
    """A copy with the same strides and offset."""
    if not isinstance(operand, torch.Tensor):
        return operand
    whole = operand.as_strided([operand.untyped_storage().nbytes() // operand.itemsize], [1], 0)
    return whole.to(DEVICE).as_strided(operand.shape, operand.stride(), operand.storage_offset())


def assert_equal(got, right):
    got = got.cpu()
    torch.testing.assert_close(got, right, rtol=0, atol=0, equal_nan=True)
    if right.is_floating_point():
        assert torch.equal(got.signbit() | got.isnan(), right.signbit() | right.isnan())


@contextlib.contextmanager
def kernels_started(*counts):
    before = switch.launches
    yield
    assert switch.failure is None
    assert not any(calls.verdicts.values())
    assert switch.launches - before in counts
