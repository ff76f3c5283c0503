// The exact remainders of floats, for any quotient.
#pragma once

#include "npu/chip.h"
#include "npu/division.h"

namespace divv3::npu {

// A Route. `operation` is Remainder or Fmod.
void float_remainder(Operation operation, const Division& division, const at::Tensor& out);

}  // namespace divv3::npu
