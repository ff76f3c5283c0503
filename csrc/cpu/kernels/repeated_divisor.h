// Division by one integer as a multiply and shifts: Granlund and Montgomery, "Division by
// Invariant Integers using Multiplication" (1994), section 4. Signs are taken off and put back.
#pragma once

#include "cpu/kernels/elements.h"

namespace divv3::kernels {
namespace {

// The upper half of each lane's product with `factor`.
template <class U>
DIVV3_INLINE Vec<U> multiply_high_by(Vec<U> value, U factor) {
  if constexpr (sizeof(U) == 2) {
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

template <class U>
class UnsignedDivisor {
  using Wide = std::conditional_t<sizeof(U) == 8, unsigned __int128, uint64_t>;

 public:
  explicit UnsignedDivisor(U divisor)
      : log_(divisor == 1 ? 0 : 64 - __builtin_clzll(divisor - 1)),
        factor_((((Wide{1} << log_) - divisor) << 8 * sizeof(U)) / divisor + 1) {}

  DIVV3_INLINE Vec<U> divide(Vec<U> value) const {
    const Vec<U> high = multiply_high_by(value, factor_);
    // The sum is halved first, because it could overflow.
    return log_ == 0 ? value : (high + ((value - high) >> 1)) >> (log_ - 1);
  }

  // A signed value's size is at most half the unsigned range, so the sum cannot overflow.
  DIVV3_INLINE Vec<U> divide_size(Vec<U> size) const {
    return (multiply_high_by(size, factor_) + size) >> log_;
  }

 private:
  int log_;  // of the divisor, rounded up
  U factor_;
};

// A 16-bit reciprocal, rounded up, is off by less than 2^-16. Times a byte that stays below
// 1 / divisor, so it needs no shift or sum. The upper byte of a pair carries its 256 along.
template <>
class UnsignedDivisor<uint8_t> {
 public:
  explicit UnsignedDivisor(uint8_t divisor) : factor_(0xFFFF / divisor + 1) {}

  DIVV3_INLINE U8 divide(U8 value) const {
    if (factor_ == 0) return value;  // 2^16, for the divisor 1
    const U16 lower = multiply_high_by<uint16_t>((U16)value & 0x00FF, factor_);
    const U16 upper = multiply_high_by<uint16_t>((U16)value & 0xFF00, factor_);
    return (U8)(lower | (upper & 0xFF00));
  }
  DIVV3_INLINE U8 divide_size(U8 size) const { return divide(size); }

 private:
  uint16_t factor_;
};

// `negative` is the divisor's sign, which must not be zero.
template <class T, bool floors, bool negative>
class RepeatedDivisor {
  using U = std::make_unsigned_t<T>;

 public:
  explicit RepeatedDivisor(T divisor) : size_(negative ? U{0} - U(divisor) : U(divisor)) {}

  DIVV3_INLINE Vec<T> divide(Vec<T> dividend) const {
    const Vec<U> bits = (Vec<U>)dividend;
    if constexpr (std::is_unsigned_v<T>) {
      return size_.divide(bits);
    } else if constexpr (floors) {
      // Below zero, floor(n / d) is ~(~n / d) for a positive d.
      const Vec<U> flip = (Vec<U>)(negative ? dividend > 0 : dividend < 0);
      return (Vec<T>)(size_.divide_size((negative ? -bits : bits) ^ flip) ^ flip);
    } else {
      const Vec<U> flip = (Vec<U>)(dividend < 0);
      const Vec<U> size = size_.divide_size((bits ^ flip) - flip) ^ flip;
      return (Vec<T>)(negative ? flip - size : size - flip);
    }
  }

 private:
  UnsignedDivisor<U> size_;
};

}  // namespace
}  // namespace divv3::kernels
