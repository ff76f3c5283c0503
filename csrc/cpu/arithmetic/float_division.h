// Rounded quotients and exact remainders of float32 and float64. Below, x is the dividend and y
// the divisor. Subnormals must not be flushed, and the unit must round to nearest.
#pragma once

#include "cpu/arithmetic/elements.h"

namespace divv3::kernels {
namespace {

// C's fmod, exactly. It is NaN for an infinite x or a zero y.
// 1. Let q be the trunc of the rounded x / y. Then x - q * y is a float: it is the remainder of a
//    correctly rounded division (Boldo and Daumas, 2003), or a multiple of y's last place that is
//    no larger than y. So fma, which rounds only its result, gives it exactly.
// 2. It differs from x by a multiple of y, and is smaller than y, or than x by a float's precision.
// 3. Where x / y is huge and may overflow, y times a power of two takes its place. Step 2 holds.
template <class V>
DIVV3_INLINE V fmod_by_steps(V dividend, V divisor) {
  const V infinity = splat<V>(__builtin_inf()), magnitude = abs(divisor);
  const V scale = splat<V>(sizeof(LaneOf<V>) == 4 ? 0x1p100 : 0x1p1000);
  const auto defined = (abs(dividend) < infinity) & (magnitude > 0);
  V remainder = abs(dividend);
  for (BitsOf<V> large; any(large = defined & (abs(remainder) >= magnitude));) {
    V step = magnitude, quotient = remainder / step;
    for (BitsOf<V> huge; __builtin_expect(any(huge = large & (abs(quotient) > scale)), 0);) {
      step = huge ? step * scale : step;
      quotient = remainder / step;
    }
    remainder = large ? fma(-trunc(quotient), step, remainder) : remainder;
  }
  remainder =
      remainder < 0 ? remainder + magnitude : remainder;  // after a quotient that was rounded up
  return defined ? with_sign(abs(remainder), dividend) : splat<V>(__builtin_nan(""));
}

template <class V>
__attribute__((noinline, const)) V exact_fmod(V dividend, V divisor) {
  return fmod_by_steps(dividend, divisor);
}

template <class V>
DIVV3_INLINE BitsOf<V> opposes(V remainder, V divisor) {
  return (remainder != 0) & ((remainder < 0) != (divisor < 0));
}

// Up to here, a float holds every integer.
template <class V>
constexpr LaneOf<V> kLargestWhole = sizeof(LaneOf<V>) == 4 ? 0x1p24 : 0x1p53;

// Whether all operands are finite, with quotients below `limit` in magnitude.
template <class V>
DIVV3_INLINE bool is_ordinary(V divisor, V quotient, LaneOf<V> limit = kLargestWhole<V>) {
  // Zero times an infinite divisor is NaN.
  return __builtin_expect(all_less(abs(fma(divisor, V{}, quotient)), splat<V>(limit)), 1);
}

// As in Python, an infinite dividend has no floor, unless the divisor is zero.
template <class V>
DIVV3_INLINE V nan_if_infinite(V floored, V dividend, V divisor) {
  const auto has_none = (abs(dividend) == splat<V>(__builtin_inf())) & (divisor != 0);
  return has_none ? splat<V>(__builtin_nan("")) : floored;
}

// Positive if `value` has the sign of `direction`.
template <class V>
DIVV3_INLINE V along(V value, V direction) {
  return (V)((BitsOf<V>)value ^ sign_bits(direction));
}

// From a value rounded to nearest to the same rounded to odd. `error` has the sign of what it
// lacks.
template <class V>
DIVV3_INLINE V rounded_to_odd(V rounded, V error) {
  const BitsOf<V> is_too_large = along(error, rounded) < 0,
                  is_too_small = along(error, rounded) > 0;
  return (V)(((BitsOf<V>)rounded + is_too_large) | ((is_too_large | is_too_small) & 1));
}

// The floor, rounded once, for a rounded quotient q beyond kLargestWhole. `lack` is x - q * y for a
// positive y, and is exact by step 1 of fmod_by_steps.
// 1. The floor is q if 0 <= lack < y, and otherwise lies on the side of q that `lack` does.
// 2. No tie lies between the floor and x / y, since ties are integers here. So the floor rounds to
//    q, unless it is itself the tie below q. Subtracting h, half a last place, then breaks the tie.
// 3. That is so if lack + h * y < y. This sum is then the remainder, which is a float.
template <Steps steps, class V>
DIVV3_INLINE V large_floor(V quotient, V lack, V divisor) {
  if constexpr (steps == Steps::ToOdd) {
    return rounded_to_odd(quotient, masked(lack, (lack < 0) | (lack >= divisor)));
  } else {
    const V power = masked(quotient, (BitsOf<V>)splat<V>(__builtin_inf()));
    const V half = power * (1 / kLargestWhole<V>);
    return fma(half, divisor, lack) < divisor ? quotient - half : quotient;
  }
}

// Steps 1 and 2 of ordinary_divmod, for any operands.
template <Steps steps, class V>
__attribute__((noinline, const)) V floor_of_any(V dividend, V divisor, V quotient) {
  const V guess = floor(quotient);
  const V excess = guess == 0 ? -dividend : fma(guess, divisor, -dividend);  // y may be infinite
  const V small = along(excess, divisor) > 0 ? guess - 1 : guess;
  const V large = large_floor<steps>(guess, -along(excess, divisor), abs(divisor));
  return nan_if_infinite(abs(guess) > kLargestWhole<V> ? large : small, dividend, divisor);
}

// The floor of the exact quotient, and Python's %.
// 1. Rounding never carries a quotient past an integer, but it can carry it up to one. So the floor
//    of the rounded quotient is right, or one too high.
// 2. It is too high exactly if floor * y - x has y's sign, and fma gets that sign right.
// 3. Python's % is x - floor * y, rounded once. fma gives that if the floor is right. If it is too
//    high, fma is exact by step 1 of fmod_by_steps, and adding y is the one rounding.
// 4. An excess of zero is +0, so subtracting it from a zero with x's sign keeps that sign.
template <class V>
DIVV3_INLINE QuotientAndRemainder<V> ordinary_divmod(V dividend, V divisor, V quotient) {
  const V guess = floor(quotient), excess = fma(guess, divisor, -dividend);
  const BitsOf<V> too_high = along(excess, divisor) > 0;
  return {guess - masked(splat<V>(1), too_high),
          (too_high ? divisor : (V)sign_bits(dividend)) - excess};
}

template <Steps steps, class V>
DIVV3_INLINE QuotientAndRemainder<V> exact_divmod(V dividend, V divisor, V quotient) {
  if (is_ordinary(divisor, quotient)) return ordinary_divmod(dividend, divisor, quotient);
  const V remainder = exact_fmod(dividend, divisor);
  return {floor_of_any<steps>(dividend, divisor, quotient),
          opposes(remainder, divisor) ? remainder + divisor : remainder};
}

// Python's % is inexact only where it is x + y, and x is the smaller. There Dekker's Fast2Sum gives
// its error.
template <class V>
DIVV3_INLINE V remainder_to_odd(V remainder, V dividend, V divisor) {
  const BitsOf<V> is_sum = (abs(dividend) < abs(divisor)) & (along(dividend, divisor) < 0);
  return rounded_to_odd(remainder, masked(dividend - (remainder - divisor), is_sum));
}

// The exact floor and Python's % by one positive y, without dividing.
// 1. While |x / y| is below kLargestQuotient, x * (1 / y) + 1/4 is computed to within 1/8. So its
//    floor is right, or it is one too high and x lies less than y / 2 below floor * y.
// 2. In that case floor * y - x is a float: it is -x if the floor is 0. Otherwise |x| > y / 2, so
//    it is a multiple of half y's last place that is smaller than y / 2.
// 3. Steps 2 to 4 of ordinary_divmod follow. A zero floor has x's sign, as any other has already.
template <class V>
class RepeatedFloatDivider {
  static constexpr LaneOf<V> kLargestQuotient = sizeof(LaneOf<V>) == 4 ? 0x1p20 : 0x1p49;

 public:
  // Within these bounds the reciprocal and the limit are normal numbers.
  DIVV3_INLINE explicit RepeatedFloatDivider(LaneOf<V> divisor)
      : divisor_(splat<V>(divisor)),
        reciprocal_(splat<V>(1 / divisor)),
        limit_(splat<V>(divisor > 0x1p-60f && divisor < 0x1p60f ? divisor * kLargestQuotient : 0)) {
  }

  // Whether operator() is right for these.
  DIVV3_INLINE bool serves(V dividend) const {
    return __builtin_expect(all_less(abs(dividend), limit_), 1);
  }

  DIVV3_INLINE QuotientAndRemainder<V> operator()(V dividend) const {
    const V guess = floor(fma(dividend, reciprocal_, splat<V>(0.25)));
    const V excess = fma(guess, divisor_, -dividend);
    return {with_sign(guess - masked(splat<V>(1), excess > 0), dividend),
            (excess > 0 ? divisor_ : (V)sign_bits(dividend)) - excess};
  }

 private:
  V divisor_, reciprocal_, limit_;
};

// The mirror image of steps 1 and 2 of ordinary_divmod.
template <Steps steps, class V>
DIVV3_INLINE V exact_ceil(V dividend, V divisor, V quotient) {
  if (!is_ordinary(divisor, quotient)) return -floor_of_any<steps>(-dividend, divisor, -quotient);
  const V guess = ceil(quotient);
  return guess - masked(splat<V>(-1), along(fma(guess, divisor, -dividend), divisor) < 0);
}

// Step 1 of fmod_by_steps is all that an ordinary quotient needs.
template <class V>
DIVV3_INLINE V fmod(V dividend, V divisor, V quotient) {
  if (!is_ordinary(divisor, quotient)) return exact_fmod(dividend, divisor);
  const V step = abs(divisor), magnitude = fma(-trunc(abs(quotient)), step, abs(dividend));
  return with_sign(magnitude < 0 ? magnitude + step : magnitude, dividend);
}

// The remainder is only given for Trunc and ExactFloor.
template <Rounding rounding, Steps steps, class V>
DIVV3_INLINE QuotientAndRemainder<V> round_quotient(V dividend, V divisor, V quotient) {
  if constexpr (rounding == Rounding::None) {
    return {quotient, V{}};
  } else if constexpr (rounding == Rounding::Trunc) {
    return {trunc(quotient), fmod(dividend, divisor, quotient)};
  } else if constexpr (rounding == Rounding::Floor) {
    return {floor(quotient), V{}};
  } else if constexpr (rounding == Rounding::ExactFloor) {
    return exact_divmod<steps>(dividend, divisor, quotient);
  } else if constexpr (rounding == Rounding::Ceil) {
    return {exact_ceil<steps>(dividend, divisor, quotient), V{}};
  } else {
    static_assert(rounding == Rounding::Nearest);
    return {nearest(quotient), V{}};
  }
}

}  // namespace
}  // namespace divv3::kernels
