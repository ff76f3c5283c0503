"""``3 / x`` as a division, where PyTorch computes ``x.reciprocal() * 3``.

Programs rely on more than the product's values. Its derivative overflows later than a division's,
autocast widens it, and subclasses know it better. So wherever anything can tell the difference,
PyTorch's two operators still run, and only the values of the second are replaced.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual
from torch.fx.experimental.proxy_tensor import get_proxy_mode

from torch_divv3 import _torch_private
from torch_divv3._router.subclasses import suppress_refusal
from torch_divv3._table.operands import exceeds_64_bits, is_scalar, python_scalar

_aten = torch.ops.aten
_COPIES = _aten.clone.default, _torch_private.TO_COPY
_PLAIN_TYPES = Tensor, torch.nn.Parameter, *_torch_private.TRACING_TYPES


def divide(dividend: Any, divisor: Tensor) -> Any:
    if _keeps_the_product(dividend, divisor):
        return divisor.reciprocal() * dividend
    scalar = python_scalar(dividend)
    with suppress_refusal():  # the product then raises PyTorch's own error
        if _is_recorded_above_modes():
            return _recorded_quotient(scalar, divisor)
        if _only_values_matter(divisor):
            return torch.div(scalar, divisor)
    with _QuotientForProduct(scalar) as mode:
        reciprocal = divisor.reciprocal()
        mode.is_multiplying = True
        return reciprocal * dividend


def _keeps_the_product(dividend: Any, divisor: Tensor) -> bool:
    scalar = python_scalar(dividend)
    if not is_scalar(scalar) or exceeds_64_bits(scalar):
        return True
    if isinstance(scalar, complex):
        return not isinstance(dividend, complex)  # PyTorch takes np.complex64 for a float
    # A CPU's reciprocal is a division of one already.
    is_one = isinstance(scalar, int | float) and scalar == 1
    return is_one and divisor.is_cpu and divisor.is_floating_point()


def _is_recorded_above_modes() -> bool:
    """Export and jit.trace would miss what a dispatch mode does."""
    return _torch_private.is_jit_tracing() or getattr(get_proxy_mode(), "pre_dispatch", False)


def _recorded_quotient(scalar: Any, divisor: Tensor) -> Tensor:
    """It divides by a copy, since autograd saves the divisor and the program may overwrite it."""
    if type(divisor) not in _PLAIN_TYPES:  # few subclasses take a scalar on the left
        product = divisor.reciprocal() * scalar
        wide = product.dtype if product.itemsize > 2 else torch.float32
        dividend = torch.full_like(product, scalar, dtype=wide)
        return torch.div(dividend, divisor.clone()).type_as(product)
    # Autocast may widen the reciprocal, and ONNX divides no scalar by integers.
    dtype = divisor.new_empty(0).reciprocal().dtype
    is_widened = dtype != divisor.dtype and dtype.itemsize > 2
    return torch.div(scalar, divisor.to(dtype) if is_widened else divisor.clone())


def _only_values_matter(divisor: Tensor) -> bool:
    return (
        type(divisor) in _PLAIN_TYPES
        and not (divisor.requires_grad and torch.is_grad_enabled())
        and not _torch_private.is_intercepted(divisor)
        and unpack_dual(divisor).tangent is None
    )


class _QuotientForProduct(_torch_private.LightDispatchMode):
    """It meets plain tensors, below autograd, autocast, vmap and subclasses."""

    def __init__(self, scalar: Any) -> None:
        super().__init__()
        self._scalar = scalar
        self.is_multiplying = False  # until then, a product belongs to forward-mode AD
        # How to get the quotient that goes with each reciprocal. Tensors are hashed by identity.
        self._quotients: dict[Tensor, Callable[[], Tensor]] = {}

    def __torch_dispatch__(
        self, overload: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if any(each not in (Tensor, *_torch_private.TRACING_TYPES) for each in types):
            return NotImplemented
        kwargs = kwargs or {}
        quotient = self._quotients.get(args[0]) if args and isinstance(args[0], Tensor) else None
        if quotient and self.is_multiplying and overload.overloadpacket is _aten.mul:
            del self._quotients[args[0]]
            return _in_place_of(lambda: overload(*args, **kwargs), quotient)
        result = overload(*args, **kwargs)
        if overload is _aten.reciprocal.default:
            self._quotients[result] = functools.partial(torch.div, self._scalar, args[0])
        elif quotient and (overload.is_view or overload in _COPIES):
            # Between the two operators, vmap may move or convert it, and a masked tensor copies it.
            self._quotients[result] = lambda: overload(quotient(), *args[1:], **kwargs)
        return result


def _in_place_of(product: Callable[[], Tensor], quotient: Callable[[], Tensor]) -> Tensor:
    """A program's own mode must still see the product: a selective checkpoint counts operators in
    both passes, and the switch may be off in the second."""
    with suppress_refusal():  # complex32 has no division
        if get_proxy_mode() or _torch_private.is_faking() or not _torch_private.has_dispatch_mode():
            return quotient()
    result = product()
    with suppress_refusal(), _torch_private.hidden_from_dispatch_modes():
        result.copy_(quotient())
    return result
