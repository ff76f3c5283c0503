#pragma once

#include <ATen/core/Tensor.h>

namespace divv3 {

// The kernel of cann::reshape, for a device that adds a rule of its own.
C10_EXPORT at::Tensor reshape(const at::Tensor& self, c10::SymIntArrayRef shape);

}  // namespace divv3
