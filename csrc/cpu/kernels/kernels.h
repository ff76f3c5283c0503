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

// Each row is contiguous, except that one input may repeat an element along it. An output may be an
// input, but must not overlap one otherwise.
struct Rows {
  Block out[kMostOutputs];
  Block left, right;
  int64_t columns, rows;
  bool right_is_float;    // a repeated float32 divides 16-bit floats
  bool backward = false;  // from the last element to the first
};

// Returns false if it met an integer zero divisor; the result is then unspecified.
using RowKernel = bool (*)(const Rows&);

// Both gradients of a real float quotient, for contiguous elements.
struct GradientRow {
  struct Target {
    char* data;  // null if the dividend's is not wanted
    // Whether the values will be summed. Such terms stay float32. Those of the divisor's gradient
    // are -g * (x / y), since the division by y that a whole sum shares comes after it.
    bool is_term;
  };
  const char *grad, *dividend, *divisor;
  Target for_dividend, for_divisor;
  int64_t count;
  bool divisor_repeats;
  // For a repeated divisor: the double that takes its terms in place of `for_divisor`. The
  // dividend's gradient is then no term.
  char* divisors_sum = nullptr;
};

// From contiguous elements of one type to those of another, rounded as Tensor.to rounds them.
using Converter = void (*)(char* buffer, const char* source, int64_t count);

// From a kernel's results to contiguous elements of a narrower type, with one rounding. It writes
// nothing past them. Returns false if an integer wrapped.
using Narrower = bool (*)(char* target, const char* buffer, int64_t count);

// A division of 64-bit operands that no one type holds. See magnitudes.h.
struct MagnitudeDivision {
  // An operand is an int64, or a uint64 that stands for itself or for its negative.
  enum class Sign { OfInt64, Positive, Negative };
  enum class Result { Integer, Double, DoubleToOdd };

  DivisionKind kind;
  Sign left, right;
  Result result;
  uint64_t largest_negative, largest_positive;  // the magnitudes that an integer result may have
};

// `copy` and a Converter may write this many bytes past the last element of a buffer.
inline constexpr int64_t kBufferSlack = 64;

struct Kernels {
  const char* name;
  int vector_bytes;
  // Null where the kind is not defined for the element.
  RowKernel (*row_kernel)(Element, DivisionKind);
  bool (*has_zero)(const char* integers, int64_t count, int element_size);
  // Only a target in a buffer may take a source that repeats an element along each row.
  void (*copy)(const Block& target, const Block& source, int64_t columns, int64_t rows,
               int element_size);
  // Null for complex elements, and unless type promotion can lead from one type to the other.
  Converter (*converter)(Element from, Element to);
  // Null unless a call with results of the second type may work in the first.
  Narrower (*narrower)(Element from, Element to);
  // As a RowKernel. It clears `fits` if an integer result is out of range.
  bool (*divide_magnitudes)(const Rows&, const MagnitudeDivision&, bool& fits);
  // True division of one contiguous row of integers into float32s, by integers of the same type or
  // by one repeated float32. Null where the conversion is too slow to hide behind the division.
  RowKernel (*converting_divider)(Element from);
  void (*gradients)(Element, const GradientRow&);
  // Adds contiguous rows of floats to a block of doubles, whose zero strides say what is summed.
  void (*accumulate)(const Block& sums, const Block& terms, int64_t columns, int64_t rows);
};

extern const Kernels kScalar;
#if defined(__x86_64__)
extern const Kernels kAvx2;
extern const Kernels kAvx512;
#elif defined(__aarch64__)
extern const Kernels kNeon;
#endif

}  // namespace divv3::kernels
