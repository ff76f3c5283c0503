// What each division kind does to vectors of elements of type T.
//
//   PerLane<T, kind>{}(left, right)           a vector of each operand
//   ByOneInteger<T, ...>(divisor)(left)       one divisor for every lane, set up in advance
//   ByOneFloat<T, kind>(divisor)(left)        the same for floats, in at least float32
//
// Each gives Outputs. `PerLane::succeeded()` is false once it has met an integer zero divisor.
#pragma once

#include "cpu/arithmetic/complex_division.h"
#include "cpu/arithmetic/float_division.h"
#include "cpu/arithmetic/repeated_divisor.h"
#include "cpu/arithmetic/stepwise_division.h"

namespace divv3::kernels {
namespace {

template <class V, int count>
struct Outputs {
  V at[count];
};

template <DivisionKind kind>
constexpr Traits kOf = traits_of(kind);

template <class T, DivisionKind kind, class V>
DIVV3_INLINE Outputs<Elements<T>, kOf<kind>.outputs()> yielded(QuotientAndRemainder<V> division) {
  if constexpr (kOf<kind>.yield == Yield::Quotient) {
    return {{(Elements<T>)division.quotient}};
  } else if constexpr (kOf<kind>.yield == Yield::Remainder) {
    return {{(Elements<T>)division.remainder}};
  } else {
    static_assert(kOf<kind>.yield == Yield::QuotientAndRemainder);
    return {{(Elements<T>)division.quotient, (Elements<T>)division.remainder}};
  }
}

// Integers have no real quotient and one floor, which without a sign is also their trunc.
template <class T>
constexpr Rounding integer_rounding(Rounding rounding) {
  switch (rounding) {
    case Rounding::None:
    case Rounding::Trunc: return std::is_signed_v<T> ? Rounding::Trunc : Rounding::Floor;
    case Rounding::Floor:
    case Rounding::ExactFloor: return Rounding::Floor;
    case Rounding::Ceil:
    case Rounding::Nearest: return rounding;
  }
  __builtin_unreachable();
}

template <class T, DivisionKind kind>
class DivideIntegers {
  using U = Vec<std::make_unsigned_t<T>>;

 public:
  DIVV3_INLINE auto operator()(Vec<T> left, Vec<T> right) {
    zeros_.show(right);
    return yielded<T, kind>(divider_((U)left, (U)right));
  }
  DIVV3_INLINE bool succeeded() const { return !zeros_.saw_zero(); }

 private:
  IntegerDivider<T, integer_rounding<T>(kOf<kind>.rounding)> divider_;
  ZeroWatch<T> zeros_;
};

template <class T, DivisionKind kind, bool negative>
class ByOneInteger {
 public:
  DIVV3_INLINE explicit ByOneInteger(T divisor) : divider_(divisor) {}
  DIVV3_INLINE auto operator()(Vec<T> left) {
    return yielded<T, kind>(divider_((Vec<std::make_unsigned_t<T>>)left));
  }

 private:
  RepeatedDivider<T, integer_rounding<T>(kOf<kind>.rounding), negative> divider_;
};

template <DivisionKind kind, class V>
DIVV3_INLINE QuotientAndRemainder<V> with_remainder_rounded(QuotientAndRemainder<V> division,
                                                            V left, V right) {
  if constexpr (kOf<kind>.steps == Steps::ToOdd)
    division.remainder = remainder_to_odd(division.remainder, left, right);
  return division;
}

template <DivisionKind kind, class V>
DIVV3_INLINE QuotientAndRemainder<V> divide_floats(V left, V right, V quotient) {
  if constexpr (kOf<kind>.zero_divisor == ZeroDivisor::GivesZero)
    quotient = masked(quotient, right != 0);
  if constexpr (kOf<kind>.takes_pytorchs_steps() && kOf<kind>.rounding != Rounding::Trunc)
    return {pytorch_floor(left, right, quotient), V{}};
  constexpr Steps steps = kOf<kind>.steps == Steps::ToOdd ? Steps::ToOdd : Steps::Exact;
  return with_remainder_rounded<kind>(
      round_quotient<kOf<kind>.rounding, steps>(left, right, quotient), left, right);
}

// 16-bit floats are computed in float32, and rounded once at the end.
template <class T, DivisionKind kind>
DIVV3_INLINE auto narrowed(QuotientAndRemainder<F32> low, QuotientAndRemainder<F32> high) {
  return yielded<T, kind>(QuotientAndRemainder<U16>{T::narrow(low.quotient, high.quotient),
                                                    T::narrow(low.remainder, high.remainder)});
}

struct NeverFails {
  DIVV3_INLINE bool succeeded() const { return true; }
};

template <class T, DivisionKind kind>
struct DivideFloats : NeverFails {
  DIVV3_INLINE auto operator()(Elements<T> left, Elements<T> right) const {
    if constexpr (kIs16BitFloat<T> && kOf<kind>.steps == Steps::Narrow) {
      return Outputs<U16, 1>{{stepwise_quotient<T, kOf<kind>.rounding>(left, right)}};
    } else if constexpr (kIs16BitFloat<T>) {
      const Pair<F32> x = T::widen(left), y = T::widen(right);
      // Both divisions start before either result can take a branch.
      const Pair<F32> quotient{x.low / y.low, x.high / y.high};
      return narrowed<T, kind>(divide_floats<kind>(x.low, y.low, quotient.low),
                               divide_floats<kind>(x.high, y.high, quotient.high));
    } else if constexpr (kIsComplex<T>) {
      static_assert(kOf<kind>.is_true_division());
      return Outputs<Elements<T>, 1>{{divide_complex<kOf<kind>.zero_divisor>(left, right)}};
    } else {
      return yielded<T, kind>(divide_floats<kind>(left, right, left / right));
    }
  }
};

template <class T, DivisionKind kind>
class ByOneFloat {
  using Lane = std::conditional_t<kIs16BitFloat<T>, float, T>;
  using V = Vec<Lane>;

 public:
  // BFloat16::narrow could carry out of the lower half of a NaN that the caller chose.
  DIVV3_INLINE explicit ByOneFloat(Lane divisor)
      : divisor_(splat<V>(divisor == divisor ? divisor : __builtin_nanf(""))), divider_(divisor) {}

  DIVV3_INLINE auto operator()(Elements<T> left) const {
    if constexpr (kIs16BitFloat<T>) {
      const Pair<F32> wide = T::widen(left);
      return narrowed<T, kind>(divide(wide.low), divide(wide.high));
    } else {
      return yielded<T, kind>(divide(left));
    }
  }

 private:
  DIVV3_INLINE QuotientAndRemainder<V> divide(V left) const {
    if (kOf<kind>.rounding == Rounding::ExactFloor && divider_.serves(left))
      return with_remainder_rounded<kind>(divider_(left), left, divisor_);
    if (kind == DivisionKind::Fmod && divider_.serves(left))
      return {V{}, with_sign(divider_(abs(left)).remainder, left)};
    return divide_floats<kind>(left, divisor_, left / divisor_);
  }

  V divisor_;
  RepeatedFloatDivider<V> divider_;
};

// Gives a bare mask, with lanes as wide as T.
template <class T>
struct IsGreater : NeverFails {
  DIVV3_INLINE auto operator()(Elements<T> left, Elements<T> right) const {
    if constexpr (kIs16BitFloat<T>) {
      // Floats order as their sign and magnitude bits do; both zeros become 0.
      using I16 = Vec<int16_t>;
      const I16 left_magnitude = (I16)left & 0x7FFF, right_magnitude = (I16)right & 0x7FFF;
      const auto ordered = [&](U16 bits, I16 magnitude) DIVV3_INLINE_LAMBDA {
        const I16 sign = (I16)bits >> 15;
        return (magnitude ^ sign) - sign;
      };
      const I16 larger_magnitude =
          left_magnitude > right_magnitude ? left_magnitude : right_magnitude;
      return (ordered(left, left_magnitude) > ordered(right, right_magnitude)) &
             ~(larger_magnitude > T::kInfinity);
    } else {
      return left > right;
    }
  }
};

template <class T, DivisionKind kind>
using PerLane = std::conditional_t<
    !kOf<kind>.divides(), IsGreater<T>,
    std::conditional_t<std::is_integral_v<T>, DivideIntegers<T, kind>, DivideFloats<T, kind>>>;

}  // namespace
}  // namespace divv3::kernels
