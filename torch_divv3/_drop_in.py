"""torch.div and torch.floor_divide on our kernels."""

from typing import Any

import torch
from torch import Tensor
from torch._subclasses.fake_tensor import FakeTensor
from torch._subclasses.functional_tensor import FunctionalTensor
from torch.compiler import is_dynamo_compiling

from torch_divv3 import _C, _mended
from torch_divv3._formula import FLOOR, REAL, TRUNC
from torch_divv3._operands import Number, call_overload, exceeds_64_bits, is_number, python_number

_MODES = {None: REAL, "trunc": TRUNC, "floor": FLOOR}
_TRACING_TYPES = (FakeTensor, FunctionalTensor)


def div(
    input: Tensor | Number,
    other: Tensor | Number,
    *,
    rounding_mode: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """`torch.div`, faster, and with the same bits except where PyTorch's are wrong."""
    mode = _MODES.get(rounding_mode)
    if not is_dynamo_compiling() and (result := _C.div(input, other, out, mode)) is not None:
        return result
    if mode is None:
        raise RuntimeError(
            f"div expected rounding_mode to be None, 'trunc' or 'floor', not {rounding_mode!r}"
        )
    return _divide(python_number(input), python_number(other), mode, out)


def floor_divide(
    input: Tensor | Number, other: Tensor | Number, *, out: Tensor | None = None
) -> Tensor:
    """``input // other`` by Python's rule, so 1.0 by 0.1 is 9. Its gradient is zero."""
    if not is_dynamo_compiling() and (result := _C.div(input, other, out, FLOOR)) is not None:
        return result
    return _divide(python_number(input), python_number(other), FLOOR, out)


def _divide(x: Any, y: Any, mode: int, out: Tensor | None) -> Tensor:
    rounding_mode = _mended.ROUNDING_MODES[mode]
    if any(isinstance(operand, torch.fx.Proxy) for operand in (x, y)):
        return torch.overrides.handle_torch_function(
            div, (x, y), x, y, rounding_mode=rounding_mode, out=out
        )
    if not (_is_operand(x) and _is_operand(y)):
        return torch.div(x, y, rounding_mode=rounding_mode, out=out)
    tensors = [operand for operand in (x, y, out) if isinstance(operand, Tensor)]
    dtype = _mended.quotient_dtype(x, y, mode)
    if dtype == torch.complex32 or not all(_knows_our_operator(tensor) for tensor in tensors):
        return _mended.divide(x, y, mode, out)
    on_cpu = all(tensor.is_cpu for tensor in tensors)
    if not torch.compiler.is_compiling():
        if not on_cpu:
            return _mended.divide(x, y, mode, out)
    elif on_cpu and mode != FLOOR and dtype in (torch.float32, torch.float64):
        # Only here does Inductor's division keep the eager bits, and it fuses.
        return torch.div(x, y, rounding_mode=rounding_mode, out=out)
    if is_number(x):
        x = _mended.number_as_tensor(x, dtype, "input")
    return call_overload(torch.ops.torch_divv3.div, x, y, mode, out=out)


def _is_operand(value: object) -> bool:
    return isinstance(value, Tensor) or (is_number(value) and not exceeds_64_bits(value))


def _knows_our_operator(tensor: Tensor) -> bool:
    """Other layouts, and subclasses that intercept operators, know only PyTorch's own."""
    if tensor.layout != torch.strided or tensor.is_nested:
        return False
    kind = type(tensor)
    if kind in (Tensor, torch.nn.Parameter, *_TRACING_TYPES):
        return True
    hooks = ("__torch_function__", "__torch_dispatch__")
    subclasses = kind.__mro__[: kind.__mro__.index(Tensor)]
    return not any(hook in vars(subclass) for subclass in subclasses for hook in hooks)
