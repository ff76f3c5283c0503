// The quotients of floats and complex numbers.
#pragma once

#include "core/division_kind.h"
#include "npu/division.h"

namespace divv3::npu {

// A Route. 16-bit floats are rounded once.
void float_quotient(const Division& division, Rounding rounding, const at::Tensor& out);

Route quotient_or_zero;

}  // namespace divv3::npu
