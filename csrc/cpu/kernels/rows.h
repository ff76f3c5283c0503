// Runs a functor along rows of any length, with either operand repeated or strided.
#pragma once

#include "cpu/kernels/functors.h"
#include "cpu/kernels/readers.h"
#include "cpu/kernels/repeated_divisor.h"

namespace divv3::kernels {
namespace {

DIVV3_INLINE int64_t row_at(const Rows& rows, int64_t turn) {
  return rows.backward ? rows.rows - 1 - turn : turn;
}

// Fills a row of at least one vector. `compute(i)` gives the vector that starts at element i.
// A tail is a vector that overlaps the one before it, so there is no second formula. It is
// computed first, because `out` may be an input.
template <int out_size, class Compute, class... Readers>
DIVV3_INLINE void fill_row(const Rows& rows, int64_t row, Compute compute,
                           const Readers&... readers) {
  constexpr int64_t step = kBytes / out_size;
  char* const out = row_of(rows.out, row);
  const int64_t whole = rows.columns & -step, last = rows.columns - step;
  const bool has_tail = whole != rows.columns;
  const U8 tail = has_tail ? (U8)compute(last) : U8{};
  if (rows.stream) {
    for (int64_t i = 0; i < whole; i += step) {
      (readers.prefetch_beyond(i), ...);
      stream(out + i * out_size, (U8)compute(i));
    }
    stream_fence();
  } else if (rows.backward) {
    for (int64_t i = whole - step; i >= 0; i -= step) store(out + i * out_size, compute(i));
  } else {
    for (int64_t i = 0; i < whole; i += step) store(out + i * out_size, compute(i));
  }
  if (has_tail) store(out + last * out_size, tail);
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

// `rows` is a copy, so that the compiler knows that no store changes it.
template <class T, class Functor, template <class> class Left, template <class> class Right>
DIVV3_INLINE bool apply_along(const Rows rows) {
  Functor functor;
  if constexpr (!Functor::kGivesMask) {
    // fill_row's choices would take longer than a row of a cache line or less.
    constexpr int64_t step = kBytes / sizeof(T), line = 64 / sizeof(T);
    if (rows.columns == step || rows.columns == line) {
      for (int64_t turn = 0; turn < rows.rows; ++turn) {
        const int64_t row = row_at(rows, turn);
        const Left<T> left(rows.left, row);
        const Right<T> right(rows.right, row);
        for (int64_t i = 0; i < line && i < rows.columns; i += step)
          store(row_of(rows.out, row) + i * sizeof(T), functor(left(i), right(i)));
      }
      return functor.succeeded();
    }
  }
  for (int64_t turn = 0; turn < rows.rows; ++turn) {
    const int64_t row = row_at(rows, turn);
    const Left<T> left(rows.left, row);
    const Right<T> right(rows.right, row);
    auto compute = [&](int64_t i) DIVV3_INLINE_LAMBDA { return functor(left(i), right(i)); };
    if constexpr (Functor::kGivesMask) {
      const auto packed = [&](int64_t i) DIVV3_INLINE_LAMBDA {
        return packed_masks<T, sizeof(T)>(compute, i) & 1;
      };
      fill_row<1>(rows, row, packed, left, right);
    } else {
      fill_row<sizeof(T)>(rows, row, compute, left, right);
    }
  }
  return functor.succeeded();
}

// Rows with one right operand each. Functors that gain from knowing it in advance specialise this.
template <class T, class Functor, class = void>
struct RepeatedRight {
  static bool run(const Rows& rows) { return apply_along<T, Functor, Contiguous, Repeating>(rows); }
};

template <class T, Arithmetic how>
struct RepeatedRight<T, DivideIntegers<T, how>> {
  template <bool negative>
  static void multiply_and_shift(const Rows rows, int64_t row, T value) {
    const RepeatedDivisor<T, how == Arithmetic::Floor, negative> divisor(value);
    const Contiguous<T> left(rows.left, row);
    const auto compute = [&](int64_t i) DIVV3_INLINE_LAMBDA { return divisor.divide(left(i)); };
    fill_row<sizeof(T)>(rows, row, compute, left);
  }

  static bool run(const Rows& rows) {
    for (int64_t turn = 0; turn < rows.rows; ++turn) {
      const int64_t row = row_at(rows, turn);
      const T value = load<T>(row_of(rows.right, row));
      if (value == 0) return false;
      if (value > 0) {
        multiply_and_shift<false>(rows, row, value);
      } else if constexpr (std::is_signed_v<T>) {
        multiply_and_shift<true>(rows, row, value);
      }
    }
    return true;
  }
};

template <class T, Arithmetic how>
struct RepeatedRight<T, DivideFloats<T, how>, std::enable_if_t<kIs16BitFloat<T>>> {
  static bool run(const Rows rows) {
    for (int64_t turn = 0; turn < rows.rows; ++turn) {
      const int64_t row = row_at(rows, turn);
      const char* const right = row_of(rows.right, row);
      F32 value = rows.right_is_float ? repeat_element<float>(right)
                                      : T::widen(repeat_element<T>(right)).low;
      // BFloat16::narrow could carry out of a NaN's lower half.
      value = value == value ? value : splat<F32>(__builtin_nanf(""));
      const Contiguous<T> left(rows.left, row);
      const auto compute = [&](int64_t i) DIVV3_INLINE_LAMBDA {
        return divide_16_bit_floats<T, how>(left(i), {value, value});
      };
      fill_row<sizeof(T)>(rows, row, compute, left);
    }
    return true;
  }
};

template <class T, class Functor>
__attribute__((noinline)) bool run_vectors(const Rows& rows) {
  const int64_t left_step = rows.left.column_stride, right_step = rows.right.column_stride;
  if constexpr (sizeof(T) >= kNarrowestStrided) {
    const auto is_gap = [](int64_t step) { return step != 0 && step != sizeof(T); };
    if (is_gap(left_step) || is_gap(right_step)) {
      return apply_along<T, Functor, Strided, Strided>(rows);
    }
  }
  if (right_step == 0) return RepeatedRight<T, Functor>::run(rows);
  if (left_step == 0) return apply_along<T, Functor, Repeating, Contiguous>(rows);
  return apply_along<T, Functor, Contiguous, Contiguous>(rows);
}

// Columns `first` and on of one row.
Rows part_of(Rows rows, int64_t row, int64_t first, int64_t columns) {
  for (Block* block : {&rows.out, &rows.left, &rows.right}) {
    block->data = row_of(*block, row) + first * block->column_stride;
  }
  rows.columns = columns;
  rows.rows = 1;
  return rows;
}

// A row shorter than a vector is padded with its first elements, which adds no zero divisor.
template <class T, int out_size>
__attribute__((noinline)) bool run_padded(const Rows& row, RowKernel kernel) {
  constexpr int vectors = sizeof(T) / out_size;
  Elements<T> left[vectors], right[vectors];
  U8 out;
  const auto padded = [&](Elements<T>* buffer, const Block& source) {
    if (source.column_stride == 0) return source;
    for (int i = 0; i < vectors; ++i) buffer[i] = repeat_element<T>(source.data);
    char* const data = reinterpret_cast<char*>(buffer);
    for (int64_t i = 1; i < row.columns; ++i) {
      __builtin_memcpy(data + i * sizeof(T), source.data + i * source.column_stride, sizeof(T));
    }
    return Block{data, sizeof(T), 0};
  };
  const bool no_zero = kernel({{reinterpret_cast<char*>(&out), out_size, 0},
                               padded(left, row.left),
                               padded(right, row.right),
                               kBytes / out_size,
                               1,
                               row.right_is_float,
                               false});
  __builtin_memcpy(row.out.data, &out, row.columns * out_size);
  return no_zero;
}

template <class T, class Functor>
bool run_rows(const Rows& rows) {
  constexpr int out_size = Functor::kGivesMask ? 1 : sizeof(T);
  const auto run_part = [](const Rows& part) {
    if (part.columns >= kBytes / out_size) return run_vectors<T, Functor>(part);
    return part.columns == 0 || run_padded<T, out_size>(part, run_vectors<T, Functor>);
  };
  if (rows.columns >= kBytes / out_size && !rows.stream) return run_vectors<T, Functor>(rows);
  bool no_zero = true;
  for (int64_t row = 0; row < rows.rows; ++row) {
    // Streaming stores need an aligned address, so the elements before the first one go apart.
    const int64_t gap = -reinterpret_cast<uintptr_t>(row_of(rows.out, row)) % 64;
    const bool aligns = rows.stream && gap % out_size == 0 && gap / out_size < rows.columns;
    Rows head = part_of(rows, row, 0, aligns ? gap / out_size : rows.columns);
    head.stream = false;
    no_zero &= run_part(head);
    if (aligns) no_zero &= run_part(part_of(rows, row, head.columns, rows.columns - head.columns));
  }
  return no_zero;
}

}  // namespace
}  // namespace divv3::kernels
