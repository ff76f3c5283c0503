import pytest
import torch
import torch_npu  # noqa: F401
from fake_cann import control

import torch_divv3  # noqa: F401

# Or on older chips torch_npu compiles its own operators, which the stand-in cannot.
torch.npu.set_compile_mode(jit_compile=False)


@pytest.fixture(autouse=True)
def only_the_chips_dtypes(request):
    parameters = getattr(request.node, "callspec", None)
    has_bfloat16 = parameters and any(p is torch.bfloat16 for p in parameters.params.values())
    if has_bfloat16 and torch.ops.torch_divv3._npu_chip() == "other":
        pytest.skip("this chip has no bfloat16")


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
def casts_that_saturate():
    """The harder of two answers that CANN's sources leave open."""
    if not control.IS_ACTIVE:
        yield
        return
    with control.behaving_with(control.Quirk.SATURATING_CASTS):
        yield


@pytest.fixture
def private_formats():
    if control.IS_ACTIVE and torch.ops.torch_divv3._npu_chip() == "950":
        pytest.skip("the stand-in lacks the 950's operator for private formats")
    torch.npu.config.allow_internal_format = True
    yield
    torch.npu.config.allow_internal_format = False
