import os

import pytest
import torch
from npu_support import cost_of, stand_in_only

from torch_divv3 import div_v3, real_div, reshape

DTYPES = [torch.float32, torch.float16, torch.bfloat16, torch.float64, torch.complex64]
CALLS = {
    "div_v3": div_v3,
    "real_div": real_div,
    "number": lambda x, y: div_v3(x, 0.3) * y,
    "in place": lambda x, y: torch.ops.cann.div_v3_(x.clone(), y),
    "reshape": lambda x, y: div_v3(reshape(x, [3, 1, 4]), y),
}


def leaves(dtype, device):
    generator = torch.Generator().manual_seed(0)
    values = (torch.rand(shape, dtype=dtype, generator=generator) + 1 for shape in ((3, 4), (4,)))
    return [value.to(device).requires_grad_() for value in values]


def gradients(call, dtype, device):
    inputs = leaves(dtype, device)
    result = call(*inputs)
    upstream = torch.linspace(1, 2, 12).view(result.shape).to(dtype).to(device)
    return [gradient.cpu() for gradient in torch.autograd.grad(result, inputs, upstream)]


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_gradients_are_the_cpu_s(call, dtype):
    # Each of three steps rounds 16-bit floats, as PyTorch's do.
    tolerance = {"rtol": 2 * torch.finfo(dtype).eps, "atol": 0} if dtype.itemsize == 2 else {}
    found, expected = (gradients(call, dtype, device) for device in ("npu", "cpu"))
    torch.testing.assert_close(found, expected, **tolerance)


@stand_in_only
@pytest.mark.parametrize("dtype", DTYPES[:3], ids=str)
@pytest.mark.parametrize("needed", [(0, 1), (0,), (1,)])
@pytest.mark.parametrize(
    "shapes", [[(128, 128)] * 2, [(128, 128), (128, 1)], [(128, 128), (1,)], [(128,), (128, 128)]]
)
def test_a_step_costs_no_more_than_with_pytorchs_division(dtype, needed, shapes):
    operands = [torch.ones(shape, dtype=dtype).npu() for shape in shapes]
    inputs, upstream = (
        [operands[i].requires_grad_() for i in needed],
        torch.ones(128, 128, dtype=dtype).npu(),
    )
    ours, theirs = (
        cost_of(lambda divide=divide: torch.autograd.grad(divide(*operands), inputs, upstream))
        for divide in (div_v3, torch.div)
    )
    assert len(ours.kernels) <= len(theirs.kernels)
    # In that mode torch_npu takes workspaces from a pool that is not counted. The stand-in asks
    # for 512 bytes in every call.
    uncounted = 512 if os.environ.get("TASK_QUEUE_ENABLE") == "2" else 0
    assert ours.peak_bytes <= theirs.peak_bytes + uncounted


@pytest.mark.parametrize("mode", [1, 2])
def test_rounding_has_zero_gradients(mode):
    found = gradients(lambda x, y: div_v3(x, y, mode), torch.float32, "npu")
    torch.testing.assert_close(found, [torch.zeros(3, 4), torch.zeros(4)])


def test_second_derivative():
    x, y = leaves(torch.float64, "npu")
    (first,) = torch.autograd.grad(div_v3(x, y).sum(), y, create_graph=True)
    (second,) = torch.autograd.grad(first.sum(), y)
    torch.testing.assert_close(second.cpu(), (2 * x.cpu() / y.cpu() ** 3).sum(0))


def test_a_float16_gradient_does_not_overflow_on_the_way():
    x, y, upstream = (torch.tensor([value]).half().npu() for value in (1.0, 0.001, 0.001))
    (gradient,) = torch.autograd.grad(div_v3(x, y.requires_grad_()), y, upstream)
    assert gradient.item() == pytest.approx(-999.6, abs=0.5)


def test_a_0_dim_cpu_divisor_gets_its_gradient():
    x, y = torch.tensor([2.0, 6.0]).npu().requires_grad_(), torch.tensor(2.0, requires_grad=True)
    div_v3(x, y).sum().backward()
    assert x.grad.tolist() == [0.5, 0.5]
    assert y.grad.is_cpu
    assert y.grad.item() == -2.0
