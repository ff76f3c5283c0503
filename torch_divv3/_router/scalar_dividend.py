"""Makes ``3 / x`` a division under exact(). PyTorch computes it as ``x.reciprocal() * 3``."""

from typing import Any

import torch
from torch import Tensor

from torch_divv3._patches import patch
from torch_divv3._table.operands import exceeds_64_bits, is_scalar, python_scalar

_multiply_by_reciprocal = Tensor.__rtruediv__


def divide_scalars_by_tensors(is_on: bool) -> None:
    """PyTorch's own method comes back afterwards, since a subclass may know it by identity."""
    patch("torch:Tensor.__rtruediv__", lambda _: __rtruediv__ if is_on else _multiply_by_reciprocal)


def __rtruediv__(self: Tensor, other: Any) -> Any:
    dividend = python_scalar(other)
    if not is_scalar(dividend) or exceeds_64_bits(dividend):
        return _multiply_by_reciprocal(self, other)
    try:
        return torch.div(dividend, _as_the_product_takes(self))
    except Exception:  # a subclass or a layout may know only the product, or refuse that too
        return _multiply_by_reciprocal(self, other)


def _as_the_product_takes(divisor: Tensor) -> Tensor:
    """Autocast widens a reciprocal on some devices. And autograd saves the reciprocal, so the
    program may go on to overwrite the divisor."""
    device = divisor.device.type
    if torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device):
        dtype = torch.empty(0, dtype=divisor.dtype, device=divisor.device).reciprocal().dtype
        if divisor.is_floating_point() and dtype != divisor.dtype:
            return divisor.to(dtype)
    return divisor.clone() if divisor.requires_grad and torch.is_grad_enabled() else divisor
