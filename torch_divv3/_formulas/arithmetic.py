"""A formula for each arithmetic. It gives a list with one tensor for each output.

`x` has the dtype of the call. So has `y`, unless it is a float32 that divides 16-bit floats. An
integer zero divisor gives an unspecified element. Nothing branches on a value, so all of it can be
traced, and the ONNX forms are these formulas run on _tracing/onnx_tensor.py.
"""

import torch
from torch import Tensor

from torch_divv3._formulas.complex import divide_complex
from torch_divv3._torch_private import TRACING_TYPES

_INT64_MIN, _INT64_MAX = -(2**63), 2**63 - 1

# ATen has no arithmetic on the wide unsigned types, and rounds 16-bit floats at every step.
# uint64 is carried as its bits.
COMPUTED_IN = {
    torch.float16: torch.float32,
    torch.bfloat16: torch.float32,
    torch.uint16: torch.int32,
    torch.uint32: torch.int64,
    torch.uint64: torch.int64,
}


def real(x: Tensor, y: Tensor) -> list[Tensor]:
    if x.is_complex():
        # An NPU lacks operators that divide_complex needs.
        return [torch.ops.cann.div_v3(x, y) if _is_on_npu(x) else divide_complex(x, y)]
    if not x.is_floating_point():
        return trunc(x, y)
    return [(x / y if x.dtype == y.dtype else _widen(x) / y).to(x.dtype)]


def real_or_zero(x: Tensor, y: Tensor) -> list[Tensor]:
    # Dividing 0 by 1 there keeps NaN out of the gradients of a subclass too.
    is_zero = y == 0
    return real(torch.where(is_zero, 0, x), torch.where(is_zero, 1, y))


def trunc(x: Tensor, y: Tensor) -> list[Tensor]:
    return [_quotient(x, y, "trunc").to(x.dtype)]


def floor(x: Tensor, y: Tensor) -> list[Tensor]:
    if not x.is_floating_point():
        return exact_floor(x, y)
    return [(_widen(x) / _widen(y)).floor().to(x.dtype)]


def exact_floor(x: Tensor, y: Tensor) -> list[Tensor]:
    return [_quotient(x, y, "floor").to(x.dtype)]


def ceil(x: Tensor, y: Tensor) -> list[Tensor]:
    if x.is_floating_point():
        return [(-_quotient(-x, y, "floor")).to(x.dtype)]
    # Negating would overflow at MIN.
    floored = _quotient(x, y, "floor")
    return [(floored + (floored * _widen(y) != _widen(x)).to(floored.dtype)).to(x.dtype)]


def nearest(x: Tensor, y: Tensor) -> list[Tensor]:
    if x.is_floating_point():
        return [(_widen(x) / _widen(y)).round().to(x.dtype)]
    floored, divisor = _quotient(x, y, "floor"), _widen(y)
    rest = _widen(x) - floored * divisor
    # Both have the divisor's sign and are no larger, so neither overflows.
    lack = divisor - rest
    if x.dtype == torch.uint64:
        is_past_half = _unsigned_greater(rest, lack)
    else:
        is_past_half = ((rest > lack) ^ (divisor < 0)) & (rest != lack)
    is_odd_tie = (rest == lack) & ((floored & 1) != 0)
    return [(floored + (is_past_half | is_odd_tie).to(floored.dtype)).to(x.dtype)]


def remainder(x: Tensor, y: Tensor) -> list[Tensor]:
    if x.is_floating_point() and _is_exported(x):
        rest, divisor = fmod(_widen(x), _widen(y))[0], _widen(y)
        return [torch.where(_opposes(rest, divisor), rest + divisor, rest).to(x.dtype)]
    if x.is_floating_point():
        return [_float_remainder(x, y, "remainder")]
    return divmod(x, y)[1:]


def fmod(x: Tensor, y: Tensor) -> list[Tensor]:
    if x.is_floating_point():
        return [_float_remainder(x, y, "fmod")]
    return [_left_over(x, y, _quotient(x, y, "trunc"))]


def divmod(x: Tensor, y: Tensor) -> list[Tensor]:
    floored = _quotient(x, y, "floor")
    rest = remainder(x, y)[0] if x.is_floating_point() else _left_over(x, y, floored)
    return [floored.to(x.dtype), rest]


def greater(x: Tensor, y: Tensor) -> list[Tensor]:
    if x.dtype == torch.uint64:
        return [_unsigned_greater(_widen(x), _widen(y))]
    return [x > y if x.is_floating_point() else _widen(x) > _widen(y)]


def _widen(x: Tensor) -> Tensor:
    return x.to(COMPUTED_IN[x.dtype]) if x.dtype in COMPUTED_IN else x


def _left_over(x: Tensor, y: Tensor, quotient: Tensor) -> Tensor:
    """The product may wrap, but the difference fits, so it wraps back."""
    return (_widen(x) - quotient * _widen(y)).to(x.dtype)


def _float_remainder(x: Tensor, y: Tensor, method: str) -> Tensor:
    rest, divisor = _widen(x), _widen(y)
    if x.is_cpu:
        # PyTorch's vector fmod gives NaN where x / y overflows, so multiples of y go first. Three
        # steps of this size span all floats, and a multiple that overflows changes nothing.
        step = 2.0 ** (100 if rest.dtype == torch.float32 else 900)
        rest = rest.fmod(divisor * step * step).fmod(divisor * step)
    elif _is_on_npu(x):
        divisor = _beside(rest, divisor)
    return getattr(rest, method)(divisor).to(x.dtype)


def _quotient(x: Tensor, y: Tensor, rounding: str) -> Tensor:
    """In the dtype that it is computed in."""
    if x.dtype == torch.uint64:
        return _divide_unsigned(_widen(x), _widen(y))
    x, y = _widen(x), _widen(y)
    if x.is_floating_point() and rounding == "floor":
        return _floor_of_floats(x, _beside(x, y))
    if _is_on_npu(x):
        return _quotient_on_npu(x, y, rounding)
    if x.is_floating_point() or x.is_cuda:  # neither traps
        return x.div(y, rounding_mode=rounding)
    if x.dtype == torch.uint8:
        return x.div(y.clamp(min=1), rounding_mode="trunc")
    # The two divisors that can trap never reach the divide. Negation wraps, as MIN / -1 must.
    negates = y == -1
    harmless = torch.where(negates | (y == 0), 1, y)
    return torch.where(negates, -x, x.div(harmless, rounding_mode=rounding))


def _is_on_npu(x: Tensor) -> bool:
    """Only a subclass gets here from one, since it cannot take the routes in csrc/npu."""
    return getattr(x, "is_npu", False)


def _beside(x: Tensor, y: Tensor) -> Tensor:
    """Given a CPU float, a GPU multiplies by its reciprocal, and an NPU promotes to float64."""
    return x.new_ones(()) * y if y.is_cpu and not x.is_cpu else y


def _quotient_on_npu(x: Tensor, y: Tensor, rounding: str) -> Tensor:
    if x.is_floating_point():
        return x.div(_beside(x, y), rounding_mode=rounding)
    # The one integer division that no chip takes in float32.
    floored = x.long().div(y.long(), rounding_mode="floor")
    if rounding == "trunc":
        floored = floored + (floored < 0) * (floored * y != x)
    return floored.to(x.dtype)


def _is_exported(x: Tensor) -> bool:
    """Those who take an exported graph, ONNX among them, make floor(x / y) of ATen's // and %."""
    return isinstance(x, TRACING_TYPES) and x.is_cpu


def _opposes(rest: Tensor, y: Tensor) -> Tensor:
    return ((rest < 0) & (y > 0)) | ((rest > 0) & (y < 0))


def _floor_of_floats(x: Tensor, y: Tensor) -> Tensor:
    """See by_remainder in csrc/npu/float_floor.cpp for why this is exact."""
    rest = remainder(x, y)[0]
    fraction = torch.where(rest == y, 1, (rest / y).abs())  # y may be infinite
    return (x / y - torch.where(y == 0, 0, fraction)).round()


def _divide_unsigned(x: Tensor, y: Tensor) -> Tensor:
    """Divides the uint64 values whose bits these int64 tensors hold (Hacker's Delight, 9-3)."""
    # Half of x is not negative, and twice its quotient leaves a remainder below 2y, so the
    # estimate is at most one short. So is zero for a divisor of 2^63 or more.
    half = x.div(2, rounding_mode="floor") & _INT64_MAX
    estimate = half.div(y.clamp(min=1), rounding_mode="floor") * 2
    estimate = torch.where(y < 0, 0, estimate)
    return estimate + (~_unsigned_greater(y, x - estimate * y)).to(torch.int64)


def _unsigned_greater(x: Tensor, y: Tensor) -> Tensor:
    # Flipping the top bit maps unsigned order onto signed order.
    return (x ^ _INT64_MIN) > (y ^ _INT64_MIN)
