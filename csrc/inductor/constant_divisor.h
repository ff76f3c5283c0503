// Quicker ways to divide integer vectors by a positive divisor that is known as the code is
// generated. Each gives the bits of RepeatedDivider, which takes what is left.
#pragma once

#include "cpu/arithmetic/functors.h"

namespace divv3::fused {
namespace {

using namespace kernels;

constexpr int bit_length(uint64_t value) { return value ? 64 - __builtin_clzll(value) : 0; }

// 2^k is 1 modulo 2^k - 1, so adding a value's upper bits to its lower k keeps its remainder. This
// counts such folds of 64 bits, and one more remainder, until the sum is below twice the modulus.
constexpr int folds_needed(uint64_t modulus) {
  const int k = bit_length(modulus);
  int folds = 1;
  for (uint64_t most = 2 * modulus + (~uint64_t{0} >> k); most >= 2 * modulus; ++folds)
    most = modulus + (most >> k);
  return folds;
}

// More than three folds cost as much as the multiplication.
constexpr bool is_worth_folding(uint64_t divisor) {
  return (divisor & (divisor + 1)) == 0 && bit_length(divisor) > 16 && bit_length(divisor) < 63 &&
         folds_needed(divisor) <= 3;
}

// Python's remainder by 2^k - 1. A signed value is first raised by 2^63, whose remainder is then
// taken off again.
template <class T, uint64_t modulus>
DIVV3_INLINE U64 remainder_by_folding(U64 value) {
  constexpr int k = bit_length(modulus);
  constexpr uint64_t kRaise = std::is_signed_v<T> ? uint64_t{1} << 63 : 0;
  U64 sum = (value & modulus) + ((value ^ kRaise) >> k) + (modulus - kRaise % modulus) % modulus;
  for (int fold = 1; fold < folds_needed(modulus); ++fold) sum = (sum & modulus) + (sum >> k);
  return (sum + ((sum + 1) >> k)) & modulus;
}

// For 64-bit lanes in [0, 2^31), as indices are. With s = 31 + ceil(log2(d)), the multiplier
// floor(2^s / d) + 1 has 32 bits, and is exact by theorem 4.2 of Granlund and Montgomery.
template <uint64_t divisor>
DIVV3_INLINE QuotientAndRemainder<U64> divide_indices(U64 value) {
  constexpr int kShift = 31 + bit_length(divisor - 1);
  const U64 quotient =
      multiply_low_halves(value, splat<U64>((uint64_t{1} << kShift) / divisor + 1)) >> kShift;
  return {quotient, value - multiply_low_halves(quotient, splat<U64>(divisor))};
}

// Raising a negative value by d - 1 turns the floor's shift into the trunc's.
template <class T, uint64_t divisor, class U>
DIVV3_INLINE QuotientAndRemainder<U> truncate_by_power_of_two(U value) {
  const U raised = value + ((U)((Vec<T>)value < 0) & (divisor - 1));
  return {(U)((Vec<T>)raised >> bit_length(divisor - 1)),
          value - (raised & ~LaneOf<U>(divisor - 1))};
}

template <class T, DivisionKind kind, uint64_t divisor>
DIVV3_INLINE Vec<T> divide_by_constant(Vec<T> dividend) {
  using U = Vec<std::make_unsigned_t<T>>;
  constexpr Rounding rounding = integer_rounding<T>(kOf<kind>.rounding);
  constexpr bool is_power_of_two = (divisor & (divisor - 1)) == 0;
  constexpr bool rounds_down = rounding == Rounding::Floor || rounding == Rounding::Trunc;
  const U value = (U)dividend;
  if constexpr (is_power_of_two && rounding == Rounding::Floor) {
    const U quotient = (U)(dividend >> bit_length(divisor - 1));
    return yielded<T, kind>(QuotientAndRemainder<U>{quotient, value & (divisor - 1)}).at[0];
  } else if constexpr (is_power_of_two && rounding == Rounding::Trunc) {
    return yielded<T, kind>(truncate_by_power_of_two<T, divisor>(value)).at[0];
  } else if constexpr (sizeof(T) == 8 && rounding == Rounding::Floor &&
                       kOf<kind>.yield == Yield::Remainder && is_worth_folding(divisor)) {
    return (Vec<T>)remainder_by_folding<T, divisor>(value);
  } else {
    if constexpr (sizeof(T) == 8 && rounds_down && divisor < uint64_t{1} << 31) {
      if (!any((I64)(value >> 31) > 0))
        return yielded<T, kind>(divide_indices<divisor>(value)).at[0];
    }
    return ByOneInteger<T, kind, false>(divisor)(dividend).at[0];
  }
}

}  // namespace
}  // namespace divv3::fused
