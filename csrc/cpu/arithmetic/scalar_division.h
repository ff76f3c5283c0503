// Integer division on the scalar unit: for Inductor's scalar loops, and for 64 bits on Arm, where
// it beats NEON's two lanes. Signs are handled by masks: GCC turns conditions into branches, which
// would mispredict.
#pragma once

#include "cpu/arithmetic/elements.h"

namespace divv3::kernels {
namespace {

// C's quotient, but defined for all: MIN / -1 wraps, and a zero divisor gives 0.
template <class T>
DIVV3_INLINE T truncated_quotient(T a, T b) {
#ifndef __aarch64__
  if (std::is_signed_v<T> && b == T(-1)) return -std::make_unsigned_t<T>(a);
  return b == 0 ? 0 : a / b;
#else
  T result;
  if constexpr (std::is_same_v<T, int64_t>) {
    asm("sdiv %x0, %x1, %x2" : "=r"(result) : "r"(a), "r"(b));
  } else if constexpr (std::is_same_v<T, uint64_t>) {
    asm("udiv %x0, %x1, %x2" : "=r"(result) : "r"(a), "r"(b));
  } else if constexpr (std::is_same_v<T, int32_t>) {
    asm("sdiv %w0, %w1, %w2" : "=r"(result) : "r"(a), "r"(b));
  } else {
    static_assert(std::is_same_v<T, uint32_t>);
    asm("udiv %w0, %w1, %w2" : "=r"(result) : "r"(a), "r"(b));
  }
  return result;
#endif
}

// All ones if `value` is negative as a T.
template <class T, class U>
DIVV3_INLINE U sign_mask(U value) {
  return std::is_signed_v<T> ? T(value) >> (8 * sizeof(T) - 1) : 0;
}

// Once `chosen` must be computed anyway, GCC has no reason to branch around it.
template <class U>
DIVV3_INLINE U choose(bool condition, U chosen, U otherwise) {
  asm volatile("" : : "r"(chosen));
  return condition ? chosen : otherwise;
}

// For 32 or 64 bits. A zero divisor gives some value.
template <class T, Rounding rounding, Yield yield = Yield::Quotient, class U>
DIVV3_INLINE QuotientAndRemainder<U> divide_scalars(U dividend, U divisor) {
  const U opposed = sign_mask<T>(dividend ^ divisor);
  U quotient;
  if constexpr (rounding == Rounding::Trunc) {
    quotient = truncated_quotient<T>(dividend, divisor);
  } else if constexpr (rounding == Rounding::Nearest) {  // as in finish_estimate
    const auto magnitude = [](U value) DIVV3_INLINE_LAMBDA {
      return (value ^ sign_mask<T>(value)) - sign_mask<T>(value);
    };
    quotient = truncated_quotient<T>(dividend, divisor);
    const U remainder = magnitude(dividend - quotient * divisor);
    const bool is_past_half = remainder + (quotient & 1) > magnitude(divisor) - remainder;
    quotient = std::is_signed_v<T> ? choose<U>(is_past_half, quotient + (opposed | 1), quotient)
                                   : quotient + is_past_half;
  } else if constexpr (rounding == Rounding::Floor && yield != Yield::Quotient) {
    quotient = truncated_quotient<T>(dividend, divisor);
    const U remainder = dividend - quotient * divisor, down = choose<U>(remainder != 0, opposed, 0);
    return {quotient + down, remainder + (divisor & down)};
  } else {
    // Where the rounding leads away from zero, it is one past the trunc of a dividend that is one
    // nearer to zero. That needs no remainder, whose multiplication would share the divider's pipe.
    static_assert(rounding == Rounding::Floor || rounding == Rounding::Ceil);
    const U away = -U(dividend != 0) & (rounding == Rounding::Floor ? opposed : ~opposed);
    quotient = truncated_quotient<T>(dividend - (away & (sign_mask<T>(dividend) | 1)), divisor);
    quotient += rounding == Rounding::Floor ? away : -away;
  }
  return {quotient, dividend - quotient * divisor};
}

}  // namespace
}  // namespace divv3::kernels
