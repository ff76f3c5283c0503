// Comparisons of plain device tensors, kept off the AI CPU for every integer dtype.
#pragma once

#include <ATen/core/Tensor.h>

namespace divv3::npu {

// Writes x > y. The operands have one dtype, and broadcast to `out`. `y` may be a scalar.
void greater(const at::Tensor& x, const at::Tensor& y, const at::Tensor& out);

// The only step that waits for the device.
bool contains_zero(const at::Tensor& integers);

// Where these floats are not zero, and their sign is not the divisor's.
at::Tensor opposes(const at::Tensor& values, const at::Tensor& divisor);

}  // namespace divv3::npu
