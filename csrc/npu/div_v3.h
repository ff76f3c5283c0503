// CANN's optional DivV3, and what its kernel and wrapper demand of a caller.
#pragma once

#include "npu/chip.h"
#include "npu/division.h"

namespace divv3::npu {

// Whether it is installed, and is right in this dtype.
bool div_v3_serves(at::ScalarType dtype);

bool div_v3_pays(Operation operation, const Division& division, const at::Tensor& out);

// A Route, for a call where it pays.
void div_v3(Operation operation, const Division& division, const at::Tensor& out);

}  // namespace divv3::npu
