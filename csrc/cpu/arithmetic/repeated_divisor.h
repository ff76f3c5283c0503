// Division by one integer as a multiply and shifts: Granlund and Montgomery, "Division by
// Invariant Integers using Multiplication" (1994), section 4. Signs are taken off and put back.
#pragma once

#include "cpu/arithmetic/integer_division.h"

namespace divv3::kernels {
namespace {

// The upper half of each lane's product with `factor`.
template <class U, class V>
DIVV3_INLINE V multiply_high_by(V value, U factor) {
  if constexpr (sizeof(V) == sizeof(U)) {
    return V{U(static_cast<unsigned __int128>(value[0]) * factor >> 64)};
  } else if constexpr (sizeof(U) == 2) {
    return multiply_high(value, splat<U16>(factor));
  } else if constexpr (sizeof(U) == 4) {
    const U64 pairs = (U64)value, wide = splat<U64>(factor);
    return shuffle<Blend>((U32)(multiply_low_halves(pairs, wide) >> 32),
                          (U32)multiply_low_halves(pairs >> 32, wide));
  } else {
    const U64 low = splat<U64>(factor), high = splat<U64>(factor >> 32), upper = value >> 32;
    const U64 middle = multiply_low_halves(upper, low) + (multiply_low_halves(value, low) >> 32);
    const U64 carry = multiply_low_halves(value, high) + (U64)shuffle<Blend>((U32)middle, U32{});
    return multiply_low_halves(upper, high) + (middle >> 32) + (carry >> 32);
  }
}

// For n-bit lanes, with l = ceil(log2(d)) and m = floor(2^(n + l) / d) + 1, the quotient of v is
// m * v >> (n + l): theorem 4.2 of the paper. m has n + 1 bits, so `factor_` is m - 2^n.
template <class U, class V = Vec<U>>
class UnsignedDivisor {
  using Wide = std::conditional_t<sizeof(U) == 8, unsigned __int128, uint64_t>;

 public:
  DIVV3_INLINE explicit UnsignedDivisor(U divisor)
      : log_(divisor == 1 ? 0 : 64 - __builtin_clzll(divisor - 1)),
        factor_((((Wide{1} << log_) - divisor) << 8 * sizeof(U)) / divisor + 1) {}

  DIVV3_INLINE V divide(V value) const {
    const V high = multiply_high_by(value, factor_);
    // The sum is halved first, because it could overflow.
    return log_ == 0 ? value : (high + ((value - high) >> 1)) >> (log_ - 1);
  }

  // A signed value's size is at most half the unsigned range, so the sum cannot overflow.
  DIVV3_INLINE V divide_magnitude(V magnitude) const {
    return (multiply_high_by(magnitude, factor_) + magnitude) >> log_;
  }

  // For 64-bit lanes, where the values and the divisor fit 32 bits. Dropping the lower half of
  // m - 1 gives the m - 1 of n = 32, so one multiplication does the work of four.
  DIVV3_INLINE V divide_small(V value) const {
    const U64 factor = splat<U64>(((factor_ - 1) >> 32) + 1);
    return ((multiply_low_halves(value, factor) >> 32) + value) >> log_;
  }

 private:
  int log_;
  U factor_;
};

// Bytes need no shift or sum. With m = ceil(2^16 / d), m * v / 2^16 exceeds v / d by less than
// v / 2^16, which is below 1 / d as v * d < 2^16. So it does not reach the next integer.
template <>
class UnsignedDivisor<uint8_t> {
 public:
  DIVV3_INLINE explicit UnsignedDivisor(uint8_t divisor)
      : factor_(0xFFFF / divisor + 1),
        nearest_factor_(divisor % 2 ? (0x10000 + divisor / 2) / divisor : factor_),
        has_ties_(divisor % 2 == 0) {}

  DIVV3_INLINE U8 divide(U8 value) const {
    if (factor_ == 0) return value;  // 2^16, for the divisor 1
    const U16 lower = multiply_high_by<uint16_t>((U16)value & 0x00FF, factor_);
    // An upper byte stands for 256 v, so its quotient comes out in the upper byte.
    const U16 upper = multiply_high_by<uint16_t>((U16)value & 0xFF00, factor_);
    return (U8)(lower | (upper & 0xFF00));
  }
  DIVV3_INLINE U8 divide_magnitude(U8 magnitude) const { return divide(magnitude); }

  // The product has 8 more bits of v / d, in units of 1 / 256. An even d keeps other quotients over
  // a unit from a tie, and m adds less than one. An odd d has no tie, and keeps them 128 / d from a
  // half. There m is rounded to nearest, which moves them by less than that.
  DIVV3_INLINE U8 divide_to_nearest(U8 value) const {
    if (factor_ == 0) return value;
    const U16 lower = multiply_high_by<uint16_t>((U16)value << 8, nearest_factor_);
    const U16 upper = multiply_high_by<uint16_t>((U16)value & 0xFF00, nearest_factor_);
    const U8 whole = (U8)(lower >> 8 | (upper & 0xFF00));
    const U8 fraction = (U8)((lower & 0x00FF) | upper << 8);
    return whole - (U8)(fraction > 127 + (~whole & has_ties_));
  }

 private:
  uint16_t factor_, nearest_factor_;
  uint8_t has_ties_;
};

// Divides every lane by one divisor, which must not be zero. `negative` is its sign.
// A vector of one 64-bit lane is computed on the scalar unit.
template <class T, Rounding rounding, bool negative, int bytes = kBytes>
class RepeatedDivider {
  using Lane = std::make_unsigned_t<T>;
  using U = Vec<Lane, bytes>;
  using Values = Vec<T, bytes>;
  static constexpr bool kMultipliesHalves = sizeof(T) == 8 && bytes > 8;

 public:
  DIVV3_INLINE explicit RepeatedDivider(T divisor)
      : divisor_(divisor),
        magnitude_(negative ? Lane{0} - divisor_ : divisor_),
        by_magnitude_(magnitude_) {}

  DIVV3_INLINE QuotientAndRemainder<U> operator()(U dividend) {
    const Values value = (Values)dividend;
    if constexpr (rounding == Rounding::Floor && !negative && sizeof(T) >= 4 && bytes > 8) {
      if ((divisor_ & (divisor_ - 1)) == 0)
        return {(U)(value >> __builtin_ctzll(divisor_)), dividend & (divisor_ - 1)};
    }
    if constexpr (rounding == Rounding::Trunc) {
      const U magnitude = times_sign(dividend, value), whole = divide_magnitude(magnitude);
      return {times_sign(negative ? -whole : whole, value),
              times_sign(left_over(magnitude, whole), value)};
    } else {
      const U quotient = divide(dividend);
      if (rounding == Rounding::Floor && !negative)
        return {quotient, left_over(dividend, quotient)};
      return {quotient, dividend - multiply_low(quotient, splat<U>(divisor_))};
    }
  }

 private:
  // value - floor * |d|. It is below |d|, so the lower halves are enough for a small d.
  DIVV3_INLINE U left_over(U value, U floor) const {
    if constexpr (kMultipliesHalves) {
      if (fits_32_bits())
        return (value - multiply_low_halves(floor, splat<U>(magnitude_))) & 0xFFFFFFFF;
    }
    return value - multiply_low(floor, splat<U>(magnitude_));
  }

  DIVV3_INLINE bool fits_32_bits() const { return magnitude_ <= 0xFFFFFFFF; }

  // Masks are 0 or -1, so `value ^ mask` is ~value where the mask is set, which is -value - 1.
  DIVV3_INLINE U divide(U dividend) {
    const Values value = (Values)dividend;
    if constexpr (std::is_unsigned_v<T> && rounding == Rounding::Ceil) {
      // Above zero, ceil(n / d) is (n - 1) / d + 1.
      const U above = (U)(value != 0);
      return divide_magnitude(dividend + above) - above;
    } else if constexpr (std::is_unsigned_v<T>) {
      return round_magnitude(dividend);
    } else if constexpr (rounding == Rounding::Nearest) {
      const U magnitude = round_magnitude(times_sign(dividend, value));
      return times_sign(negative ? -magnitude : magnitude, value);
    } else {
      static_assert(rounding == Rounding::Floor || rounding == Rounding::Ceil);
      // Below zero, floor(n / d) is ~(~n / d) for a positive d. And ceil(n / d) is -floor(-n / d).
      constexpr bool negates = negative != (rounding == Rounding::Ceil);
      const U below = (U)(negates ? value > 0 : value < 0);
      const U magnitude = divide_magnitude((negates ? -dividend : dividend) ^ below);
      return rounding == Rounding::Ceil ? -(magnitude ^ below) : magnitude ^ below;
    }
  }

  // For Nearest, a remainder above d / 2 goes up. One of d / 2 does if the quotient is odd. The sum
  // is at most d, and less by MIN, so T holds it.
  DIVV3_INLINE U round_magnitude(U magnitude) {
    if constexpr (rounding == Rounding::Nearest && sizeof(T) == 1) {
      return by_magnitude_.divide_to_nearest(magnitude);
    } else if constexpr (rounding == Rounding::Nearest) {
      const T half = magnitude_ / 2;
      // An odd d has no ties. A signed value leaves room for the sum.
      if (std::is_signed_v<T> && magnitude_ % 2)
        return divide_magnitude</*is_signed=*/false>(magnitude + Lane(half));
      const U quotient = divide_magnitude(magnitude), remainder = left_over(magnitude, quotient);
      return quotient - (U)((Values)(remainder + (quotient & Lane(~magnitude_ & 1))) > half);
    } else {
      static_assert(rounding == Rounding::Floor);
      return divide_magnitude(magnitude);
    }
  }

  template <bool is_signed = std::is_signed_v<T>>
  DIVV3_INLINE U divide_magnitude(U magnitude) {
    // Small 64-bit values are mostly indices, which are signed.
    if constexpr (kMultipliesHalves && std::is_signed_v<T>) {
      const auto is_small = [&]() DIVV3_INLINE_LAMBDA {
        return fits_32_bits() && !any((I64)(magnitude >> 32) > 0);
      };
      if (shortcut_.applies(is_small)) return by_magnitude_.divide_small(magnitude);
    }
    return is_signed ? by_magnitude_.divide_magnitude(magnitude) : by_magnitude_.divide(magnitude);
  }

  Lane divisor_, magnitude_;
  UnsignedDivisor<Lane, U> by_magnitude_;
  Shortcut shortcut_;
};

}  // namespace
}  // namespace divv3::kernels
