"""The decompositions for devices without a kernel of ours: on the CPU, and on any GPU."""

import pytest
import samples
import torch
from oracle import FLOOR, assert_quotient, assert_same
from other_devices import Decomposed
from samples import DTYPES, each

from torch_divv3 import div_v3, greater, real_div

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.fixture
def ours(device):
    return Decomposed(device)


def test_only_real_div_looks_for_a_zero_in_device_memory(ours):
    x, y = torch.tensor([8, 9]), torch.tensor([2, 0])
    assert ours.div_v3(x, y, FLOOR)[0] == 4
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        ours.call(torch.ops.cann.real_div, x, y)


@needs_gpu
@each("dtype", DTYPES)
def test_a_gpu_is_not_waited_for_and_keeps_the_layout(dtype):
    x, y = samples.random_pair(dtype, (5, 7), 5)
    on_gpu, divisor = x.cuda().T, y.cuda()
    torch.cuda.set_sync_debug_mode("error")
    try:
        results = [div_v3(on_gpu, other) for other in (divisor, y[0], 3)]
        results.append(torch.ops.cann.div_v3_(on_gpu.clone(), divisor))
        if not dtype.is_complex:
            mask = greater(y[0], on_gpu)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    for result, other in zip(results, (y, y[0], 3, y), strict=True):
        assert_quotient(result, x.T, other)
        assert result.stride() == on_gpu.stride()
    if not dtype.is_complex:
        assert_same(mask, greater(y[0], x.T))


@needs_gpu
@each("dtype", [torch.float16, torch.float32, torch.complex128])
def test_gradients_on_a_gpu(dtype):
    def gradients(device):
        inputs = [t.to(device).requires_grad_() for t in samples.random_pair(dtype, (5, 7), 7)]
        result = real_div(*inputs)
        return [g.cpu() for g in torch.autograd.grad(result, inputs, torch.ones_like(result))]

    torch.testing.assert_close(gradients("cuda"), gradients("cpu"))
