// Python's scalars as operands.
#pragma once

#include "core/invocation.h"

namespace divv3 {

struct IntegerRange {
  explicit IntegerRange(at::ScalarType dtype);

  int64_t lowest;
  uint64_t highest;
};

// Of an integer, or of a whole float below 2^64.
uint64_t magnitude_of(const at::Scalar& whole);

// For an integer `scalar` and an integer `dtype`.
bool scalar_fits(const at::Scalar& scalar, at::ScalarType dtype);
// A scalar whose value is not known yet is checked when the program runs.
void check_scalar_fits(const char* name, const char* argument, const Operand& scalar,
                       at::ScalarType dtype);

// That of a Python scalar or a 0-dim CPU tensor, which no device is waited for to read.
C10_EXPORT std::optional<at::Scalar> host_value(const Operand& operand);

// Only a scalar's kind takes part in promotion.
inline at::Scalar one_of_kind(at::ScalarType dtype) {
  if (c10::isComplexType(dtype)) return c10::complex<double>(1);
  if (c10::isFloatingType(dtype)) return 1.0;
  return dtype == at::kBool ? at::Scalar(true) : at::Scalar(1);
}

std::string scalar_text(const Operand& scalar);

// A 0-dim CPU tensor of `dtype`. A float that overflows becomes infinite.
C10_EXPORT at::Tensor scalar_as_tensor(const at::Scalar& scalar, at::ScalarType dtype);

}  // namespace divv3
