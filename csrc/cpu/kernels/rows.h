// Runs a division kind along rows of any length, with either operand repeated or strided.
#pragma once

#include "cpu/arithmetic/functors.h"
#include "cpu/kernels/readers.h"
#ifdef DIVV3_NEON
#include "cpu/kernels/scalar_rows.h"
#endif

namespace divv3::kernels {
namespace {

template <class T, DivisionKind kind>
constexpr int kOutSize = kOf<kind>.divides() ? sizeof(T) : 1;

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
template <int out_size, class Compute, class... Readers>
DIVV3_INLINE void fill_row(const Rows& rows, int64_t row, Compute compute,
                           const Readers&... readers) {
  using Values = decltype(compute(0));
  constexpr int64_t step = kBytes / out_size;
  const int64_t whole = rows.columns & -step, last = rows.columns - step;
  const bool has_tail = whole != rows.columns;
  const Values tail = has_tail ? compute(last) : Values{};
  if (sizeof(Values) == kBytes && (Readers::kSuitsStreaming && ...) && rows.stream) {
    for (int64_t i = 0; i < whole; i += step) {
      (readers.prefetch_beyond(i), ...);
      stream(row_of(rows.out[0], row) + i * out_size, (U8)compute(i).at[0]);
    }
    stream_fence();
  } else {
    const int64_t advance = rows.backward ? -step : step, end = rows.backward ? -step : whole;
    for (int64_t i = rows.backward ? whole - step : 0; i != end; i += advance)
      store_outputs(rows, row, i * out_size, compute(i));
  }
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
template <class T, DivisionKind kind, template <class> class Left, template <class> class Right>
__attribute__((noinline)) bool run_per_lane(const Rows& given) {
  const Rows rows = given;
  PerLane<T, kind> functor;
  if constexpr (kOf<kind>.is_true_division() && std::is_floating_point_v<T>) {
    // Next to so little arithmetic, fill_row's choices are slow on rows of a cache line or less.
    constexpr int64_t step = kBytes / sizeof(T), line = 64 / sizeof(T);
    if (rows.columns == step || rows.columns == line) {
      for (int64_t turn = 0; turn < rows.rows; ++turn) {
        const int64_t row = row_at(rows, turn);
        const Left<T> left(rows.left, row);
        const Right<T> right(rows.right, row);
        for (int64_t i = 0; i < line && i < rows.columns; i += step)
          store_outputs(rows, row, i * sizeof(T), functor(left(i), right(i)));
      }
      return true;
    }
  }
  for (int64_t turn = 0; turn < rows.rows; ++turn) {
    const int64_t row = row_at(rows, turn);
    const Left<T> left(rows.left, row);
    const Right<T> right(rows.right, row);
    auto compute = [&](int64_t i) DIVV3_INLINE_LAMBDA { return functor(left(i), right(i)); };
    if constexpr (kOf<kind>.divides()) {
      fill_row<sizeof(T)>(rows, row, compute, left, right);
    } else {
      const auto packed = [&](int64_t i) DIVV3_INLINE_LAMBDA {
        return Outputs<U8, 1>{{packed_masks<T, sizeof(T)>(compute, i) & 1}};
      };
      fill_row<1>(rows, row, packed, left, right);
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
    const Contiguous<uint64_t> left(rows.left, row), right(rows.right, row);
    const auto write = [&](int64_t i, Division<U64> division) DIVV3_INLINE_LAMBDA {
      zeros.show(right(i));
      store_outputs(rows, row, i * sizeof(T), yielded<T, kind>(division));
    };
    Division<U64> tail{};  // as in fill_row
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
  const Contiguous<T> left(rows.left, row);
  const auto compute = [&](int64_t i) DIVV3_INLINE_LAMBDA { return functor(left(i)); };
  fill_row<sizeof(T)>(rows, row, compute, left);
}

// Rows with one right operand each.
template <class T, DivisionKind kind>
__attribute__((noinline)) bool run_by_one(const Rows& given) {
  if constexpr (kOf<kind>.divides() && kOf<kind>.steps != Steps::Narrow &&
                (std::is_integral_v<T> || kIs16BitFloat<T> || kind == DivisionKind::Remainder)) {
    const Rows rows = given;
    for (int64_t turn = 0; turn < rows.rows; ++turn) {
      const int64_t row = row_at(rows, turn);
      const char* const right = row_of(rows.right, row);
      if constexpr (kIs16BitFloat<T>) {
        const F32 divisor = rows.right_is_float ? repeat_element<float>(right)
                                                : T::widen(repeat_element<T>(right)).low;
        fill_row_by<T>(ByOneFloat<T, kind>(divisor), rows, row);
      } else if constexpr (std::is_floating_point_v<T>) {
        fill_row_by<T>(RemainderByOneFloat<T>(load<T>(right)), rows, row);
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
    return run_per_lane<T, kind, Contiguous, Repeating>(given);
  }
}

template <class T>
DIVV3_INLINE bool is_non_contiguous(const Rows& rows) {
  const auto is_strided = [](int64_t step) { return step != 0 && step != sizeof(T); };
  return is_strided(rows.left.column_stride) || is_strided(rows.right.column_stride);
}

template <class T, DivisionKind kind>
bool run_vectors(const Rows& rows) {
  const int64_t left_stride = rows.left.column_stride, right_stride = rows.right.column_stride;
  if constexpr (sizeof(T) >= kNarrowestStrided) {
    if (is_non_contiguous<T>(rows)) return run_per_lane<T, kind, Strided, Strided>(rows);
  }
  if (right_stride == 0) return run_by_one<T, kind>(rows);
  if (left_stride == 0) return run_per_lane<T, kind, Repeating, Contiguous>(rows);
  if constexpr (std::is_integral_v<T> && sizeof(T) == 8 && !kHas64BitArithmetic &&
                kOf<kind>.divides()) {
    if (!rows.stream) return run_pipelined<T, kind>(rows);
  }
  return run_per_lane<T, kind, Contiguous, Contiguous>(rows);
}

// A kernel for rows of at least one vector, which if streamed start at an aligned address.
struct VectorKernel {
  RowKernel run;
  int in_size, out_size, outputs;

  DIVV3_INLINE int64_t shortest_row() const { return kBytes >> __builtin_ctz(out_size); }
};

// Columns `first` and on of one row.
DIVV3_INLINE Rows part_of(Rows rows, int outputs, int64_t row, int64_t first, int64_t columns) {
  const auto advance = [&](Block& block) {
    block.data = row_of(block, row) + first * block.column_stride;
  };
  for (int output = 0; output < outputs; ++output) advance(rows.out[output]);
  advance(rows.left);
  advance(rows.right);
  rows.columns = columns;
  rows.rows = 1;
  return rows;
}

// A row shorter than a vector is padded with its first element, which adds no zero divisor.
bool run_padded(const VectorKernel& kernel, const Rows& row) {
  U8 left[8], right[8], out[kMostOutputs];  // a vector of bools takes 8 of the widest inputs
  Rows padded = row;
  padded.columns = kernel.shortest_row();
  padded.stream = false;
  const auto pad = [&](U8* buffer, Block& block) {
    if (block.column_stride == 0) return;
    char* const data = reinterpret_cast<char*>(buffer);
    with_size(kernel.in_size, [&](auto element) {
      using T = decltype(element);
      for (int64_t i = 0; i < padded.columns; i += kLanes<T>)
        store(data + i * sizeof(T), repeat_element<T>(block.data));
      for (int64_t i = 1; i < row.columns; ++i)
        store(data + i * sizeof(T), load<T>(block.data + i * block.column_stride));
    });
    block = {data, kernel.in_size, 0};
  };
  pad(left, padded.left);
  pad(right, padded.right);
  for (int i = 0; i < kernel.outputs; ++i) padded.out[i].data = reinterpret_cast<char*>(out + i);
  const bool no_zero = kernel.run(padded);
  for (int i = 0; i < kernel.outputs; ++i)
    __builtin_memcpy(row.out[i].data, out + i, row.columns * kernel.out_size);
  return no_zero;
}

__attribute__((noinline)) bool run_row_by_row(const VectorKernel& kernel, const Rows& rows) {
  const auto run_part = [&](const Rows& part) {
    if (part.columns >= kernel.shortest_row()) return kernel.run(part);
    return part.columns == 0 || run_padded(kernel, part);
  };
  if (rows.rows == 1 && !rows.stream) return run_part(rows);
  bool no_zero = true;
  for (int64_t row = 0; row < rows.rows; ++row) {
    // Streaming stores need an aligned address, so the elements before the first one go apart.
    const int64_t gap = -reinterpret_cast<uintptr_t>(row_of(rows.out[0], row)) % 64;
    const int size = kernel.out_size;
    const bool aligns = rows.stream && gap % size == 0 && gap / size < rows.columns;
    Rows head = part_of(rows, kernel.outputs, row, 0, aligns ? gap / size : rows.columns);
    head.stream = false;
    no_zero &= run_part(head);
    if (aligns)
      no_zero &=
          run_part(part_of(rows, kernel.outputs, row, head.columns, rows.columns - head.columns));
  }
  return no_zero;
}

template <class T, DivisionKind kind>
bool run_rows(const Rows& rows) {
#ifdef DIVV3_NEON
  // NEON does not multiply 64-bit lanes, and collects others with gaps one by one.
  if constexpr (std::is_integral_v<T> && sizeof(T) >= 4 && kOf<kind>.divides()) {
    if (sizeof(T) == 8 || is_non_contiguous<T>(rows)) {
      if (rows.right.column_stride == 0) return run_scalars_by_one<T, kind>(rows);
      if (!kLanesBeatScalars) return run_scalars<T, kind>(rows);
    }
  }
#endif
  constexpr int out_size = kOutSize<T, kind>;
  if (rows.columns >= kBytes / out_size && !rows.stream) return run_vectors<T, kind>(rows);
  return run_row_by_row({run_vectors<T, kind>, sizeof(T), out_size, kOf<kind>.outputs()}, rows);
}

}  // namespace
}  // namespace divv3::kernels
