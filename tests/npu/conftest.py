import pytest
import torch
import torch_npu  # noqa: F401
from fake_cann import control

import torch_divv3  # noqa: F401


@pytest.fixture(autouse=True)
def nothing_leaks():
    """On the stand-in, every test also checks that it left no descriptor or executor behind."""
    yield
    for device in range(min(torch.npu.device_count(), 2)):
        with torch.npu.device(device):
            # torch_npu's backward aborts if a device was waited for before it had a stream.
            torch.npu.current_stream()
            torch.npu.synchronize()
    if control.IS_ACTIVE:
        control.arm(control.Fault.NONE)
        assert (control.live_descriptors(), control.live_executors()) == (0, 0)


@pytest.fixture
def private_formats():
    torch.npu.config.allow_internal_format = True
    yield
    torch.npu.config.allow_internal_format = False
