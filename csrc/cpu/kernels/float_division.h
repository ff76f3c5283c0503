#pragma once

#include "cpu/kernels/elements.h"

namespace divv3::kernels {
namespace {

// C's fmod, for lanes whose quotient is finite. Each step is exact: the remainder of a rounded or
// truncated quotient is representable, and fma does not round on the way to it.
template <class V>
DIVV3_INLINE V exact_remainder(V dividend, V divisor, BitsOf<V> wanted) {
  V rest = dividend;
  for (BitsOf<V> large; any(large = wanted & (abs(rest) >= abs(divisor)));) {
    rest = large ? fma(-trunc(rest / divisor), divisor, rest) : rest;
  }
  // A quotient that was rounded up leaves the wrong sign.
  const auto overshot = (rest != 0) & ((rest < 0) != (dividend < 0));
  return overshot ? rest + with_sign(abs(divisor), dividend) : rest;
}

// PyTorch's steps, roundings included: for a large quotient they do not give the exact floor.
template <class V>
__attribute__((noinline)) V python_floor_by_remainder(V dividend, V divisor) {
  const V infinity = splat<V>(__builtin_inf());
  const V quotient = dividend / divisor;
  const auto finite = abs(quotient) < infinity;
  const V rest = exact_remainder(dividend, divisor, finite);
  V whole = (dividend - rest) / divisor;
  whole = (rest != 0) & ((rest < 0) != (divisor < 0)) ? whole - 1 : whole;
  V result = floor(whole);
  result = whole - result > splat<V>(0.5) ? result + 1 : result;
  result = whole == 0 ? (V)sign_bits(quotient) : result;
  // An infinite dividend has no remainder, unless the divisor is zero.
  const V special =
      (abs(dividend) == infinity) & (divisor != 0) ? splat<V>(__builtin_nan("")) : quotient;
  return finite ? result : special;
}

// The floor of the exact quotient. The rounded quotient's floor is at most one too high, and then
// the remainder, whose sign fma gets right, differs in sign from the divisor.
template <class V>
DIVV3_INLINE V python_floor(V dividend, V divisor, V quotient) {
  const V exact_below = splat<V>(sizeof(LaneOf<V>) == 4 ? 0x1p21 : 0x1p50);
  // Zero times an infinite divisor is NaN.
  if (__builtin_expect(!all_less(abs(fma(divisor, V{}, quotient)), exact_below), 0)) {
    return python_floor_by_remainder(dividend, divisor);
  }
  const V guess = floor(quotient);
  const V rest_along_divisor = (V)((BitsOf<V>)fma(-guess, divisor, dividend) ^ sign_bits(divisor));
  return rest_along_divisor < 0 ? guess - 1 : guess;
}

template <Arithmetic arithmetic, class V>
DIVV3_INLINE V round_quotient(V dividend, V divisor, V quotient) {
  if constexpr (arithmetic == Arithmetic::Real) return quotient;
  if constexpr (arithmetic == Arithmetic::Trunc) return trunc(quotient);
  if constexpr (arithmetic == Arithmetic::Floor) return floor(quotient);
  if constexpr (arithmetic == Arithmetic::PythonFloor)
    return python_floor(dividend, divisor, quotient);
}

template <class T, Arithmetic arithmetic>
DIVV3_INLINE U16 divide_16_bit_floats(U16 dividend, Pair<F32> divisor) {
  const Pair<F32> wide = T::widen(dividend);
  const F32 low = wide.low / divisor.low, high = wide.high / divisor.high;
  return T::narrow(round_quotient<arithmetic>(wide.low, divisor.low, low),
                   round_quotient<arithmetic>(wide.high, divisor.high, high));
}

}  // namespace
}  // namespace divv3::kernels
