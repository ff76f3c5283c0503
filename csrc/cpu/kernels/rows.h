// Runs a division kind along rows of any length, with either operand repeated.
#pragma once

#include "cpu/arithmetic/functors.h"
#include "cpu/kernels/kernels.h"
#ifdef DIVV3_NEON
#include "cpu/kernels/scalar_rows.h"
#endif

namespace divv3::kernels {
namespace {

// Gives a function from an index to the vector that starts at that element of the row.
template <class T, bool repeats = false>
DIVV3_INLINE auto reader(const Block& block, int64_t row) {
  const char* const data = row_of(block, row);
  if constexpr (repeats) {
    return [value = repeat_element<T>(data)](int64_t) DIVV3_INLINE_LAMBDA { return value; };
  } else {
    return [data](int64_t i)
               DIVV3_INLINE_LAMBDA { return load<Elements<T>>(data + i * sizeof(T)); };
  }
}

DIVV3_INLINE int64_t row_at(const Rows& rows, int64_t turn) {
  return rows.backward ? rows.rows - 1 - turn : turn;
}

template <class V, int count>
DIVV3_INLINE void store_outputs(const Rows& rows, int64_t row, int64_t offset,
                                const Outputs<V, count>& values) {
#pragma GCC unroll 4
  for (int output = 0; output < count; ++output)
    store(row_of(rows.out[output], row) + offset, values.at[output]);
}

// Fills a row of at least one vector. `compute(i)` gives the Outputs that start at element i.
// A tail is a vector that overlaps the one before it, so there is no second formula. It is
// computed first, because an output may be an input.
template <int out_size, class Compute>
DIVV3_INLINE void fill_row(const Rows& rows, int64_t row, Compute compute) {
  using Values = decltype(compute(0));
  constexpr int64_t step = kBytes / out_size;
  const int64_t whole = rows.columns & -step, last = rows.columns - step;
  const bool has_tail = whole != rows.columns;
  const Values tail = has_tail ? compute(last) : Values{};
  const int64_t advance = rows.backward ? -step : step, end = rows.backward ? -step : whole;
  for (int64_t i = rows.backward ? whole - step : 0; i != end; i += advance)
    store_outputs(rows, row, i * out_size, compute(i));
  if (has_tail) store_outputs(rows, row, last * out_size, tail);
}

// Packs `vectors` masks of T, from element i on, into one.
template <class T, int vectors, class Compute>
DIVV3_INLINE U8 packed_masks(Compute& compute, int64_t i) {
  if constexpr (vectors == 1) {
    return (U8)compute(i);
  } else {
    // A statement of its own, so that memory is read in rising order.
    const U8 low = packed_masks<T, vectors / 2>(compute, i);
    return pack_masks(low, packed_masks<T, vectors / 2>(compute, i + vectors / 2 * kLanes<T>));
  }
}

// The loops work on a copy of `given`, so that the compiler knows that no store changes it.
template <class T, DivisionKind kind, bool left_repeats, bool right_repeats>
__attribute__((noinline)) bool run_per_lane(const Rows& given) {
  const Rows rows = given;
  PerLane<T, kind> functor;
  if constexpr (kOf<kind>.is_true_division() && std::is_floating_point_v<T>) {
    // Next to so little arithmetic, fill_row's choices are slow on rows of a cache line or less.
    constexpr int64_t step = kBytes / sizeof(T), line = 64 / sizeof(T);
    if (rows.columns == step || rows.columns == line) {
      for (int64_t turn = 0; turn < rows.rows; ++turn) {
        const int64_t row = row_at(rows, turn);
        const auto left = reader<T, left_repeats>(rows.left, row);
        const auto right = reader<T, right_repeats>(rows.right, row);
        for (int64_t i = 0; i < line && i < rows.columns; i += step)
          store_outputs(rows, row, i * sizeof(T), functor(left(i), right(i)));
      }
      return true;
    }
  }
  for (int64_t turn = 0; turn < rows.rows; ++turn) {
    const int64_t row = row_at(rows, turn);
    const auto left = reader<T, left_repeats>(rows.left, row);
    const auto right = reader<T, right_repeats>(rows.right, row);
    auto compute = [&](int64_t i) DIVV3_INLINE_LAMBDA { return functor(left(i), right(i)); };
    if constexpr (kOf<kind>.divides()) {
      fill_row<sizeof(T)>(rows, row, compute);
    } else {
      const auto packed = [&](int64_t i) DIVV3_INLINE_LAMBDA {
        return Outputs<U8, 1>{
            {masks_in_order<sizeof(T)>(packed_masks<T, sizeof(T)>(compute, i)) & 1}};
      };
      fill_row<1>(rows, row, packed);
    }
  }
  return functor.succeeded();
}

// Contiguous 64-bit integers, where they are divided in halves. The steps form a chain too long
// for the processor to overlap vectors by itself, so each divisor's reciprocal starts a turn early,
// and remainders follow in a pass of their own.
// Small and large operands get a loop each, which keeps the constants of each in registers.
template <class T, DivisionKind kind>
__attribute__((noinline)) bool run_pipelined(const Rows& given) {
  constexpr Rounding rounding = integer_rounding<T>(kOf<kind>.rounding);
  constexpr int64_t step = kLanes<T>, kLargeStretch = 64 * step;
  const Rows rows = given;
  const int64_t whole = rows.columns & -step, last = rows.columns - step;
  ZeroWatch<uint64_t> zeros;
  for (int64_t row = 0; row < rows.rows; ++row) {
    const auto left = reader<uint64_t>(rows.left, row), right = reader<uint64_t>(rows.right, row);
    const auto write = [&](int64_t i, QuotientAndRemainder<U64> division) DIVV3_INLINE_LAMBDA {
      zeros.show(right(i));
      store_outputs(rows, row, i * sizeof(T), yielded<T, kind>(division));
    };
    QuotientAndRemainder<U64> tail{};  // as in fill_row
    if (whole != rows.columns) {
      zeros.show(right(last));
      tail = IntegerDivider<T, rounding>{}(left(last), right(last));
    }
    for (int64_t i = 0; i < whole;) {
      for (; i < whole && fit_a_double<T>(left(i), right(i)); i += step)
        write(i, divide_in_double<rounding>(left(i), right(i)));
      if (i == whole) break;
      const int64_t first = i, end = whole - i < kLargeStretch ? whole : i + kLargeStretch;
      U64 quotients[kLargeStretch / step];
      WideDivisor next = wide_divisor<T>(right(i));
      for (U64* quotient = quotients; i < end; i += step) {
        const WideDivisor divisor = next;
        next = wide_divisor<T>(right(i + step < last ? i + step : last));
        *quotient++ = divide_by_estimate_in_halves<T, kEstimated<rounding>>(left(i), divisor);
      }
      i = first;
      for (const U64* quotient = quotients; i < end; i += step, ++quotient)
        write(i, finish_estimate<T, rounding>(*quotient, left(i), right(i)));
    }
    if (whole != rows.columns) store_outputs(rows, row, last * sizeof(T), yielded<T, kind>(tail));
  }
  return !zeros.saw_zero();
}

template <class T, class Functor>
DIVV3_INLINE void fill_row_by(Functor functor, const Rows& rows, int64_t row) {
  const auto left = reader<T>(rows.left, row);
  fill_row<sizeof(T)>(rows, row, [&](int64_t i) DIVV3_INLINE_LAMBDA { return functor(left(i)); });
}

// Rows with one right operand each.
template <class T, DivisionKind kind>
__attribute__((noinline)) bool run_by_one(const Rows& given) {
  constexpr bool needs_remainder =
      kOf<kind>.rounding == Rounding::ExactFloor || kind == DivisionKind::Fmod;
  if constexpr (kOf<kind>.divides() && kOf<kind>.steps != Steps::Narrow &&
                (std::is_integral_v<T> || kIs16BitFloat<T> || needs_remainder)) {
    const Rows rows = given;
    for (int64_t turn = 0; turn < rows.rows; ++turn) {
      const int64_t row = row_at(rows, turn);
      const char* const right = row_of(rows.right, row);
      if constexpr (kIs16BitFloat<T>) {
        const float divisor =
            rows.right_is_float ? load<float>(right) : T::widen(repeat_element<T>(right)).low[0];
        fill_row_by<T>(ByOneFloat<T, kind>(divisor), rows, row);
      } else if constexpr (std::is_floating_point_v<T>) {
        fill_row_by<T>(ByOneFloat<T, kind>(load<T>(right)), rows, row);
      } else if (const T divisor = load<T>(right); divisor == 0) {
        return false;
      } else if (divisor > 0) {
        fill_row_by<T>(ByOneInteger<T, kind, false>(divisor), rows, row);
      } else if constexpr (std::is_signed_v<T>) {
        fill_row_by<T>(ByOneInteger<T, kind, true>(divisor), rows, row);
      }
    }
    return true;
  } else {
    return run_per_lane<T, kind, false, true>(given);
  }
}

// For rows of at least one vector.
template <class T, DivisionKind kind>
bool run_vectors(const Rows& rows) {
  if (rows.right.column_stride == 0) return run_by_one<T, kind>(rows);
  if (rows.left.column_stride == 0) return run_per_lane<T, kind, true, false>(rows);
  if constexpr (std::is_integral_v<T> && sizeof(T) == 8 && !kHas64BitArithmetic &&
                kOf<kind>.divides()) {
    return run_pipelined<T, kind>(rows);
  } else {
    return run_per_lane<T, kind, false, false>(rows);
  }
}

// A row shorter than a vector is padded with its first element, which adds no zero divisor.
template <class T, int out_size, int outputs>
__attribute__((noinline)) bool run_padded(RowKernel kernel, const Rows& rows) {
  constexpr int64_t kColumns = kBytes / out_size;
  for (int64_t row = 0; row < rows.rows; ++row) {
    alignas(kBytes) char left[kColumns * sizeof(T)], right[sizeof left], out[kMostOutputs][kBytes];
    const auto pad = [&](char* buffer, const Block& block) -> Block {
      char* const data = row_of(block, row);
      if (block.column_stride == 0) return {data, 0, 0};
      for (int64_t i = 0; i < kColumns; i += kLanes<T>)
        store(buffer + i * sizeof(T), repeat_element<T>(data));
      __builtin_memcpy(buffer, data, rows.columns * sizeof(T));
      return {buffer, sizeof(T), 0};
    };
    const Rows padded{{{out[0], out_size, 0}, {out[1], out_size, 0}},
                      pad(left, rows.left),
                      pad(right, rows.right),
                      kColumns,
                      1,
                      rows.right_is_float};
    if (!kernel(padded)) return false;
    for (int i = 0; i < outputs; ++i)
      __builtin_memcpy(row_of(rows.out[i], row), out[i], rows.columns * out_size);
  }
  return true;
}

template <class T, DivisionKind kind>
bool run_rows(const Rows& rows) {
#ifdef DIVV3_NEON
  if constexpr (std::is_integral_v<T> && sizeof(T) == 8 && kOf<kind>.divides()) {
    if (rows.right.column_stride == 0) return run_scalars_by_one<T, kind>(rows);
    if (!kLanesBeatScalars) return run_scalars<T, kind>(rows);
  }
#endif
  constexpr int out_size = kOf<kind>.divides() ? sizeof(T) : 1;
  if (rows.columns >= kBytes / out_size) return run_vectors<T, kind>(rows);
  return run_padded<T, out_size, kOf<kind>.outputs()>(run_vectors<T, kind>, rows);
}

}  // namespace
}  // namespace divv3::kernels
