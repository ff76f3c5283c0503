// Moves strided elements to and from the contiguous buffers that the row kernels read.
#pragma once

#include "cpu/arithmetic/elements.h"
#include "cpu/kernels/kernels.h"

namespace divv3::kernels {
namespace {

// Every instruction set shuffles 16 bytes in one step.
constexpr int kSquareBytes = 16;
constexpr int kCacheLineBytes = 64;

template <class T>
DIVV3_INLINE void copy_elements(const Block& target, const Block& source, int64_t columns,
                                int64_t rows) {
  const int64_t target_step = target.column_stride, source_step = source.column_stride;
  for (int64_t row = 0; row < rows; ++row) {
    char* to = row_of(target, row);
    const char* from = row_of(source, row);
#pragma GCC unroll 4
    for (int64_t column = 0; column < columns; ++column) {
      __builtin_memcpy(to + column * target_step, from + column * source_step, sizeof(T));
    }
  }
}

// Every other element, as of one channel of two. The gap after the last element is not read.
template <class T>
DIVV3_INLINE void copy_alternate(const Block& target, const Block& source, int64_t columns,
                                 int64_t rows) {
  for (int64_t row = 0; row < rows; ++row) {
    char* to = row_of(target, row);
    char* from = row_of(source, row);
    int64_t left = columns;
    for (; left > kLanes<T>; left -= kLanes<T>, to += kBytes, from += 2 * kBytes) {
      store(to, shuffle<EvenLanes>(load<Vec<T>>(from), load<Vec<T>>(from + kBytes)));
    }
    copy_elements<T>({to, sizeof(T), 0}, {from, 2 * sizeof(T), 0}, left, 1);
  }
}

// Each row is one element repeated. A store that runs over is overwritten by the next row's.
template <class T, int bytes>
DIVV3_INLINE void spread_elements(char* buffer, Block source, int64_t columns, int64_t rows) {
  const int64_t row_bytes = columns * sizeof(T);
  if (row_bytes <= bytes) {
#pragma GCC unroll 4
    for (int64_t row = 0; row < rows; ++row) {
      store(buffer + row * row_bytes, repeat_element<T, bytes>(row_of(source, row)));
    }
    return;
  }
  for (int64_t row = 0; row < rows; ++row) {
    const auto value = repeat_element<T, bytes>(row_of(source, row));
    for (int64_t offset = 0; offset < row_bytes; offset += bytes)
      store(buffer + row * row_bytes + offset, value);
  }
}

// Zipping the upper half of the lines into the lower half, log2(lines) times, transposes them.
template <class T>
DIVV3_INLINE void transpose_square(char* to, int64_t to_stride, const char* from,
                                   int64_t from_stride) {
  constexpr int lines = kSquareBytes / sizeof(T);
  using Line = Vec<typename LaneFor<T>::type, kSquareBytes>;
  Line square[lines], zipped[lines];
#pragma GCC unroll 16
  for (int i = 0; i < lines; ++i) square[i] = load<Line>(from + i * from_stride);
#pragma GCC unroll 4
  for (int round = 1; round < lines; round *= 2) {
#pragma GCC unroll 8
    for (int i = 0; i < lines / 2; ++i) {
      zipped[2 * i] = shuffle<Zip<0>>(square[i], square[i + lines / 2]);
      zipped[2 * i + 1] = shuffle<Zip<1>>(square[i], square[i + lines / 2]);
    }
#pragma GCC unroll 16
    for (int i = 0; i < lines; ++i) square[i] = zipped[i];
  }
#pragma GCC unroll 16
  for (int i = 0; i < lines; ++i) store(to + i * to_stride, square[i]);
}

// The source is contiguous down its columns. Each of its cache lines is used up before the next
// is touched, because lines a power of two apart evict each other.
template <class T>
DIVV3_INLINE void transpose(Block target, Block source, int64_t columns, int64_t rows) {
  constexpr int64_t side = kSquareBytes / sizeof(T), kAhead = side > 8 ? side : 8;
  for (int64_t next_column = 0; next_column < columns; next_column += side) {
    // The last square overlaps the one before it.
    const int64_t column = next_column + side <= columns ? next_column : columns - side;
    // The processor does not foresee jumps from page to page.
    for (int64_t ahead = column + kAhead; ahead < column + kAhead + side; ++ahead) {
      for (int64_t offset = 0; offset < rows * int64_t{sizeof(T)}; offset += kCacheLineBytes)
        prefetch(source.data, ahead * source.column_stride + offset);
    }
    for (int64_t next_row = 0; next_row < rows; next_row += side) {
      const int64_t row = next_row + side <= rows ? next_row : rows - side;
      transpose_square<T>(
          target.data + row * target.row_stride + column * sizeof(T), target.row_stride,
          source.data + column * source.column_stride + row * sizeof(T), source.column_stride);
    }
  }
}

template <class T>
void copy_block(Block target, Block source, int64_t columns, int64_t rows) {
  constexpr int64_t size = sizeof(T);
  constexpr int64_t side = kSquareBytes / size;
  const int64_t row_bytes = columns * size;
  const bool repeats = source.column_stride == 0;
  if (repeats && target.row_stride == row_bytes) {
    if (row_bytes > kSquareBytes)
      return spread_elements<T, kBytes>(target.data, source, columns, rows);
    return spread_elements<T, kSquareBytes>(target.data, source, columns, rows);
  }
  if (target.column_stride == size && source.row_stride == size && columns >= side &&
      rows >= side) {
    return transpose<T>(target, source, columns, rows);
  }
  if constexpr (size < kSquareBytes) {
    if (target.column_stride == size && source.column_stride == 2 * size && columns > kLanes<T>) {
      return copy_alternate<T>(target, source, columns, rows);
    }
  }
  if (target.column_stride == size && (repeats || source.column_stride == size) &&
      row_bytes >= kSquareBytes) {
    using Piece = Vec<typename LaneFor<T>::type, kSquareBytes>;
    for (int64_t row = 0; row < rows; ++row) {
      const char* from = row_of(source, row);
      const auto move = [&](int64_t i) DIVV3_INLINE_LAMBDA {
        store(row_of(target, row) + i,
              repeats ? repeat_element<T, kSquareBytes>(from) : load<Piece>(from + i));
      };
      for (int64_t i = 0; i < row_bytes - kSquareBytes; i += kSquareBytes) move(i);
      move(row_bytes - kSquareBytes);
    }
  } else if (columns < 8 && rows > columns) {  // the longer loop goes inside
    copy_elements<T>({target.data, target.row_stride, target.column_stride},
                     {source.data, source.row_stride, source.column_stride}, rows, columns);
  } else {
    copy_elements<T>(target, source, columns, rows);
  }
}

void copy(const Block& target, const Block& source, int64_t columns, int64_t rows, int size) {
  with_size(size,
            [&](auto element) { copy_block<decltype(element)>(target, source, columns, rows); });
}

}  // namespace
}  // namespace divv3::kernels
