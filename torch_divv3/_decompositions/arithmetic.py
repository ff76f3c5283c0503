"""A decomposition for each division kind. It gives a list with one tensor for each output.

Both operands have the call's working dtype, and so have the results. An integer zero divisor gives
an unspecified element. Nothing branches on a value, so all of it can be traced,
 and the ONNX forms are these decompositions run on _tracing/onnx_tensor.py.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from torch_divv3._decompositions.complex import divide_complex
from torch_divv3._torch_private import TRACING_TYPES

INT64_MIN, INT64_MAX = -(2**63), 2**63 - 1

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
        return [x / y if is_on_npu(x) else divide_complex(x, y)]  # an NPU lacks its operators
    if not x.is_floating_point():
        return trunc(x, y)
    return [x / y]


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
    remainder = _widen(x) - floored * divisor
    # Both have the divisor's sign and are no larger, so neither overflows.
    lack = divisor - remainder
    if x.dtype == torch.uint64:
        is_past_half = unsigned_greater(remainder, lack)
    else:
        is_past_half = ((remainder > lack) ^ (divisor < 0)) & (remainder != lack)
    is_odd_tie = (remainder == lack) & ((floored & 1) != 0)
    return [(floored + (is_past_half | is_odd_tie).to(floored.dtype)).to(x.dtype)]


def floor_remainder(x: Tensor, y: Tensor) -> list[Tensor]:
    if x.is_floating_point() and _is_exported(x):
        remainder, divisor = fmod(_widen(x), _widen(y))[0], _widen(y)
        return [
            torch.where(opposes(remainder, divisor), remainder + divisor, remainder).to(x.dtype)
        ]
    if x.is_floating_point():
        return [_float_remainder(x, y, "remainder")]
    return divmod(x, y)[1:]


def fmod(x: Tensor, y: Tensor) -> list[Tensor]:
    if x.is_floating_point():
        return [_float_remainder(x, y, "fmod")]
    return [_left_over(x, y, _quotient(x, y, "trunc"))]


def divmod(x: Tensor, y: Tensor) -> list[Tensor]:
    floored = _quotient(x, y, "floor")
    remainder = floor_remainder(x, y)[0] if x.is_floating_point() else _left_over(x, y, floored)
    return [floored.to(x.dtype), remainder]


def greater(x: Tensor, y: Tensor) -> list[Tensor]:
    if x.dtype == torch.uint64:
        return [unsigned_greater(_widen(x), _widen(y))]
    return [x > y if x.is_floating_point() else _widen(x) > _widen(y)]


def _widen(x: Tensor) -> Tensor:
    return x.to(COMPUTED_IN[x.dtype]) if x.dtype in COMPUTED_IN else x


def _left_over(x: Tensor, y: Tensor, quotient: Tensor) -> Tensor:
    """The product may wrap, but the difference fits, so it wraps back."""
    return (_widen(x) - quotient * _widen(y)).to(x.dtype)


def _float_remainder(x: Tensor, y: Tensor, method: str) -> Tensor:
    remainder, divisor = _widen(x), _widen(y)
    if x.is_cpu:
        # PyTorch's vector fmod gives NaN where x / y overflows, so multiples of y go first. Three
        # steps of this size span all floats, and a multiple that overflows changes nothing.
        step = 2.0 ** (100 if remainder.dtype == torch.float32 else 900)
        remainder = remainder.fmod(divisor * step * step).fmod(divisor * step)
    return getattr(remainder, method)(divisor).to(x.dtype)


def _quotient(x: Tensor, y: Tensor, rounding: str) -> Tensor:
    """In the dtype that it is computed in."""
    if x.dtype == torch.uint64:
        return divide_unsigned(_widen(x), _widen(y))
    is_narrowed = x.dtype in COMPUTED_IN
    x, y = _widen(x), _widen(y)
    if x.is_floating_point():
        y = beside(x, y)
        if rounding == "trunc":
            return (x / y).trunc()
        return (
            _nearly_floor(x, y, floor_remainder(x, y)[0]) if is_narrowed else _nearest_floor(x, y)
        )
    if x.is_cuda:  # which never traps
        return x.div(y, rounding_mode=rounding)
    floored = _floor_of_integers(x, y)
    if rounding == "floor" or x.dtype == torch.uint8:
        return floored
    return floored + ((floored < 0) & (floored * y != x)).to(floored.dtype)


def _floor_of_integers(x: Tensor, y: Tensor) -> Tensor:
    """By floor_divide, which the ONNX exporter keeps exact. It takes div through float32."""
    if is_on_npu(x):  # the one integer division that no chip takes in float32
        return x.long().floor_divide(y.long()).to(x.dtype)
    if x.dtype == torch.uint8:
        return x.floor_divide(y.clamp(min=1))
    # The two divisors that can trap never reach the divide. Negation wraps, as MIN / -1 must.
    negates = y == -1
    return torch.where(negates, -x, x.floor_divide(torch.where(negates | (y == 0), 1, y)))


def is_on_npu(x: Tensor) -> bool:
    return getattr(x, "is_npu", False)


def beside(x: Tensor, y: Tensor) -> Tensor:
    """Given a CPU float, a GPU multiplies by its reciprocal, and an NPU promotes to float64."""
    return x.new_ones(()) * y if y.is_cpu and not x.is_cpu else y


def _is_exported(x: Tensor) -> bool:
    """Those who take an exported graph, ONNX among them, make floor(x / y) of ATen's // and %."""
    return isinstance(x, TRACING_TYPES) and x.is_cpu


def opposes(remainder: Any, y: Any) -> Any:
    return ((remainder < 0) & (y > 0)) | ((remainder > 0) & (y < 0))


# csrc/npu/floor_by_remainder.cpp has the same three floors, and says why each is exact.


def _nearly_floor(x: Tensor, y: Tensor, remainder: Tensor) -> Tensor:
    """The floor while the dtype holds every integer, and the rounded quotient beyond."""
    fraction = torch.where(remainder == y, 1, (remainder / y).abs())  # y may be infinite
    return (x / y - torch.where(y == 0, 0, fraction)).round()


def _nearest_floor(x: Tensor, y: Tensor) -> Tensor:
    quotient = x / y
    step = _step(quotient, spare_bits=0)
    unit = step * y
    rest = floor_remainder(x, unit)[0]
    goes_down = (((rest - (unit - rest)) / y * 0.5).floor() == 0) | (rest == unit)
    floored = torch.where(goes_down, quotient.ceil() - (step * 0.5).ceil(), quotient.floor())
    return torch.where(y == 0, quotient, floored - (x - x))  # an infinite x has no floor


def floor_to_odd(x: Tensor, y: Tensor) -> list[Tensor]:
    y = beside(x, y)
    step = _step(x / y, spare_bits=3)
    unit = step * y
    rest = floor_remainder(x, unit)[0]
    steps = _nearly_floor(x, unit, rest)
    return [(torch.where(rest.abs() >= y.abs(), steps + 0.5, steps) * step).floor()]


def remainder_to_odd(x: Tensor, y: Tensor) -> list[Tensor]:
    """Only adding the divisor to fmod's result rounds, and Dekker's Fast2Sum gives the error."""
    y = beside(x, y)
    rest = fmod(x, y)[0]
    subtracted = torch.where(opposes(rest, y), -y, rest.new_zeros(()))
    rounded = rest - subtracted
    return [rounded_to_odd(rounded, rest - (rounded + subtracted))]


def rounded_to_odd(rounded: Tensor, error: Tensor) -> Tensor:
    """See Steps::ToOdd in csrc/core/division_kind.h. `error` has the sign of what is lacking."""
    nudge = _nudge(rounded)
    neighbour = rounded + torch.where(error < 0, -nudge, nudge)
    is_even = rounded + (neighbour - rounded) * 0.5 == rounded  # a tie goes to the even one
    return torch.where(is_even & (error.abs() > 0), neighbour, rounded)


def _nudge(values: Tensor) -> Tensor:
    """Between 5/8 and 5/4 of a last place, so that adding it gives the next float."""
    return values.abs() * (0.625 * torch.finfo(values.dtype).eps)


def _step(values: Tensor, spare_bits: int) -> Tensor:
    """The last place of `values` with that many bits less, or 1 if that is smaller or undefined."""
    half = values.abs() * 0.5  # whose next float cannot overflow
    step = ((half + _nudge(half)) - half) * 2.0 ** (spare_bits + 1)
    return torch.where(~(step > 1), 1, step)


def divide_unsigned(x: Tensor, y: Tensor) -> Tensor:
    """Divides the uint64 values whose bits these int64 tensors hold (Hacker's Delight, 9-3)."""
    # Half of x is not negative, and twice its quotient leaves a remainder below 2y, so the
    # estimate is at most one short. So is zero for a divisor of 2^63 or more.
    half = x.floor_divide(2) & INT64_MAX
    estimate = half.floor_divide(y.clamp(min=1)) * 2
    estimate = torch.where(y < 0, 0, estimate)
    return estimate + (~unsigned_greater(y, x - estimate * y)).to(torch.int64)


def unsigned_greater(x: Tensor, y: Tensor) -> Tensor:
    # Flipping the top bit maps unsigned order onto signed order.
    return (x ^ INT64_MIN) > (y ^ INT64_MIN)


# By the names in csrc/core/division_kind.h. The last three are PyTorch's own.
DECOMPOSITIONS: dict[str, Callable[[Tensor, Tensor], list[Tensor]]] = {
    "Real": real,
    "RealOrZero": real_or_zero,
    "Trunc": trunc,
    "Floor": floor,
    "ExactFloor": exact_floor,
    "Ceil": ceil,
    "Nearest": nearest,
    "Remainder": floor_remainder,
    "Fmod": fmod,
    "DivMod": divmod,
    "Greater": greater,
    "FloorToOdd": floor_to_odd,
    "CeilToOdd": lambda x, y: [-floor_to_odd(-x, y)[0]],
    "RemainderToOdd": remainder_to_odd,
    "DivModToOdd": lambda x, y: floor_to_odd(x, y) + remainder_to_odd(x, y),
    "PyTorchFloor": lambda x, y: [x.div(y, rounding_mode="floor")],
    "StepwiseTrunc": lambda x, y: [x.div(y, rounding_mode="trunc")],
    "StepwiseFloor": lambda x, y: [x.div(y, rounding_mode="floor")],
}
