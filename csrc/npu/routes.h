// The routes that are one of CANN's operators, with the casts that make it exact.
#pragma once

#include "npu/chip.h"
#include "npu/division.h"

namespace divv3::npu {

// A Route. Returns false, and launches nothing, if the chip has no exact operator for the dtype.
bool by_one_operator(Operation operation, const Division& division, const at::Tensor& out);

// The route of a floor division of two tensors, for the self-check to print.
std::string describe_route(at::ScalarType dtype);

}  // namespace divv3::npu
