"""The decompositions, entered as a device without a kernel of ours enters them."""

from functools import partial

import pytest
import torch
from releases import can_be_passed


class Decomposed:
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
