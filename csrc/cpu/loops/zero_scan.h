#pragma once

#include <ATen/core/Tensor.h>

namespace divv3::cpu {

// For a tensor of integers or bools, of any layout.
bool has_zero(const at::Tensor& integers);

}  // namespace divv3::cpu
