"""``3 / x`` as a division, which keeps what programs rely on in PyTorch's product."""

import contextlib
from typing import Any

import torch
from torch import Tensor

from torch_divv3._router import subclasses
from torch_divv3._table.operands import exceeds_64_bits, is_scalar, python_scalar
from torch_divv3._table.operators import drop_in_for


def divide(dividend: Any, divisor: Tensor) -> Any:
    scalar = python_scalar(dividend)
    if is_scalar(scalar) and not exceeds_64_bits(scalar):
        # A subclass or a layout may refuse a scalar on the left, or know only the product.
        for quotient in (torch.div, _with_the_scalar_in_a_tensor):
            with contextlib.suppress(Exception):
                return quotient(scalar, _as_the_product_takes(divisor))
    return divisor.reciprocal() * dividend


def _with_the_scalar_in_a_tensor(scalar: Any, divisor: Tensor) -> Any:
    operator, mode = drop_in_for("Real")
    return subclasses.serve("div", operator, scalar, divisor, mode, {})


def _as_the_product_takes(divisor: Tensor) -> Tensor:
    """Autocast widens a reciprocal on some devices. And autograd saves the reciprocal, so the
    program may go on to overwrite the divisor."""
    device = divisor.device.type
    if torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device):
        dtype = torch.empty(0, dtype=divisor.dtype, device=divisor.device).reciprocal().dtype
        if divisor.is_floating_point() and dtype != divisor.dtype:
            return divisor.to(dtype)
    return divisor.clone() if divisor.requires_grad and torch.is_grad_enabled() else divisor
