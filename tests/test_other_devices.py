"""The formula for devices without a kernel of ours: on a GPU if there is one, and on the CPU."""

from functools import partial

import pytest
import samples
import torch
from oracle import FLOOR, assert_quotient, assert_same
from releases import can_be_passed
from samples import DTYPES, each
from test_values import (  # noqa: F401
    test_64_bit_integers_on_both_sides_of_32_bits,
    test_a_number_is_not_narrowed_to_16_bits_to_divide_but_is_to_compare,
    test_a_repeated_operand,
    test_every_pair_of_bytes,
    test_exact_quotients_which_a_reciprocal_would_miss,
    test_float_remainders_against_fractions,
    test_greater,
    test_integers_next_to_a_multiple_of_the_divisor,
    test_limits_and_special_values,
    test_pythons_floor,
    test_random_bits,
    test_remainders_and_the_ceiling,
    test_remainders_and_the_ceiling_with_a_repeated_operand,
    test_ties_by_one_divisor_go_to_the_even_integer,
)

from torch_divv3 import div_v3, greater, real_div

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


class Formula:
    """Enters at the kernel that other devices get, with the tensors on `device`."""

    def __init__(self, device):
        self.device = device

    def call(self, packet, x, y, *mode):
        if not can_be_passed(y):
            pytest.skip("this PyTorch gives the kernel no such number")
        is_tensor = isinstance(y, torch.Tensor)
        overload = packet.default if is_tensor else packet.Scalar
        operands = x.to(self.device), y.to(self.device) if is_tensor else y
        key = torch.DispatchKey.CompositeExplicitAutograd
        result = overload._op_dk(key, *operands, *mode)
        return result.cpu() if isinstance(result, torch.Tensor) else [r.cpu() for r in result]

    def div_v3(self, x, y, mode):
        return self.call(torch.ops.cann.div_v3, x, y, mode)

    def greater(self, x, y):
        return self.call(torch.ops.cann.greater, x, y)

    def div(self, x, y, rounding_mode):
        mode = [None, "trunc", "floor", "ceil", "round"].index(rounding_mode)
        return self.call(torch.ops.torch_divv3.div, x, y, mode)

    def floor_divide(self, x, y):
        return self.div(x, y, "floor")

    def __getattr__(self, name):
        return partial(self.call, getattr(torch.ops.torch_divv3, name))


@pytest.fixture
def ours(device):
    return Formula(device)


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
