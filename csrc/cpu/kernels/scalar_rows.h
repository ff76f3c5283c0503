// Rows of 64-bit integers on Arm's scalar unit. No element passes through a vector register, since
// on some cores the way there takes a turn of the pipe that divides.
#pragma once

#include "cpu/arithmetic/functors.h"
#include "cpu/kernels/kernels.h"

namespace divv3::kernels {
namespace {

// `divide(dividend)` is called for each element in turn. An output may be an input, so the compiler
// pairs loads and stores only if all loads of a turn come first.
template <class T, DivisionKind kind, class Divide>
DIVV3_INLINE void fill_by_scalars(const Rows& rows, int64_t row, int64_t left_stride,
                                  Divide divide) {
  constexpr int outputs = kOf<kind>.outputs();
  const char* left = row_of(rows.left, row);
  char *first = row_of(rows.out[0], row), *last = row_of(rows.out[outputs - 1], row);
  const auto turn = [&](auto... i) DIVV3_INLINE_LAMBDA {
    const decltype(divide(T{})) done[] = {divide(load<T>(left + i * left_stride))...};
    if (kOf<kind>.yield != Yield::Remainder)
      (store<T>(first + i * sizeof(T), done[i].quotient), ...);
    if (kOf<kind>.yield != Yield::Quotient)
      (store<T>(last + i * sizeof(T), done[i].remainder), ...);
    left += int64_t{sizeof...(i)} * left_stride;
    first += sizeof...(i) * sizeof(T), last += sizeof...(i) * sizeof(T);
  };
  for (int64_t turns = rows.columns / 4; turns > 0; --turns) turn(0, 1, 2, 3);
  for (int64_t turns = rows.columns % 4; turns > 0; --turns) turn(0);
}

template <class T, DivisionKind kind>
__attribute__((noinline)) bool run_scalars(const Rows& given) {
  using U = std::make_unsigned_t<T>;
  const Rows rows = given;
  bool no_zero = true;
  for (int64_t row = 0; row < rows.rows; ++row) {
    const char* right = row_of(rows.right, row);
    const auto divide = [&](U dividend) DIVV3_INLINE_LAMBDA {
      const U divisor = load<U>(right);
      right += rows.right.column_stride;
      if (__builtin_expect(divisor == 0, 0)) {
        asm volatile("");  // keeps the branch, which is one instruction where a flag takes three
        no_zero = false;
      }
      constexpr Rounding rounding = integer_rounding<T>(kOf<kind>.rounding);
      return divide_scalars<T, rounding, kOf<kind>.yield>(dividend, divisor);
    };
    fill_by_scalars<T, kind>(rows, row, rows.left.column_stride, divide);
  }
  return no_zero;
}

template <class T, DivisionKind kind>
__attribute__((noinline)) bool run_scalars_by_one(const Rows& given) {
  constexpr Rounding rounding = integer_rounding<T>(kOf<kind>.rounding);
  const Rows rows = given;
  for (int64_t row = 0; row < rows.rows; ++row) {
    const auto fill = [&](auto divider) DIVV3_INLINE_LAMBDA {
      fill_by_scalars<T, kind>(rows, row, sizeof(T), [&](uint64_t dividend) DIVV3_INLINE_LAMBDA {
        const auto [quotient, remainder] = divider(Vec<uint64_t, 8>{dividend});
        return QuotientAndRemainder<uint64_t>{quotient[0], remainder[0]};
      });
    };
    if (const T divisor = load<T>(row_of(rows.right, row)); divisor == 0) {
      return false;
    } else if (divisor > 0) {
      fill(RepeatedDivider<T, rounding, false, 8>(divisor));
    } else if constexpr (std::is_signed_v<T>) {
      fill(RepeatedDivider<T, rounding, true, 8>(divisor));
    }
  }
  return true;
}

}  // namespace
}  // namespace divv3::kernels
