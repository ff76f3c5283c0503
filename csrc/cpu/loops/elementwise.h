// Runs a kernel over tensors of any layout and of mixed dtypes, on PyTorch's threads.
#pragma once

#include "cpu/loops/scalar_element.h"
#include "rules/call.h"

namespace divv3::cpu {

// A tensor whose dtype promotes to the call's, or else a scalar.
struct Input {
  const at::Tensor* tensor = nullptr;
  ScalarElement scalar;
};

// The outputs have the broadcast shape. No tensor is lazily conjugated or negated. Returns false
// if it met an integer zero divisor.
[[nodiscard]] bool run_elementwise(const Call& call, const Input& left, const Input& right,
                                   c10::ArrayRef<at::Tensor> outputs);

}  // namespace divv3::cpu
