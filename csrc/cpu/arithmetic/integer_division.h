// Integer division in floating point, which vector units have and which never traps.
// Below, a is the dividend and b the divisor. Roundings are Trunc, Floor, Ceil and Nearest.
// The floating-point unit must round to nearest.
#pragma once

#include "cpu/arithmetic/elements.h"
#include "cpu/arithmetic/scalar_division.h"

namespace divv3::kernels {
namespace {

// Note [Direct division]
// With p bits of precision, rounding the float quotient to an integer is exact while |a| < 2^p:
// 1. If a / b is an integer, it is below 2^p, so the float quotient is that integer.
// 2. Otherwise a / b lies at least 1 / |b| from every integer.
// 3. The float quotient is off by at most |a / b| * 2^-p, which is less than 1 / |b|. So it lies
//    between the same two integers.
// For Nearest the same holds of the halves between integers, while |a| < 2^(p - 1).

// By Note [Direct division]. A signed floor or ceiling needs no rounding instruction: in units of
// 2^-16, a quotient is an integer or lies two units or more from each. The smallest offset is 1,
// since a conversion may saturate MIN / -1.
template <class T, Rounding rounding>
DIVV3_INLINE U16 divide_16_bits(U16 dividend, U16 divisor) {
  constexpr bool is_signed = std::is_signed_v<T>, rounds_up = rounding == Rounding::Ceil;
  constexpr bool is_fixed_point = is_signed && (rounds_up || rounding == Rounding::Floor);
  // Operands and quotient are in the upper half of each lane.
  const auto divide = [&](U32 a, U32 b) DIVV3_INLINE_LAMBDA {
    const F32 quotient =
        divide_whole(to_float<F32>((I32)(is_signed ? a : a >> 16)),
                     to_float<F32>(is_fixed_point ? (I32)b >> 16 : (I32)(is_signed ? b : b >> 16)));
    if constexpr (is_fixed_point) return (U32)nearest_to_int(quotient) + (rounds_up ? 0xFFFE : 1);
    return (U32)(rounding == Rounding::Nearest ? nearest_to_int(quotient) : trunc_to_int(quotient))
           << 16;
  };
  const U32 a = (U32)dividend, b = (U32)divisor;
  const U16 quotient = shuffle<Blend>((U16)(divide(a << 16, b << 16) >> 16),
                                      (U16)divide(a & 0xFFFF0000, b & 0xFFFF0000));
  return rounds_up && !is_signed ? quotient - (U16)(quotient * divisor != dividend) : quotient;
}

// The floor of a / b for any byte a and a b up to 128, without the divider.
// 1. m is the integer nearest to (2^16 - 25) times the estimate of 1 / b. It fits 16 bits.
// 2. Relative to 2^16 / b, the rounding moves it by at most 2^-10, and the scale and the estimate
//    each by less than 0.4 * 2^-10.
// 3. (a + 1/2) / b has the floor of a / b, and lies at least 1 / (2 b) from every integer. That is
//    over 2^-9 of it, so (a + 1/2) * m / 2^16 has the same floor.
DIVV3_INLINE U8 divide_magnitudes(U8 dividend, U8 divisor) {
  // Adding 2^23 puts m into the low half of a lane. `unit` is the value of the byte's lowest bit.
  const auto multiplier = [&](U32 byte, float unit) DIVV3_INLINE_LAMBDA {
    const F32 reciprocal = reciprocal_estimate(to_float<F32>((I32)byte));
    return (U32)fma(reciprocal, splat<F32>((0x1p16f - 25) * unit), splat<F32>(0x1p23f));
  };
  const U32 b = (U32)divisor;
  const U16 even =
      shuffle<Blend>((U16)multiplier(b & 0xFF, 1), (U16)(multiplier(b & 0xFF0000, 0x1p16f) << 16));
  const U16 odd =
      shuffle<Blend>((U16)multiplier(b & 0xFF00, 0x1p8f), (U16)(multiplier(b >> 24, 1) << 16));
  const U16 a = (U16)dividend;
  return (U8)(multiply_high(a << 8 | 0x80, even) >> 8 |
              (multiply_high((a & 0xFF00) | 0x80, odd) & 0xFF00));
}

// Where a rounding leads away from zero, it is one past the trunc of a dividend one nearer to zero.
template <class T, Rounding rounding>
DIVV3_INLINE U8 divide_bytes(U8 dividend, U8 divisor) {
  using I8 = Vec<int8_t>;
  constexpr bool is_signed = std::is_signed_v<T>;
  const U8 b = is_signed ? times_sign(divisor, (I8)divisor) : divisor;
  const U8 is_opposed = is_signed ? (U8)((I8)(dividend ^ divisor) < 0) : U8{};
  const U8 away = (rounding == Rounding::Floor ? is_opposed : ~is_opposed) & ~(U8)(dividend == 0);
  U8 a = is_signed ? times_sign(dividend, (I8)dividend) : dividend;
  if constexpr (rounding == Rounding::Floor || rounding == Rounding::Ceil) a += away;
  U8 quotient = divide_magnitudes(a, b);
  if constexpr (!is_signed) quotient = (I8)b < 0 ? -(U8)(a >= b) : quotient;
  if constexpr (rounding == Rounding::Floor) return quotient ^ away;
  if constexpr (rounding == Rounding::Ceil) quotient -= away;
  if constexpr (rounding == Rounding::Nearest) {  // as in finish_estimate
    const U8 remainder = a - multiply_low(quotient, b);
    quotient -= (U8)(remainder + (quotient & 1) > b - remainder);
  }
  return is_signed ? times_sign(times_sign(quotient, (I8)dividend), (I8)divisor) : quotient;
}

// Doubles in [2^52, 2^53) lie 1 apart, so adding 1.5 * 2^52 to an integer below 2^51 in magnitude
// puts it into the lowest bits of the sum. That converts both ways with one addition.
constexpr double kIntegerBits = 0x1.8p52;

DIVV3_INLINE U64 bits_of(double value) { return (U64)splat<F64>(value); }

DIVV3_INLINE F64 small_to_double(U64 value) {
  return (F64)(value + bits_of(kIntegerBits)) - kIntegerBits;
}

DIVV3_INLINE U64 small_to_integer(F64 value) {
  return (U64)(value + kIntegerBits) - bits_of(kIntegerBits);
}

template <class T>
DIVV3_INLINE bool fit_a_double(U64 dividend, U64 divisor) {
  constexpr uint64_t offset = std::is_signed_v<T> ? uint64_t{1} << 50 : 0;
  return !any((I64)(((dividend + offset) | (divisor + offset)) >> 51) > 0);
}

template <Rounding rounding>
DIVV3_INLINE F64 round_to_whole(F64 value) {
  if constexpr (rounding == Rounding::Trunc) {
    return trunc(value);
  } else if constexpr (rounding == Rounding::Floor) {
    return floor(value);
  } else if constexpr (rounding == Rounding::Ceil) {
    return ceil(value);
  } else {
    static_assert(rounding == Rounding::Nearest);
    return nearest(value);
  }
}

// Small 64-bit integers, by Note [Direct division].
template <Rounding rounding>
DIVV3_INLINE QuotientAndRemainder<U64> divide_in_double(U64 dividend, U64 divisor) {
  const F64 a = small_to_double(dividend), b = small_to_double(divisor), real = a / b;
  const F64 quotient = round_to_whole<rounding>(real);
  return {small_to_integer(quotient), small_to_integer(fma(-quotient, b, a))};
}

// Note [Estimate and correction]
// For n-bit integers in n-bit floats with p bits of precision (32 and 24, or 64 and 53):
// 1. The estimate e is the integer nearest to a times the reciprocal of b. That takes four
//    roundings, so e is off by about 1/2 + |a / b| * 2^(2 - p) at most.
// 2. So the remainder r = a - e * b is at most |b| / 2 + 2^(n + 2 - p) in magnitude. It fits n
//    bits, and wrapping arithmetic gives it exactly. What is left to find is the rounding of r / b.
// 3. f = (r +- 1/2) / b is never an integer: it lies at least 1 / (2 |b|) from each. With the sign
//    that moves f up, floor(f) = floor(r / b). With the other, floor(f) + 1 = ceil(r / b).
// 4. The computed f is off by less than |f| * 2^(3 - p). While |r| < 2^(p - 5) that is below
//    1 / (2 |b|), so its floor is right. By step 2, a larger r means that |f| < 3/4; then the floor
//    depends on the sign of f alone, which no rounding changes.
// Trunc is floor for a positive quotient and ceil for a negative one. Nearest starts from Floor.

template <Rounding rounding>
constexpr bool kIsDirected =
    rounding == Rounding::Trunc || rounding == Rounding::Floor || rounding == Rounding::Ceil;

template <Rounding rounding>
constexpr Rounding kEstimated = rounding == Rounding::Nearest ? Rounding::Floor : rounding;

// From the quotient by kEstimated<rounding> to the one that is wanted. For Nearest, the floor goes
// up if its remainder is more than what that lacks of b, or as much and the floor is odd. The
// remainder is smaller than b in magnitude, so the difference of the two lies in [-|b|, |b| - 2].
template <class T, Rounding rounding, class U>
DIVV3_INLINE QuotientAndRemainder<U> finish_estimate(U quotient, U dividend, U divisor) {
  if constexpr (rounding == Rounding::Nearest) {
    const U remainder = dividend - multiply_low(quotient, divisor), odd = quotient & 1;
    if constexpr (std::is_signed_v<T>) {
      quotient -=
          (U)((Vec<T>)(times_sign(remainder + remainder - divisor, (Vec<T>)divisor) + odd) > 0);
    } else {
      quotient -= (U)(remainder + odd > divisor - remainder);
    }
  }
  return {quotient, dividend - multiply_low(quotient, divisor)};
}

// f of step 3. `dividend` lends its sign.
template <class T, Rounding rounding, class F>
DIVV3_INLINE F nudged_fraction(F remainder, F reciprocal, F dividend) {
  static_assert(kIsDirected<rounding>);
  const F magnitude = std::is_signed_v<T> ? abs(reciprocal) : reciprocal;
  const F nudge = rounding == Rounding::Trunc
                      ? reciprocal * with_sign(splat<F>(0.5), dividend)
                      : magnitude * splat<F>(rounding == Rounding::Floor ? 0.5 : -0.5);
  return fma(remainder, reciprocal, nudge);
}

// The + 1 of step 3. `product` has the quotient's sign.
template <Rounding rounding, class U, class F>
DIVV3_INLINE U plus_one_if_nudged_down(U floored, F product) {
  static_assert(kIsDirected<rounding>);
  if constexpr (rounding == Rounding::Trunc)
    return floored + ((U)product >> (8 * sizeof(LaneOf<U>) - 1));
  return rounding == Rounding::Ceil ? floored + 1 : floored;
}

// Note [Estimate and correction], for lanes that convert to and from floats in one step.
template <class T, Rounding rounding, class U>
DIVV3_INLINE U divide_by_estimate(U dividend, U divisor) {
  using F = Vec<std::conditional_t<sizeof(T) == 4, float, double>>;
  using I = Vec<std::make_signed_t<T>>;
  constexpr bool is_signed = std::is_signed_v<T>;
  const F reciprocal = divide_whole(splat<F>(1), to_float<F>((I)divisor));
#ifdef DIVV3_NEON
  constexpr bool converts_unsigned = true;
  const F rounded = to_float<F>((Vec<T>)dividend), product = rounded * reciprocal;
  const U estimate = is_signed ? (U)nearest_to_int(product) : nearest_to_unsigned(product);
#else
  constexpr bool converts_unsigned = false;
  const F rounded = to_float<F>((I)(is_signed ? dividend : dividend >> 1));
  const F product = (is_signed ? rounded : rounded + rounded) * reciprocal;
  const U estimate = (U)nearest_to_int(product);
#endif
  const F remainder = to_float<F>((I)(dividend - multiply_low(estimate, divisor)));
  const U result = plus_one_if_nudged_down<rounding>(
      estimate + (U)floor_to_int(nudged_fraction<T, rounding>(remainder, reciprocal, rounded)),
      product);
  if constexpr (is_signed) return result;
  // Signed conversions fail for a divisor with its top bit set, and for a quotient by 1.
  const U by_large = rounding == Rounding::Ceil ? -(U)(dividend != 0) - (U)(dividend > divisor)
                                                : -(U)(dividend >= divisor);
  const U by_any = (I)divisor < 0 ? by_large : result;
  return converts_unsigned ? by_any : divisor == 1 ? dividend : by_any;
}

// An integer as the exact sum of two doubles: its upper 32 bits less 2^52, and its lower plus 2^52.
template <class T>
DIVV3_INLINE Pair<F64> as_two_doubles(U64 value) {
  constexpr double zero = 0x1p84 + (std::is_signed_v<T> ? 0x1p63 : 0);
  return {(F64)shuffle<Blend>((U32)value, (U32)bits_of(0x1p52)),
          (F64)((value >> 32) ^ bits_of(zero)) - (zero + 0x1p52)};
}

// A 64-bit divisor as the exact sum of its rounding and that rounding's error (Dekker's Fast2Sum).
struct WideDivisor {
  F64 rounded, error, reciprocal;
};

template <class T>
DIVV3_INLINE WideDivisor wide_divisor(U64 divisor) {
  const Pair<F64> parts = as_two_doubles<T>(divisor);
  const F64 rounded = parts.high + parts.low;
  return {rounded, parts.low - (rounded - parts.high), 1 / rounded};
}

// Note [Estimate and correction], for 64 bits without conversions or integer multiplication.
// Two fma give r exactly, unless it is near 2^52 or above; there, by step 4, only its sign matters.
template <class T, Rounding rounding>
DIVV3_INLINE U64 divide_by_estimate_in_halves(U64 dividend, WideDivisor b) {
  const Pair<F64> a = as_two_doubles<T>(dividend);
  const F64 rounded = a.high + a.low;
  const F64 product = rounded * b.reciprocal;
  const F64 estimate = nearest(product);
  const F64 remainder = fma(-estimate, b.rounded, a.high) + fma(-estimate, b.error, a.low);
  const F64 correction = floor(nudged_fraction<T, rounding>(remainder, b.reciprocal, rounded));

  // The estimate may need 64 bits, so its multiple of 2^32 is converted apart. The offset in
  // kHighBits cancels the bits of kIntegerBits (0x43380000 << 32), which `low` brings along.
  constexpr double kHighBits = (kIntegerBits - 0x43380000) * 0x1p32;
  const F64 high = estimate + kHighBits;
  const F64 low = estimate - (high - (kHighBits + kIntegerBits));
  return plus_one_if_nudged_down<rounding>(((U64)high << 32) + (U64)(low + correction), product);
}

// Tests for a shortcut for small operands, such as indices. Large operands have large neighbours,
// so a failure skips the next tests. That also spares mixed data many mispredicted branches.
class Shortcut {
 public:
  template <class Test>
  DIVV3_INLINE bool applies(Test test) {
    if (skips_ == 0) {
      if (test()) return true;
      skips_ = 32;
    }
    --skips_;
    return false;
  }

 private:
  int skips_ = 0;
};

// Divides each lane by its own divisor. MIN / -1 wraps, and a zero divisor gives some value.
template <class T, Rounding rounding>
class IntegerDivider {
  using U = Vec<std::make_unsigned_t<T>>;

 public:
  DIVV3_INLINE QuotientAndRemainder<U> operator()(U dividend, U divisor) {
    if constexpr (sizeof(T) == 1) {
      const U quotient = divide_bytes<T, rounding>(dividend, divisor);
      return {quotient, dividend - multiply_low(quotient, divisor)};
    } else if constexpr (sizeof(T) == 2) {
      const U quotient = divide_16_bits<T, rounding>(dividend, divisor);
      return {quotient, dividend - multiply_low(quotient, divisor)};
    } else if constexpr (sizeof(T) == 4 || kHas64BitArithmetic) {
      const U quotient = divide_by_estimate<T, kEstimated<rounding>>(dividend, divisor);
      return finish_estimate<T, rounding>(quotient, dividend, divisor);
    } else {
#ifdef DIVV3_NEON
      if (!kLanesBeatScalars) {
        const auto low = divide_scalars<T, rounding>(dividend[0], divisor[0]);
        const auto high = divide_scalars<T, rounding>(dividend[1], divisor[1]);
        return {U{low.quotient, high.quotient}, U{low.remainder, high.remainder}};
      }
#endif
      const auto are_small = [&]()
                                 DIVV3_INLINE_LAMBDA { return fit_a_double<T>(dividend, divisor); };
      if (shortcut_.applies(are_small)) return divide_in_double<rounding>(dividend, divisor);
      const U quotient =
          divide_by_estimate_in_halves<T, kEstimated<rounding>>(dividend, wide_divisor<T>(divisor));
      return finish_estimate<T, rounding>(quotient, dividend, divisor);
    }
  }

 private:
  Shortcut shortcut_;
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
