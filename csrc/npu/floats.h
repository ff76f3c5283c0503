// The quotients of floats and complex numbers.
#pragma once

#include "npu/division.h"
#include "ops/arithmetic.h"

namespace divv3::npu {

// A Route. 16-bit floats are rounded once.
void float_quotient(const Division& division, Rounding rounding, const at::Tensor& out);

Route quotient_or_zero;

}  // namespace divv3::npu
