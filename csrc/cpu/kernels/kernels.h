// What each instruction set provides. Raw pointers in; no tensors, no exceptions, no threads.
#pragma once

#include <cstdint>

#include "core/division_kind.h"
#include "core/dtypes.h"

namespace divv3::kernels {

// Rows of elements, with strides in bytes.
struct Block {
  char* data;
  int64_t column_stride;
  int64_t row_stride;
};

// Static, like all code in the kernels, so that no instruction set shares another's copy.
static inline char* row_of(const Block& block, int64_t row) {
  return block.data + row * block.row_stride;
}

// From this size on, the elements of an input's row may have gaps between them.
inline constexpr int kNarrowestStrided = 4;

// The rows of each output are contiguous. It may be an input, but must not overlap one otherwise.
// One input, but not both, may repeat an element along each row.
struct Rows {
  Block out[kMostOutputs];
  Block left, right;
  int64_t columns, rows;
  bool right_is_float;    // a repeated float32 divides 16-bit floats
  bool stream;            // write a single output past the cache
  bool backward = false;  // from the last element to the first
};

// Returns false if it met an integer zero divisor; the result is then unspecified.
using RowKernel = bool (*)(const Rows&);

// Both gradients of a real float quotient, for contiguous elements.
struct GradientRow {
  struct Target {
    char* data;  // null if it is not wanted
    // Whether the values will be summed. Such terms stay float32. Those of the divisor's gradient
    // are -grad * (x / y): the division by y that all terms of a sum share comes after it.
    bool is_term;
  };
  const char* grad;
  const char* dividend;
  const char* divisor;
  Target for_dividend;
  Target for_divisor;
  int64_t count;
  bool divisor_repeats;
  // For a repeated float32 divisor: the double that takes its terms in place of `for_divisor`.
  char* divisor_sum = nullptr;
};

// Rows whose elements have no single stride, such as the 3 x 3 corners of 4 x 4 matrices.
// A row is `count` runs of `length` elements. A run is contiguous, or repeats one element.
struct Runs {
  char* data;
  const int64_t* offsets;  // of the runs in a row, in bytes
  int64_t count, length;
  bool repeats;
  int64_t row_stride;
};

// From contiguous elements of one type to those of another, rounded as Tensor.to rounds them.
using Converter = void (*)(char* buffer, const char* source, int64_t count);

// `gather` and a Converter may write this many bytes past the last element of a buffer.
inline constexpr int64_t kBufferSlack = 64;

struct Kernels {
  const char* name;
  int vector_bytes;
  // Null where the kind is not defined for the element.
  RowKernel (*row_kernel)(Element, DivisionKind);
  bool (*has_zero)(const char* integers, int64_t count, int element_size);
  // Copy between a block and a buffer in which its rows follow each other without gaps.
  void (*gather)(char* buffer, const Block&, int64_t columns, int64_t rows, int element_size);
  void (*scatter)(const Block&, const char* buffer, int64_t columns, int64_t rows,
                  int element_size);
  void (*gather_runs)(char* buffer, const Runs&, int64_t rows, int element_size);
  void (*scatter_runs)(const Runs&, const char* buffer, int64_t rows, int element_size);
  // Null for complex elements, and unless type promotion can lead from one type to the other.
  Converter (*converter)(Element from, Element to);
  // True division of one contiguous row of integers into float32s, by integers of the same type or
  // by one repeated float32. Null where the conversion is too slow to hide behind the division.
  RowKernel (*converting_divider)(Element from);
  // Resolves a lazily negated or conjugated view in a buffer of whole vectors.
  void (*flip_signs)(char* buffer, int64_t count, Element, bool negate, bool conjugate);
  void (*gradients)(Element, const GradientRow&);
  // Adds rows of floats to a block of doubles, whose zero strides say what is summed.
  void (*accumulate)(const Block& sums, const float* terms, int64_t columns, int64_t rows);
  void (*accumulate_runs)(const Runs& sums, const float* terms, int64_t rows);
};

extern const Kernels kScalar;
#if defined(__x86_64__)
extern const Kernels kAvx2;
extern const Kernels kAvx512;
#elif defined(__aarch64__)
extern const Kernels kNeon;
#endif

}  // namespace divv3::kernels
