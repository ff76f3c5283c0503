// Moves Runs to and from a buffer in which they follow each other without gaps.
#pragma once

#include "cpu/arithmetic/elements.h"
#include "cpu/kernels/kernels.h"

namespace divv3::kernels {
namespace {

// Calls `move(place in the buffer, place in the tensor)` for each run, with the longer loop inside.
template <class Move>
DIVV3_INLINE void for_each_run(char* buffer, const Runs runs, int64_t rows, int64_t run_bytes,
                               Move move) {
  const int64_t row_bytes = runs.count * run_bytes;
  if (rows >= runs.count) {
    for (int64_t run = 0; run < runs.count; ++run) {
      char* const first = runs.data + runs.offsets[run];
#pragma GCC unroll 4
      for (int64_t row = 0; row < rows; ++row)
        move(buffer + run * run_bytes + row * row_bytes, first + row * runs.row_stride);
    }
    return;
  }
  for (int64_t row = 0; row < rows; ++row) {
    char* const first = runs.data + row * runs.row_stride;
#pragma GCC unroll 4
    for (int64_t run = 0; run < runs.count; ++run)
      move(buffer + row * row_bytes + run * run_bytes, first + runs.offsets[run]);
  }
}

// Covers each run with pieces of `width` bytes or more, of which the last may overlap the one
// before. `move(piece, place in the buffer, place in the tensor, offset)` moves one of piece's
// size.
template <int width, class Move>
DIVV3_INLINE void for_each_piece(char* buffer, const Runs& runs, int64_t rows, int64_t run_bytes,
                                 Move move) {
  if constexpr (width < kBytes) {
    if (run_bytes >= 2 * width)
      return for_each_piece<2 * width>(buffer, runs, rows, run_bytes, move);
  }
  const Vec<uint8_t, width> piece{};
  const int64_t last = run_bytes - width;
  if (last == 0) {
    return for_each_run(buffer, runs, rows, run_bytes,
                        [&](char* packed, char* strided)
                            DIVV3_INLINE_LAMBDA { move(piece, packed, strided, 0); });
  }
  for_each_run(buffer, runs, rows, run_bytes, [&](char* packed, char* strided) DIVV3_INLINE_LAMBDA {
    move(piece, packed, strided, 0);
    if constexpr (width == kBytes) {
      for (int64_t offset = width; offset < last; offset += width)
        move(piece, packed, strided, offset);
    }
    move(piece, packed, strided, last);
  });
}

void gather_runs(char* buffer, const Runs& runs, int64_t rows, int size) {
  if (!runs.repeats) {
    return for_each_piece<1>(
        buffer, runs, rows, runs.length * size,
        [](auto piece, char* to, char* from, int64_t offset)
            DIVV3_INLINE_LAMBDA { __builtin_memcpy(to + offset, from + offset, sizeof piece); });
  }
  with_size(size, [&](auto element) {
    using T = decltype(element);
    for_each_piece<sizeof(T)>(
        buffer, runs, rows, runs.length * size,
        [](auto piece, char* to, char* from, int64_t offset)
            DIVV3_INLINE_LAMBDA { store(to + offset, repeat_element<T, sizeof piece>(from)); });
  });
}

void scatter_runs(const Runs& runs, const char* buffer, int64_t rows, int size) {
  for_each_piece<1>(const_cast<char*>(buffer), runs, rows, runs.length * size,
                    [](auto piece, char* from, char* to, int64_t offset) DIVV3_INLINE_LAMBDA {
                      __builtin_memcpy(to + offset, from + offset, sizeof piece);
                    });
}

}  // namespace
}  // namespace divv3::kernels
