// Integer division in floating point, which vector units have and which never traps.
#pragma once

#include "cpu/kernels/elements.h"

namespace divv3::kernels {
namespace {

// Direct division. A quotient a / b that is not an integer lies at least 1 / |b| from one, which
// is 1 / |a| of its size. So rounding it to p bits cannot reach an integer while |a| < 2^p, and
// trunc or floor of the rounded quotient is exact.

// 8 and 16 bits. Each 32-bit lane holds several elements, which take turns at its top: scaling
// both operands alike keeps their quotient.
template <class T, bool floors>
DIVV3_INLINE U32 divide_narrow(U32 dividend, U32 divisor) {
  constexpr int bits = 8 * sizeof(T);
  constexpr uint32_t mask = (1 << bits) - 1;
  U32 result{};
#pragma GCC unroll 4
  for (int shift = 0; shift < 32; shift += bits) {
    const auto field = [shift](U32 packed) {
      constexpr int top = 32 - bits;
      return to_float<F32>((I32)(std::is_signed_v<T> ? packed << (top - shift) & mask << top
                                 : shift == top      ? packed >> top
                                                     : packed & mask << shift));
    };
    const F32 quotient = field(dividend) / field(divisor);
    const U32 whole = (U32)(floors ? floor_to_int(quotient) : trunc_to_int(quotient));
    result |= (whole & mask) << shift;
  }
  return result;
}

// A double in [2^52, 2^53) holds an integer in its lowest bits; 1.5 * 2^52 leaves room for a sign.
constexpr double kIntegerBits = 0x1.8p52;

DIVV3_INLINE U64 bits_of(double value) { return (U64)splat<F64>(value); }

template <class T>
DIVV3_INLINE bool fit_a_double(U64 dividend, U64 divisor) {
  constexpr uint64_t offset = std::is_signed_v<T> ? uint64_t{1} << 50 : 0;
  return !any((I64)(((dividend + offset) | (divisor + offset)) >> 51) > 0);
}

DIVV3_INLINE F64 small_to_double(U64 value) {
  return (F64)(value + bits_of(kIntegerBits)) - kIntegerBits;
}

template <bool floors>
DIVV3_INLINE U64 divide_in_double(U64 dividend, U64 divisor) {
  const F64 quotient = small_to_double(dividend) / small_to_double(divisor);
  return (U64)((floors ? floor(quotient) : trunc(quotient)) + kIntegerBits) - bits_of(kIntegerBits);
}

// Estimate and correction, for n-bit integers in n-bit floats.
//
// The estimate is the integer nearest to a times the reciprocal of b. It leaves a remainder of at
// most |b| / 2 + e, where e is 2^10 for 32 bits and 2^13 for 64. Adding a half keeps remainder / b
// at least 0.5 / |b| from every integer. Near a non-zero integer |b| is below 4e, so that is far
// more than the reciprocal's error, and near zero the sign decides. So its floor is exact.
//
// The half pushes an exact quotient up for floor, and away from zero for trunc. Trunc of a negative
// quotient that is never an integer is its floor plus one.
template <bool up, class F>
DIVV3_INLINE F corrected_fraction(F remainder, F reciprocal, F dividend) {
  const F half = splat<F>(0.5);
  return fma(remainder, reciprocal,
             up ? abs(reciprocal) * half : reciprocal * with_sign(half, dividend));
}

// For lanes that convert to and from floats in one step.
template <class T, bool floors, class U>
DIVV3_INLINE U divide_by_estimate(U dividend, U divisor) {
  using F = Vec<std::conditional_t<sizeof(T) == 4, float, double>>;
  using I = Vec<std::make_signed_t<T>>;
  constexpr bool is_signed = std::is_signed_v<T>;
  constexpr int top_bit = 8 * sizeof(T) - 1;
  const F reciprocal = 1 / to_float<F>((I)divisor);
  const F rounded = to_float<F>((I)(is_signed ? dividend : dividend >> 1));
  const F product = (is_signed ? rounded : rounded + rounded) * reciprocal;
  const U estimate = (U)nearest_to_int(product);
  const F remainder = to_float<F>((I)(dividend - estimate * divisor));
  constexpr bool up = floors || !is_signed;
  const U result =
      estimate + (U)floor_to_int(corrected_fraction<up>(remainder, reciprocal, rounded));
  if constexpr (is_signed) return floors ? result : result + ((U)product >> top_bit);
  // These are the divisors with which the conversions, being signed, go wrong.
  return divisor == 1 ? dividend : (I)divisor < 0 ? (U)(dividend >= divisor) & 1 : result;
}

// An integer as the exact sum of two doubles: its upper 32 bits less 2^52, and its lower plus 2^52.
template <class T>
DIVV3_INLINE Pair<F64> as_two_doubles(U64 value) {
  constexpr double zero = 0x1p84 + (std::is_signed_v<T> ? 0x1p63 : 0);
  return {(F64)shuffle<Blend>((U32)value, (U32)bits_of(0x1p52)),
          (F64)((value >> 32) ^ bits_of(zero)) - (zero + 0x1p52)};
}

// The same for 64 bits without conversions or multiplication. Two fma give the remainder exactly,
// unless it is near 2^52 or above; then |b| is larger still, and only its sign matters.
template <class T, bool floors>
DIVV3_INLINE U64 divide_by_estimate_in_halves(U64 dividend, U64 divisor) {
  constexpr bool up = floors || std::is_unsigned_v<T>;
  const Pair<F64> a = as_two_doubles<T>(dividend), b = as_two_doubles<T>(divisor);
  const F64 b_rounded = b.high + b.low;
  const F64 b_error = b.low - (b_rounded - b.high);
  const F64 reciprocal = 1 / b_rounded;
  const F64 rounded = a.high + a.low;
  const F64 product = rounded * reciprocal;
  const F64 estimate = nearest(product);
  const F64 remainder = fma(-estimate, b_rounded, a.high) + fma(-estimate, b_error, a.low);
  const F64 correction = floor(corrected_fraction<up>(remainder, reciprocal, rounded));

  // The estimate may need 64 bits, so its multiple of 2^32 is converted apart. That part also
  // cancels the bits of kIntegerBits, which the rest brings along.
  constexpr double kHighBits = (kIntegerBits - 0x43380000) * 0x1p32;
  const F64 high = estimate + kHighBits;
  const F64 low = estimate - (high - (kHighBits + kIntegerBits));
  const U64 result = ((U64)high << 32) + (U64)(low + correction);
  return up ? result : result + ((U64)product >> 63);
}

template <class T, bool floors>
class IntegerDivision {
 public:
  DIVV3_INLINE Vec<T> operator()(Vec<T> dividend, Vec<T> divisor) {
    if constexpr (sizeof(T) <= 2) {
      return (Vec<T>)divide_narrow<T, floors>((U32)dividend, (U32)divisor);
    } else if constexpr (sizeof(T) == 4 || kHas64BitArithmetic) {
      using U = Vec<std::make_unsigned_t<T>>;
      return (Vec<T>)divide_by_estimate<T, floors>((U)dividend, (U)divisor);
    } else {
      // Indices are small. Where operands are large, so are their neighbours: look less often.
      if (unchecked_vectors_ == 0) {
        if (fit_a_double<T>((U64)dividend, (U64)divisor)) {
          return (Vec<T>)divide_in_double<floors>((U64)dividend, (U64)divisor);
        }
        unchecked_vectors_ = 32;
      }
      --unchecked_vectors_;
      return (Vec<T>)divide_by_estimate_in_halves<T, floors>((U64)dividend, (U64)divisor);
    }
  }

 private:
  int unchecked_vectors_ = 0;
};

// Notices a zero among the divisors that it is shown.
template <class T>
class ZeroWatch {
  using U = Vec<std::make_unsigned_t<T>>;

 public:
  DIVV3_INLINE void show(Vec<T> values) {
    if constexpr (sizeof(T) < 8 || kHas64BitArithmetic) {
      least_ = (U)values < least_ ? (U)values : least_;
    } else {
      least_ &= ~(U)(values == 0);
    }
  }
  DIVV3_INLINE bool saw_zero() const { return any(least_ == 0); }

 private:
  U least_ = ~U{};
};

}  // namespace
}  // namespace divv3::kernels
