# mypy: allow-untyped-decorators
"""Exact integer division from float32 estimates and wrapping int32 arithmetic.

A 910B's vector unit has those. It has no integer divider and no int64 arithmetic, and it compares
int32 in float32. So nothing here divides or compares integers. Each division gives the quotient for
a ROUNDING of "floor", "ceil", "trunc" or "round", and the remainder, x - quotient * y.

Note [Why the estimates suffice]
A remainder r is always exact, so an estimate need only make the next smaller. Let t = r / y, and
u = 2^-23. The estimate of t is float(r) * (c / float(y)), where c = 1 - 16u. The conversions and
the product err by less than 6u of t together, whichever way they round. So THE DIVIDER MAY BE 8 ULP
OFF, and still the estimate has t's sign and falls short of it: by more than 2u of t, and by less
than 32u = 2^-18 of t. Falling short, it always fits the integer type, and no r outgrows x.

  int32    |t| <= 2^31. Taking away the truncated estimate leaves |t| < 1 + 2^13. Taking away the
           integer nearest to the next leaves |t| < 1/2 + 2^-5 + 2^-9, with the rounding of + 1/2.
  16 bits  |t| <= 2^15, so the second round alone leaves |t| < 1/2 + 2^-3 + 2^-7.
  int64    Four rounds each take away the nearest multiple of 2^48, 2^32, 2^16 and 1. If a round
           leaves less than 0.7 of its unit, the next leaves less than 1/2 + 0.7 * 2^-2 + 2^-6.

In the end |t| < 0.7. The sign of its estimate is exact, and says whether one more step is due.
"""

import triton
import triton.language as tl

from torch_divv3._triton.wrapping import less_multiple, minus, plus


@triton.jit
def _short_reciprocal(y: tl.tensor) -> tl.tensor:
    # The addend changes no divisor but 0, which masked lanes hold. So nothing is divided by zero.
    return (1.0 - 2.0**-19) / (y.to(tl.float32) + 2.0**-30)


@triton.jit
def _nearest_int32(estimate: tl.tensor) -> tl.tensor:
    return tl.floor(estimate + 0.5).to(tl.int32)


@triton.jit
def _last_step(fraction: tl.tensor, estimate: tl.tensor, ROUNDING: tl.constexpr) -> tl.tensor:
    """-1, 0 or 1, for a quotient of about `estimate` that still lacks `fraction`.

    For "round" it is the step to the other neighbour, which `_is_nearer` may yet turn down.
    """
    if ROUNDING == "floor":
        step = tl.floor(fraction)
    elif ROUNDING == "ceil":
        step = tl.ceil(fraction)
    elif ROUNDING == "trunc":
        step = tl.where(estimate < 0, tl.ceil(fraction), tl.floor(fraction))
    else:
        tl.static_assert(ROUNDING == "round")
        step = tl.ceil(fraction) + tl.floor(fraction)
    return step.to(tl.int32)


@triton.jit
def _is_nearer(remainder: tl.tensor, both_remainders: tl.tensor, quotient: tl.tensor) -> tl.tensor:
    """Whether the other neighbour is nearer than `quotient`, or as near and even.

    Their remainders differ in sign, so their sum cannot overflow, and has the sign of the larger.
    The product is 0 in a tie, and otherwise at least 1 in magnitude.
    """
    return remainder * both_remainders + (quotient & 1).to(tl.float32) > 0


@triton.jit
def divide_in_int32(
    x: tl.tensor, y: tl.tensor, ROUNDING: tl.constexpr, BITS: tl.constexpr
) -> tuple[tl.tensor, tl.tensor]:
    """Both are int32, and `x` was widened from BITS bits."""
    reciprocal = _short_reciprocal(y)
    estimate = x.to(tl.float32) * reciprocal
    if BITS <= 16:
        quotient = _nearest_int32(estimate)
        remainder = less_multiple(x, quotient, y)
    else:
        first = estimate.to(tl.int32)
        remainder = less_multiple(x, first, y)
        second = _nearest_int32(remainder.to(tl.float32) * reciprocal)
        quotient, remainder = plus(first, second), less_multiple(remainder, second, y)
    step = _last_step(remainder.to(tl.float32) * reciprocal, estimate, ROUNDING)
    if ROUNDING == "round":
        both_remainders = plus(less_multiple(remainder, step, y), remainder).to(tl.float32)
        step = tl.where(_is_nearer(remainder.to(tl.float32), both_remainders, quotient), step, 0)
    return plus(quotient, step), less_multiple(remainder, step, y)


@triton.jit
def _split_in_halves(wide: tl.tensor) -> tuple[tl.tensor, tl.tensor]:
    """Both are signed: wide = high * 2^32 + low, modulo 2^64.

    A 910B shifts int64 in a scalar loop. But it masks it, and float32 holds 16 bits exactly.
    """
    top = ((wide & -0x1_0000_0000_0000).to(tl.float32) * 2.0**-32).to(tl.int32)
    middle = ((wide & 0xFFFF_0000_0000).to(tl.float32) * 2.0**-32).to(tl.int32)
    low = wide.to(tl.int32)
    return minus(plus(top, middle), low >> 31), low


@triton.jit
def _join_halves(high: tl.tensor, low: tl.tensor) -> tl.tensor:
    """Here `low` counts as unsigned. Huawei's compiler would ignore a cast to uint32."""
    wide = low.to(tl.int64) & 0xFFFF_FFFF
    wide |= ((high & 0xFFFF).to(tl.float32) * 2.0**32).to(tl.int64)
    return wide | ((high >> 16).to(tl.float32) * 2.0**48).to(tl.int64)


@triton.jit
def _halves_as_float(high: tl.tensor, low: tl.tensor) -> tl.tensor:
    """Just below 2^63 the high half has wrapped, so a negative low half lends it 1 on the way."""
    sign = low >> 31
    return (plus(high, sign).to(tl.float32) - sign.to(tl.float32)) * 2.0**32 + low.to(tl.float32)


@triton.jit
def _halves_less_multiple(
    high: tl.tensor, low: tl.tensor, digit: tl.tensor, y_high: tl.tensor, y_low: tl.tensor
) -> tuple[tl.tensor, tl.tensor]:
    """(high, low) - digit * (y_high, y_low), modulo 2^64, for |digit| < 2^16.

    What the low half loses as it wraps is a multiple of 2^32 below 2^48, so float32 finds it.
    """
    wrapped = less_multiple(low, digit, y_low)
    lost = low.to(tl.float32) - digit.to(tl.float32) * y_low.to(tl.float32) - wrapped.to(tl.float32)
    return plus(less_multiple(high, digit, y_high), _nearest_int32(lost * 2.0**-32)), wrapped


@triton.jit
def divide_in_halves(
    x: tl.tensor, y: tl.tensor, ROUNDING: tl.constexpr
) -> tuple[tl.tensor, tl.tensor]:
    """Long division of int64, with four signed digits of 16 bits."""
    reciprocal = _short_reciprocal(y)
    estimate = x.to(tl.float32) * reciprocal
    high, low = _split_in_halves(x)
    y_high, y_low = _split_in_halves(y)

    # Modulo 2^64, the first two multiples of y have no low half.
    first = _nearest_int32(estimate * 2.0**-48) << 16
    high = less_multiple(high, first, y_low)
    second = _nearest_int32(_halves_as_float(high, low) * (reciprocal * 2.0**-32))
    high = less_multiple(high, second, y_low)
    upper = plus(first, second)
    third = _nearest_int32(_halves_as_float(high, low) * (reciprocal * 2.0**-16))
    shifted_high = minus(plus(y_high << 16, y_low >> 16), y_low << 16 >> 31)
    high, low = _halves_less_multiple(high, low, third, shifted_high, y_low << 16)
    fourth = _nearest_int32(_halves_as_float(high, low) * reciprocal)
    high, low = _halves_less_multiple(high, low, fourth, y_high, y_low)

    remainder = _halves_as_float(high, low)
    step = _last_step(remainder * reciprocal, estimate, ROUNDING)
    if ROUNDING == "round":
        twice_high = minus(plus(high << 1, low >> 31), low << 1 >> 31)
        sum_high, sum_low = _halves_less_multiple(twice_high, low << 1, step, y_high, y_low)
        step = tl.where(_is_nearer(remainder, _halves_as_float(sum_high, sum_low), fourth), step, 0)
    high, low = _halves_less_multiple(high, low, step, y_high, y_low)
    fourth = plus(fourth, step)
    upper = plus(upper, plus(third, fourth >> 16) >> 16)
    quotient = _join_halves(upper, plus(third << 16, fourth))
    return quotient, _join_halves(plus(high, low >> 31), low)
