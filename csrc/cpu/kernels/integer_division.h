// Integer division in floating point, which vector units have and which never traps.
//
// A quotient a / b that is not an integer lies at least 1 / |b| from one: 1 / |a| of its size.
// So rounding it to p bits cannot reach an integer while |a| < 2^p, and trunc or floor of the
// rounded quotient is exact.
#pragma once

#include "cpu/kernels/elements.h"

namespace divv3::kernels {
namespace {

// A double in [2^52, 2^53) holds an integer in its lowest bits; 1.5 * 2^52 leaves room for a sign.
constexpr double kIntegerBits = 0x1.8p52;

DIVV3_INLINE U64 bits_of(double value) { return (U64)splat<F64>(value); }

// For |value| < 2^51.
DIVV3_INLINE F64 small_to_double(U64 value) {
  return (F64)(value + bits_of(kIntegerBits)) - kIntegerBits;
}
DIVV3_INLINE U64 small_to_integer(F64 value) {
  return (U64)(value + kIntegerBits) - bits_of(kIntegerBits);
}

// The lower 32 bits of each lane, read as T.
template <class T>
DIVV3_INLINE F64 low_half_to_double(U64 value) {
  constexpr uint32_t bias = std::is_signed_v<T> ? 0x80000000 : 0;
  return (F64)shuffle<Blend>((U32)value ^ bias, (U32)bits_of(0x1p52)) - (0x1p52 + bias);
}

// The upper 32 bits of each lane, read as T, times `scale`, a power of two.
template <class T>
DIVV3_INLINE F64 high_half_to_double(U64 value, double scale) {
  constexpr uint32_t bias = std::is_signed_v<T> ? 0x80000000 : 0;
  const double zero = (0x1p52 + bias) * scale;
  return (F64)((value >> 32) ^ bits_of(zero)) - zero;
}

template <bool floors, class V>
DIVV3_INLINE V round_quotient(V quotient) {
  return floors ? floor(quotient) : trunc(quotient);
}

// For |dividend| < 2^24. A divisor that float rounds is larger than that, before and after.
template <bool floors>
DIVV3_INLINE U32 divide_in_float(I32 dividend, I32 divisor) {
  const F32 quotient =
      __builtin_convertvector(dividend, F32) / __builtin_convertvector(divisor, F32);
  return (U32) __builtin_convertvector(floors ? floor(quotient) : quotient, I32);
}

// 8 and 16 bits: each 32-bit lane holds several elements, which are shifted out and back in turn.
template <class T, bool floors>
DIVV3_INLINE U32 divide_narrow(U32 dividend, U32 divisor) {
  constexpr int bits = 8 * sizeof(T);
  constexpr uint32_t mask = (1 << bits) - 1;
  U32 result{};
#pragma GCC unroll 4
  for (int shift = 0; shift < 32; shift += bits) {
    const auto field = [shift](U32 packed) {
      return std::is_signed_v<T> ? (I32)(packed << (32 - bits - shift)) >> (32 - bits)
                                 : (I32)(packed >> shift & mask);
    };
    result |= (divide_in_float<floors>(field(dividend), field(divisor)) & mask) << shift;
  }
  return result;
}

template <class T, bool floors>
DIVV3_INLINE U32 divide_32_bits(U32 dividend, U32 divisor) {
  // Indices and pixels are small, and the float divider is about three times as fast.
  const auto large =
      std::is_signed_v<T> ? (dividend + (1 << 23)) >> 24 : dividend >> 24 | divisor >> 31;
  if (!any((I32)large > 0)) return divide_in_float<floors>((I32)dividend, (I32)divisor);
  const F64 even = low_half_to_double<T>((U64)dividend) / low_half_to_double<T>((U64)divisor);
  const F64 odd =
      high_half_to_double<T>((U64)dividend, 1) / high_half_to_double<T>((U64)divisor, 1);
  // Keeping the lowest 32 bits wraps MIN / -1.
  const U64 even_bits = (U64)(round_quotient<floors>(even) + kIntegerBits);
  const U64 odd_bits = (U64)(round_quotient<floors>(odd) + kIntegerBits);
  return shuffle<Blend>((U32)even_bits, (U32)(odd_bits << 32));
}

// The whole 64-bit range, with each operand held exactly as the sum of two doubles.
//
// The first estimate is an integer within 0.5 + 2^-51 |a / b| of the quotient. Its remainder is an
// integer that two fma compute exactly, unless it exceeds 2^52; then |b| does too, the remainder
// is smaller than b, and only its sign matters. Adding a half keeps remainder / b at least
// 0.5 / |b| from every integer. Near a non-zero integer |b| < 2^15, so that is far more than the
// reciprocal's error, and near zero the sign decides: the floor of the product is exact.
template <class T, bool floors>
DIVV3_INLINE U64 divide_large(U64 dividend, U64 divisor) {
  const F64 a_high = high_half_to_double<T>(dividend, 0x1p32);
  const F64 a_low = low_half_to_double<uint32_t>(dividend);
  const F64 b_high = high_half_to_double<T>(divisor, 0x1p32);
  const F64 b_low = low_half_to_double<uint32_t>(divisor);
  const F64 a = a_high + a_low;
  const F64 b = b_high + b_low;
  const F64 b_error = b_low - (b - b_high);
  const F64 reciprocal = 1 / b;

  const F64 product = a * reciprocal;
  const F64 estimate = nearest(product);
  // The half pushes an exact quotient up for floor, and away from zero for trunc.
  const F64 half =
      std::is_signed_v<T> ? with_sign(splat<F64>(0.5), floors ? b : a) : splat<F64>(0.5);
  const F64 rest = fma(-estimate, b, a_high) + fma(-estimate, b_error, a_low + half);
  const F64 correction = floor(rest * reciprocal);

  // The estimate may need 64 bits, so its multiple of 2^32 is converted apart.
  constexpr double kHighBits = kIntegerBits * 0x1p32;
  const F64 high = estimate + kHighBits;
  const F64 low = estimate - (high - kHighBits);
  const U64 result =
      ((U64)high << 32) + (U64)((low + kIntegerBits) + correction) - bits_of(kIntegerBits);
  // Trunc of a negative quotient that is never an integer is its floor plus one.
  return std::is_signed_v<T> && !floors ? result + ((U64)product >> 63) : result;
}

template <class T, bool floors>
DIVV3_INLINE U64 divide_64_bits(U64 dividend, U64 divisor) {
  constexpr uint64_t offset = std::is_signed_v<T> ? uint64_t{1} << 50 : 0;
  if (any((Vec<int64_t>)(((dividend + offset) | (divisor + offset)) >> 51) > 0)) {
    return divide_large<T, floors>(dividend, divisor);
  }
  return small_to_integer(
      round_quotient<floors>(small_to_double(dividend) / small_to_double(divisor)));
}

template <class T, bool floors>
DIVV3_INLINE Vec<T> divide_integers(Vec<T> dividend, Vec<T> divisor) {
  if constexpr (sizeof(T) <= 2) {
    return (Vec<T>)divide_narrow<T, floors>((U32)dividend, (U32)divisor);
  } else if constexpr (sizeof(T) == 4) {
    return (Vec<T>)divide_32_bits<T, floors>((U32)dividend, (U32)divisor);
  } else {
    return (Vec<T>)divide_64_bits<T, floors>((U64)dividend, (U64)divisor);
  }
}

}  // namespace
}  // namespace divv3::kernels
