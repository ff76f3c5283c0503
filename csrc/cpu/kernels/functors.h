// What an operator does to one vector of each operand.
#pragma once

#include "cpu/kernels/complex_division.h"
#include "cpu/kernels/float_division.h"
#include "cpu/kernels/integer_division.h"

namespace divv3::kernels {
namespace {

struct NeverFails {
  DIVV3_INLINE bool succeeded() const { return true; }
};

template <class T, Arithmetic how>
class DivideIntegers {
 public:
  static constexpr bool kGivesMask = false;

  DIVV3_INLINE Vec<T> operator()(Vec<T> left, Vec<T> right) {
    zeros_.show(right);
    return divide_(left, right);
  }
  DIVV3_INLINE bool succeeded() const { return !zeros_.saw_zero(); }

 private:
  IntegerDivision<T, how == Arithmetic::Floor> divide_;
  ZeroWatch<T> zeros_;
};

template <class T, Arithmetic how>
struct DivideFloats : NeverFails {
  static constexpr bool kGivesMask = false;

  DIVV3_INLINE Elements<T> operator()(Elements<T> left, Elements<T> right) const {
    if constexpr (kIs16BitFloat<T>) {
      return divide_16_bit_floats<T, how>(left, T::widen(right));
    } else if constexpr (kIsComplex<T>) {
      return divide_complex(left, right);
    } else {
      return round_quotient<how>(left, right, left / right);
    }
  }
};

template <class T>
struct IsGreater : NeverFails {
  static constexpr bool kGivesMask = true;

  DIVV3_INLINE auto operator()(Elements<T> left, Elements<T> right) const {
    if constexpr (kIs16BitFloat<T>) {
      // Floats order as their sign and magnitude bits do; both zeros become 0.
      using I16 = Vec<int16_t>;
      const I16 left_size = (I16)left & 0x7FFF, right_size = (I16)right & 0x7FFF;
      const auto ordered = [&](U16 bits, I16 size) {
        const I16 sign = (I16)bits >> 15;
        return (size ^ sign) - sign;
      };
      const I16 larger_size = left_size > right_size ? left_size : right_size;
      return (ordered(left, left_size) > ordered(right, right_size)) &
             ~(larger_size > T::kInfinity);
    } else {
      return left > right;
    }
  }
};

}  // namespace
}  // namespace divv3::kernels
