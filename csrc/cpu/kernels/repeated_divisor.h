// Division by one integer as a multiply and shifts: Granlund and Montgomery, "Division by
// Invariant Integers using Multiplication" (1994), section 4. Signs are taken off and put back.
#pragma once

#include "cpu/kernels/elements.h"

namespace divv3::kernels {
namespace {

// The upper half of each lane's product with `factor`.
template <class U>
DIVV3_INLINE Vec<U> multiply_high_by(Vec<U> value, U factor) {
  if constexpr (sizeof(U) == 1) {
    const U16 pairs = (U16)value, wide = splat<U16>(factor);
    return (U8)((pairs & 0xFF) * wide >> 8 | ((pairs >> 8) * wide & 0xFF00));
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

template <class V>
DIVV3_INLINE V shift_right(V value, int count) {
  if constexpr (sizeof(LaneOf<V>) == 1) {  // x86 cannot shift bytes
    return (U8)((U16)value >> count) & splat<U8>(0xFF >> count);
  } else {
    return value >> count;
  }
}

// `negative` is the divisor's sign, which must not be zero.
template <class T, bool floors, bool negative>
class RepeatedDivisor {
  using U = std::make_unsigned_t<T>;
  using Wide = std::conditional_t<sizeof(T) == 8, unsigned __int128, uint64_t>;

 public:
  explicit RepeatedDivisor(T divisor) {
    const U size = negative ? U{0} - U(divisor) : U(divisor);
    log_ = size == 1 ? 0 : 64 - __builtin_clzll(size - 1);
    factor_ = U((((Wide{1} << log_) - size) << 8 * sizeof(T)) / size + 1);
  }

  DIVV3_INLINE Vec<T> divide(Vec<T> dividend) const {
    const Vec<U> bits = (Vec<U>)dividend;
    if constexpr (std::is_unsigned_v<T>) {
      const Vec<U> high = multiply_high_by(bits, factor_);
      // The sum is halved first, because it could overflow.
      return log_ == 0 ? bits : shift_right(high + shift_right(bits - high, 1), log_ - 1);
    } else if constexpr (floors) {
      // Below zero, floor(n / d) is ~(~n / d) for a positive d.
      const Vec<U> flip = (Vec<U>)(negative ? dividend > 0 : dividend < 0);
      return (Vec<T>)(divide_size((negative ? -bits : bits) ^ flip) ^ flip);
    } else {
      const Vec<U> flip = (Vec<U>)(dividend < 0);
      const Vec<U> size = divide_size((bits ^ flip) - flip) ^ flip;
      return (Vec<T>)(negative ? flip - size : size - flip);
    }
  }

 private:
  // A signed value's size is at most half the unsigned range, so the sum cannot overflow.
  DIVV3_INLINE Vec<U> divide_size(Vec<U> size) const {
    return shift_right(multiply_high_by(size, factor_) + size, log_);
  }

  U factor_;
  int log_;  // of the divisor's size, rounded up
};

}  // namespace
}  // namespace divv3::kernels
