// Divides operands that no one type holds: an int64 and a uint64, or either and a whole float. The
// uint64 kernel divides their magnitudes, and the signs are put back afterwards.
#pragma once

#include "cpu/kernels/rows.h"

namespace divv3::kernels {
namespace {

struct SignedMagnitude {
  U64 magnitude, is_negative;  // the second is a mask
};

// A piece of one operand's row. Lanes past its end repeat its first element.
class MagnitudePiece {
 public:
  static constexpr int64_t kElements = 256, kStep = kLanes<uint64_t>;

  DIVV3_INLINE MagnitudePiece(const Block& block, int64_t row, int64_t first, int64_t count,
                              MagnitudeDivision::Sign sign)
      : repeats_(block.column_stride == 0) {
    const char* const data = row_of(block, row) + first * block.column_stride;
    const auto split = [&](int64_t i, U64 bits) DIVV3_INLINE_LAMBDA {
      const bool is_int64 = sign == MagnitudeDivision::Sign::OfInt64;
      const U64 flip = is_int64 ? (U64)((I64)bits < 0) : U64{};
      magnitudes_[i / kStep] = (bits ^ flip) - flip;
      signs_[i / kStep] = sign == MagnitudeDivision::Sign::Negative ? ~U64{} : flip;
    };
    int64_t i = 0;
    for (; !repeats_ && i + kStep <= count; i += kStep) split(i, load<U64>(data + 8 * i));
    if (i == count) return;
    U64 tail = repeat_element<uint64_t>(data);
    if (!repeats_) __builtin_memcpy(&tail, data + 8 * i, 8 * (count - i));
    split(i, tail);
  }

  DIVV3_INLINE SignedMagnitude operator[](int64_t vector) const {
    return {magnitudes_[repeats_ ? 0 : vector], signs_[repeats_ ? 0 : vector]};
  }
  DIVV3_INLINE Block block() { return {reinterpret_cast<char*>(magnitudes_), repeats_ ? 0 : 8, 0}; }

 private:
  bool repeats_;
  U64 magnitudes_[kElements / kStep], signs_[kElements / kStep];
};

// From the trunc of the magnitudes to the rounding that is wanted, with signs.
DIVV3_INLINE QuotientAndRemainder<SignedMagnitude> with_signs(Rounding rounding, SignedMagnitude x,
                                                              SignedMagnitude y, U64 quotient,
                                                              U64 remainder) {
  const U64 is_opposed = x.is_negative ^ y.is_negative, lack = y.magnitude - remainder;
  U64 away{};  // from zero
  switch (rounding) {
    case Rounding::None:
    case Rounding::Trunc: break;
    case Rounding::Floor:
    case Rounding::ExactFloor: away = is_opposed & ~(U64)(remainder == 0); break;
    case Rounding::Ceil: away = ~is_opposed & ~(U64)(remainder == 0); break;
    case Rounding::Nearest: away = (U64)(remainder + (quotient & 1) > lack); break;
  }
  return {{quotient - away, is_opposed},
          {(lack & away) | (remainder & ~away), x.is_negative ^ away}};
}

// The sum of the two halves is the one rounding, and Dekker's Fast2Sum gives its error.
DIVV3_INLINE F64 as_double(SignedMagnitude value, bool rounds_to_odd) {
  const Pair<F64> parts = as_two_doubles<uint64_t>(value.magnitude);
  F64 rounded = parts.high + parts.low;
  if (rounds_to_odd) rounded = rounded_to_odd(rounded, parts.low - (rounded - parts.high));
  return with_sign(rounded, (F64)value.is_negative);
}

bool divide_by_magnitudes(const Rows& rows, const MagnitudeDivision& given, bool& fits) {
  using Result = MagnitudeDivision::Result;
  constexpr int64_t kElements = MagnitudePiece::kElements, kStep = MagnitudePiece::kStep;
  const MagnitudeDivision division = given;
  const Traits traits = traits_of(division.kind);
  bool no_zero = true;
  U64 is_outside{};
  for (int64_t row = 0; row < rows.rows; ++row) {
    for (int64_t first = 0; first < rows.columns; first += kElements) {
      const int64_t count = rows.columns - first < kElements ? rows.columns - first : kElements;
      const int64_t vectors = (count + kStep - 1) / kStep;
      MagnitudePiece x(rows.left, row, first, count, division.left);
      MagnitudePiece y(rows.right, row, first, count, division.right);
      U64 results[kMostOutputs][kElements / kStep] = {};
      const auto block = [&](int i) { return Block{reinterpret_cast<char*>(results[i]), 8, 0}; };
      // A kernel for a repeated divisor writes nothing if that is zero. Any other goes on.
      const bool has_zero = !run_rows<uint64_t, DivisionKind::DivMod>(
          {{block(0), block(1)}, x.block(), y.block(), vectors * kStep, 1, false});
      if (has_zero && division.result == Result::Integer) no_zero = false;

      const auto finish = [&](bool is_quotient) DIVV3_INLINE_LAMBDA {
        U64 finished[kElements / kStep];
        for (int64_t i = 0; i < vectors; ++i) {
          const auto both = with_signs(traits.rounding, x[i], y[i], results[0][i], results[1][i]);
          const SignedMagnitude value = is_quotient ? both.quotient : both.remainder;
          if (division.result == Result::Integer) {
            const U64 limit = (division.largest_negative & value.is_negative) |
                              (division.largest_positive & ~value.is_negative);
            is_outside |= (U64)(value.magnitude > limit);
            finished[i] = (value.magnitude ^ value.is_negative) - value.is_negative;
          } else {
            F64 number = as_double(value, division.result == Result::DoubleToOdd);
            if (has_zero) {  // the dividend is then a whole float, which is not zero
              const F64 by_zero = splat<F64>(is_quotient ? __builtin_inf() : __builtin_nan(""));
              number = y[i].magnitude == 0 ? with_sign(by_zero, (F64)x[i].is_negative) : number;
            }
            finished[i] = (U64)number;
          }
        }
        __builtin_memcpy(row_of(rows.out[!is_quotient], row) + 8 * first, finished, 8 * count);
      };
      if (traits.yield != Yield::Remainder) finish(/*is_quotient=*/true);
      if (traits.yield != Yield::Quotient) finish(/*is_quotient=*/false);
    }
  }
  if (any(is_outside)) fits = false;
  return no_zero;
}

}  // namespace
}  // namespace divv3::kernels
