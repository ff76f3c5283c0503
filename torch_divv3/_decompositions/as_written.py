"""From operands in a call's working dtype to its results. See csrc/rules/working_dtype.h.

Like the arithmetic, all of it can be traced, and runs on _tracing/onnx_tensor.py too.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from torch_divv3._decompositions.arithmetic import (
    DECOMPOSITIONS,
    INT64_MAX,
    INT64_MIN,
    divide_unsigned,
    is_on_npu,
    rounded_to_odd,
    unsigned_greater,
)
from torch_divv3._table.operands import is_integer

# Gives an integer result, or fails where the mask says that it does not fit its dtype.
RangeCheck = Callable[[Tensor, Tensor], Tensor]

_AWAY_FROM_ZERO = {"ExactFloor": -1, "Remainder": -1, "DivMod": -1, "Ceil": 1}


def divide(
    x: Tensor,
    y: Tensor,
    kind: str,
    dtype: torch.dtype,
    by_magnitudes: bool,
    check: RangeCheck | None = None,
) -> list[Tensor]:
    """Results of `dtype`. By magnitudes, each operand has its own dtype and device."""
    if by_magnitudes:
        return _divide_by_magnitudes(x, y, kind, dtype, check)
    results = DECOMPOSITIONS[kind](x, y)
    if kind == "Greater":
        return results
    if check:
        # MIN by -1 wraps, and is the only result that can while both operands fit.
        is_wide = _wraps(x, dtype) | _wraps(y, dtype)
        results = [check(result, _wraps(result, dtype) & is_wide) for result in results]
    return [_narrowed(result, dtype) for result in results]


def _wraps(integers: Tensor, dtype: torch.dtype) -> Tensor:
    return integers.to(dtype).to(torch.int64) != integers.to(torch.int64)


def _narrowed(values: Tensor, dtype: torch.dtype) -> Tensor:
    """With one rounding. A cast from float64 to 16 bits may pass through float32."""
    if values.dtype == torch.float64 and dtype.itemsize == 2:
        rounded = values.to(torch.float32)
        values = rounded_to_odd(rounded, values - rounded.to(torch.float64))
    return values.to(dtype)


def _divide_by_magnitudes(
    x: Tensor, y: Tensor, kind: str, dtype: torch.dtype, check: RangeCheck | None
) -> list[Tensor]:
    """See csrc/cpu/kernels/magnitudes.h. A magnitude is a uint64, held as the bits of an int64."""
    zero = (y if x.is_cpu else x).new_zeros((), dtype=torch.int64)
    (a, x_sign), (b, y_sign) = ([zero + part for part in _magnitude_and_sign(n)] for n in (x, y))
    quotient, sign = divide_unsigned(a, b), x_sign * y_sign
    rest = a - quotient * b
    if kind == "Nearest":
        goes_away = unsigned_greater(rest + (quotient & 1), b - rest)
    else:
        goes_away = (sign == _AWAY_FROM_ZERO.get(kind, 0)) & (rest != 0)
    results = []
    if kind not in ("Remainder", "Fmod"):
        results.append((quotient + goes_away.to(torch.int64), sign, torch.inf))
    if kind in ("Remainder", "Fmod", "DivMod"):
        rest_sign = torch.where(goes_away, y_sign, x_sign)
        results.append((torch.where(goes_away, b - rest, rest), rest_sign, torch.nan))
    if is_integer(dtype):
        return [_as_integer(size, sign, dtype, check) for size, sign, _ in results]
    wide = torch.promote_types(dtype, torch.float32)
    return [
        (torch.where(b == 0, by_zero, _as_float(size, dtype)) * _cast(sign, wide)).to(dtype)
        for size, sign, by_zero in results
    ]


def _magnitude_and_sign(operand: Tensor) -> tuple[Tensor, Tensor]:
    """Of integers, or of a whole float64. The sign is 1 or -1."""
    if operand.dtype == torch.uint64:
        bits = operand.view(torch.int64) if is_on_npu(operand) else operand.to(torch.int64)
        return bits, bits.new_ones(())
    if not operand.is_floating_point():
        operand = operand.to(torch.int64)
    sign = (operand < 0).to(torch.int64) * -2 + 1
    if not operand.is_floating_point():
        return operand * sign, sign
    has_top_bit = operand.abs() >= 2.0**63
    rest = torch.where(has_top_bit, operand.abs() - 2.0**63, operand.abs())
    return rest.to(torch.int64) + has_top_bit.to(torch.int64) * INT64_MIN, sign


def _as_integer(size: Tensor, sign: Tensor, dtype: torch.dtype, check: RangeCheck | None) -> Tensor:
    result = size * sign
    if check:
        limits = torch.iinfo(dtype)
        # As bits, 2^63 is MIN and the largest uint64 is -1.
        below, above = (
            sign.new_ones(()) * ((n + 2**63) % 2**64 - 2**63) for n in (-limits.min, limits.max)
        )
        result = check(result, unsigned_greater(size, torch.where(sign < 0, below, above)))
    return result.to(dtype)


def _as_float(size: Tensor, dtype: torch.dtype) -> Tensor:
    """In at least float32, so that it narrows to `dtype` with one rounding."""
    wide = torch.promote_types(dtype, torch.float32)
    # A quarter is a positive int64 however it is rounded. Its last bit keeps what was dropped.
    is_huge = (size < 0) | (size > INT64_MAX // 2)
    quarter = (size.floor_divide(4) & (INT64_MAX // 2)) | ((size & 3) != 0).to(torch.int64)
    kept = torch.where(is_huge, quarter, size)
    rounded = _cast(kept, wide)
    if dtype != wide:
        rounded = rounded_to_odd(rounded, kept - rounded.to(torch.int64))
    return torch.where(is_huge, rounded * 4.0, rounded)


def _cast(values: Tensor, dtype: torch.dtype) -> Tensor:
    """Asked for float64, torch_npu's `to` gives float32."""
    if is_on_npu(values):
        return values.new_empty(values.shape, dtype=dtype).copy_(values)
    return values.to(dtype)
