"""``3 / x`` as a division, which keeps what programs rely on in PyTorch's product."""

from typing import Any

import torch
from torch import Tensor

from torch_divv3._router import subclasses
from torch_divv3._table.operands import exceeds_64_bits, is_scalar, python_scalar
from torch_divv3._table.operators import drop_in_for
from torch_divv3._torch_private import is_jit_tracing


def divide(dividend: Any, divisor: Tensor) -> Any:
    scalar = python_scalar(dividend)
    if is_scalar(scalar) and not exceeds_64_bits(scalar):
        with subclasses.suppress_refusal():  # it may know only the product, or refuse that too
            widened = _as_autocast_widens(divisor)
            # A trace can hold no Python function, and must be the same with gradients and without.
            if is_jit_tracing():
                return _quotient(scalar, widened.clone())
            if _may_be_differentiated(widened):
                return _differentiable_quotient(scalar, widened)
            return _quotient(scalar, widened)
    return divisor.reciprocal() * dividend


def _differentiable_quotient(scalar: Any, divisor: Tensor) -> Any:
    with subclasses.suppress_refusal():  # torch.func.functionalize takes no autograd.Function
        return _ScalarByTensor.apply(scalar, divisor, divisor.reciprocal())
    return _quotient(scalar, divisor.clone())


def _quotient(scalar: Any, divisor: Tensor) -> Any:
    with subclasses.suppress_refusal():  # jagged and masked tensors take no scalar on the left
        return torch.div(scalar, divisor)
    operator, mode = drop_in_for("Real")
    return subclasses.serve("div", operator, scalar, divisor, mode, {})


class _ScalarByTensor(torch.autograd.Function):
    """The value of `scalar / divisor`, with the derivative of `reciprocal * scalar`.

    The division's own derivative overflows where the product's does not. It also saves the divisor,
    which the program may go on to overwrite.
    """

    generate_vmap_rule = True

    @staticmethod
    def forward(scalar: Any, divisor: Tensor, reciprocal: Tensor) -> Any:
        return _quotient(scalar, divisor)

    @staticmethod
    def setup_context(context: Any, inputs: tuple[Any, ...], output: Any) -> None:
        context.scalar, context.is_complex = inputs[0], inputs[1].is_complex()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, None, Tensor]:
        if not isinstance(context.scalar, complex):
            return None, None, gradient * context.scalar
        gradient = gradient * context.scalar.conjugate()
        return None, None, gradient if context.is_complex else gradient.real

    @staticmethod
    def jvp(context: Any, *tangents: Any) -> Any:
        return tangents[2] * context.scalar


def _may_be_differentiated(divisor: Tensor) -> bool:
    """A tensor under vmap does not tell whether it requires a gradient."""
    is_transformed = torch.func.debug_unwrap(divisor, recurse=False) is not divisor
    is_float = divisor.is_floating_point() or divisor.is_complex()
    return torch.is_grad_enabled() and (divisor.requires_grad or (is_transformed and is_float))


def _as_autocast_widens(divisor: Tensor) -> Tensor:
    """On some devices it widens a reciprocal, and no division."""
    device = divisor.device.type
    if torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device):
        dtype = torch.empty(0, dtype=divisor.dtype, device=divisor.device).reciprocal().dtype
        if divisor.is_floating_point() and dtype != divisor.dtype:
            return divisor.to(dtype)
    return divisor
