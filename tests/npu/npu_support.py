"""What the NPU tests share. They run on a chip or on the stand-in."""

import contextlib
import os
from typing import NamedTuple

import pytest
import torch
from fake_cann import control

from torch_divv3._self_check.npu.against_cpu import allowing_for_the_divider

CHIP = torch.ops.torch_divv3._npu_chip()
TASK_QUEUE = os.environ.get("TASK_QUEUE_ENABLE", "1")
ND, NC1HWC0, FRACTAL_NZ = 2, 3, 29

stand_in_only = pytest.mark.skipif(not control.IS_ACTIVE, reason="needs the stand-in's controls")
needs_capture = pytest.mark.skipif(TASK_QUEUE == "2", reason="torch_npu cannot capture then")


def only_on(*chips):
    return pytest.mark.skipif(CHIP not in chips, reason=f"is about the {' and '.join(chips)}")


def route(dtype):
    return torch.ops.torch_divv3._npu_route(dtype)


needs_div_v3 = pytest.mark.skipif(route(torch.float32) != "DivV3", reason="DivV3 is not installed")


def to_npu(tensor):
    """A copy with the same strides and offset, which `.npu()` would not keep."""
    count = tensor.untyped_storage().nbytes() // tensor.itemsize
    whole = tensor.as_strided([count], [1], 0).npu()
    return whole.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())


def assert_divides(call, actual, x, y, expected=None):
    """For the result of call(x, y), which are on the CPU. Real division may be as the chip's is."""
    expected = call(x, y) if expected is None else expected
    assert_matches(actual, allowing_for_the_divider(call, x, y, actual.detach().cpu(), expected))


def assert_matches(actual, expected, is_real_quotient=False):
    """Compares an NPU result with the CPU's. Only a real quotient may be one last place off."""
    assert actual.is_npu
    actual = actual.detach().cpu()
    expected = expected.detach()
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if expected.is_complex():
        tolerance = 8 * torch.finfo(expected.dtype).eps
        torch.testing.assert_close(actual, expected, rtol=tolerance, atol=0)
    elif expected.is_floating_point():
        if is_real_quotient:
            expected = torch.where(expected.nextafter(actual) == actual, actual, expected)
        torch.testing.assert_close(actual, expected, rtol=0, atol=0, equal_nan=True)
        assert torch.equal(actual.signbit() | actual.isnan(), expected.signbit() | actual.isnan())
    else:
        assert actual.tolist() == expected.tolist()


@contextlib.contextmanager
def launches():
    """Gives a list that afterwards names the aclnn operators that the block launched."""
    names = []
    torch.npu.synchronize()
    control.take_launches()
    yield names
    torch.npu.synchronize()
    names.extend(name.removeprefix("aclnn") for name in control.take_launches())


class Cost(NamedTuple):
    calls: list[str]
    kernels: list[str]
    peak_bytes: int  # of results, temporaries and workspaces

    @property
    def uses_ai_cpu(self):
        return any(name.startswith("AiCpu") for name in self.kernels)


def cost_of(function, *arguments, **keywords):
    with launches() as calls:
        control.take_kernels()
        torch.npu.reset_peak_memory_stats()
        before = torch.npu.memory_allocated()
        function(*arguments, **keywords)
    return Cost(calls, control.take_kernels(), torch.npu.max_memory_allocated() - before)
