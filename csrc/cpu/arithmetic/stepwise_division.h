// PyTorch's own trunc and floor of floats, which round every step. accelerate() needs their bits.
// Below, x is the dividend, y the divisor, and T a 16-bit float with p bits of precision.
#pragma once

#include "cpu/arithmetic/float_division.h"

namespace divv3::kernels {
namespace {

template <class V>
__attribute__((noinline, const)) V pytorch_floor_of_any(V dividend, V divisor, V quotient) {
  const V remainder = fmod_by_steps(dividend, divisor);
  V whole = (dividend - remainder) / divisor;
  whole = opposes(remainder, divisor) ? whole - 1 : whole;
  V result = floor(whole);
  result = whole - result > splat<V>(0.5) ? result + 1 : result;
  result = whole == 0 ? (V)sign_bits(quotient) : result;
  const auto is_finite = abs(quotient) < splat<V>(__builtin_inf());
  return nan_if_infinite(is_finite ? result : quotient, dividend, divisor);
}

// For float32 and float64. With three bits to spare, PyTorch's steps give the exact floor.
template <class V>
DIVV3_INLINE V pytorch_floor(V dividend, V divisor, V quotient) {
  return is_ordinary(divisor, quotient, kLargestWhole<V> / 8)
             ? ordinary_divmod(dividend, divisor, quotient).quotient
             : pytorch_floor_of_any(dividend, divisor, quotient);
}

template <class T>
DIVV3_INLINE Pair<F32> rounded_to(F32 low, F32 high) {
  return T::widen(T::narrow(low, high));
}

template <class T>
DIVV3_INLINE U16 stepwise_trunc(U16 dividend, U16 divisor) {
  const Pair<F32> x = T::widen(dividend), y = T::widen(divisor);
  const Pair<F32> quotient = rounded_to<T>(x.low / y.low, x.high / y.high);
  return T::narrow(trunc(quotient.low), trunc(quotient.high));
}

// The steps after (x - r) / y, where r is C's fmod. The last takes the nearest integer, with
// ties going down. A zero gets the quotient's sign, which any other result has already.
template <class T>
DIVV3_INLINE Pair<F32> finish_floor(Pair<F32> truncated, Pair<F32> remainder, Pair<F32> y,
                                    Pair<F32> quotient) {
  const auto borrow = [&](F32 whole, F32 remainder, F32 divisor) DIVV3_INLINE_LAMBDA {
    return along(remainder, divisor) < 0 ? whole - 1 : whole;
  };
  const Pair<F32> floored = rounded_to<T>(borrow(truncated.low, remainder.low, y.low),
                                          borrow(truncated.high, remainder.high, y.high));
  return {with_sign(abs(ceil(floored.low - 0.5f)), quotient.low),
          with_sign(abs(ceil(floored.high - 0.5f)), quotient.high)};
}

template <class T>
__attribute__((noinline, const)) U16 stepwise_floor_of_any(U16 dividend, U16 divisor) {
  const Pair<F32> x = T::widen(dividend), y = T::widen(divisor);
  const Pair<F32> quotient{x.low / y.low, x.high / y.high};
  const Pair<F32> remainder{fmod(x.low, y.low, quotient.low), fmod(x.high, y.high, quotient.high)};
  const Pair<F32> multiple = rounded_to<T>(x.low - remainder.low, x.high - remainder.high);
  const Pair<F32> result = finish_floor<T>(
      rounded_to<T>(multiple.low / y.low, multiple.high / y.high), remainder, y, quotient);
  return T::narrow(y.low == 0 ? quotient.low : result.low,
                   y.high == 0 ? quotient.high : result.high);
}

// The same with one division, for finite operands and a quotient below 2^(20 - p) in magnitude.
// 1. A quotient that is no integer lies 2^-p or more below the next one in magnitude. The estimate
//    is too large, but by less than 2^-20 of itself. So its trunc t is right, and t * y is exact.
// 2. If rounding adds e to t * y, the next quotient is t + e / y. One of two numbers of p bits is
//    further from a tie than float32's rounding reaches, and e / y is too small for its error to
//    count.
template <class T>
DIVV3_INLINE U16 stepwise_floor(U16 dividend, U16 divisor) {
  const Pair<F32> x = T::widen(dividend), y = T::widen(divisor);
  constexpr float kAboveOne = 1 + 0x1p-21f;
  const Pair<F32> inverse{kAboveOne / y.low, kAboveOne / y.high};
  const Pair<F32> estimate{x.low * inverse.low, x.high * inverse.high};
  // Zero times an infinite divisor is NaN.
  const F32 magnitude =
      abs(fma(y.low, F32{}, estimate.low)) + abs(fma(y.high, F32{}, estimate.high));
  if (__builtin_expect(!all_less(magnitude, splat<F32>(1 << (20 - T::kPrecision))), 0))
    return stepwise_floor_of_any<T>(dividend, divisor);
  const Pair<F32> whole{trunc(estimate.low), trunc(estimate.high)};
  const Pair<F32> exact{whole.low * y.low, whole.high * y.high};
  const Pair<F32> multiple = rounded_to<T>(exact.low, exact.high);
  const Pair<F32> truncated =
      rounded_to<T>(fma(multiple.low - exact.low, inverse.low, whole.low),
                    fma(multiple.high - exact.high, inverse.high, whole.high));
  const Pair<F32> result =
      finish_floor<T>(truncated, {x.low - exact.low, x.high - exact.high}, y, estimate);
  return T::narrow(result.low, result.high);
}

template <class T, Rounding rounding>
DIVV3_INLINE U16 stepwise_quotient(U16 dividend, U16 divisor) {
  static_assert(rounding == Rounding::Trunc || rounding == Rounding::ExactFloor);
  return rounding == Rounding::Trunc ? stepwise_trunc<T>(dividend, divisor)
                                     : stepwise_floor<T>(dividend, divisor);
}

}  // namespace
}  // namespace divv3::kernels
