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
DIVV3_INLINE Division<U> divide_scalars(U dividend, U divisor) {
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

// RepeatedDivider for one 64-bit scalar, with the multiplier m of UnsignedDivisor.
template <class T, Rounding rounding, bool negative>
class RepeatedScalarDivider {
  using U = uint64_t;
  using Wide = unsigned __int128;

 public:
  DIVV3_INLINE explicit RepeatedScalarDivider(T divisor)
      : divisor_(divisor),
        magnitude_(negative ? -divisor_ : divisor_),
        log_(magnitude_ == 1 ? 0 : 64 - __builtin_clzll(magnitude_ - 1)),
        factor_((((Wide{1} << log_) - magnitude_) << 64) / magnitude_ + 1) {}

  DIVV3_INLINE Division<U> operator()(U dividend) const {
    const U quotient = divide(dividend);
    return {quotient, dividend - quotient * divisor_};
  }

 private:
  DIVV3_INLINE U divide(U dividend) const {
    const U below = sign_mask<T>(dividend);
    if constexpr (rounding == Rounding::Nearest) {
      const U floor = divide_magnitude(dividend ^ below) ^ below,
              remainder = dividend - floor * magnitude_;
      const U nearest = floor + (remainder + (floor & (~magnitude_ & 1)) >
                                 magnitude_ / 2);  // as in round_magnitude
      return negative ? -nearest : nearest;
    } else if constexpr (rounding == Rounding::Trunc) {
      // Section 5 of the paper: a signed product with the m of n = 63, less 2^64.
      const int64_t factor = log_ == 0 ? 1 : ((factor_ - 1) >> 1) + (U{1} << 63) + 1;
      const U high = U(__int128{T(dividend)} * factor >> 64) + dividend;
      const U floored = T(high) >> (log_ - (log_ > 0));
      return negative ? below - floored : floored - below;
    } else if constexpr (rounding == (negative ? Rounding::Ceil : Rounding::Floor)) {
      const U floor = divide_magnitude(dividend ^ below) ^ below;
      return negative ? -floor : floor;
    } else if constexpr (std::is_unsigned_v<T>) {
      static_assert(rounding == Rounding::Ceil);
      return choose<U>(dividend != 0, divide_magnitude(dividend - 1), -1) + 1;
    } else {
      // ceil(n / d) is floor((n - 1) / d) + 1. For MIN, only n itself shows that n - 1 is negative.
      static_assert(rounding == Rounding::Floor || rounding == Rounding::Ceil);
      const U less = dividend - 1, less_below = sign_mask<T>(less | dividend);
      const U floor = divide_magnitude(less ^ less_below) ^ less_below;
      return negative ? ~floor : floor + 1;
    }
  }

  DIVV3_INLINE U divide_magnitude(U magnitude) const {
    const U high = Wide{magnitude} * factor_ >> 64;
    if constexpr (std::is_signed_v<T>) return (high + magnitude) >> log_;
    return (high + ((magnitude - high) >> (log_ > 0))) >> (log_ - (log_ > 0));
  }

  U divisor_, magnitude_;
  int log_;
  U factor_;
};

// `divide(lane)` gives the Division of one lane.
template <class Divide>
DIVV3_INLINE Division<U64> divide_both_lanes(Divide divide) {
  const Division<uint64_t> low = divide(0), high = divide(1);
  return {U64{low.quotient, high.quotient}, U64{low.remainder, high.remainder}};
}

}  // namespace
}  // namespace divv3::kernels
