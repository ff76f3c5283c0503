// Runs a kernel over tensors of any layout and of mixed dtypes, on PyTorch's threads.
#pragma once

#include "cpu/loops/scalar_element.h"
#include "rules/call.h"

namespace divv3::cpu {

// A tensor, or else a scalar.
struct Input {
  at::ScalarType dtype;  // in which the kernel takes it
  const at::Tensor* tensor = nullptr;
  ScalarElement scalar = {};
  bool is_negated = false;  // the scalar is the magnitude of a negative number
};

enum class Outcome { Done, ZeroDivisor, Overflow };

// The outputs have the broadcast shape. Meta tensors there are written nowhere. No tensor is lazily
// conjugated or negated. An integer overflow is reported only if the call checks its range.
[[nodiscard]] Outcome run_elementwise(const Call& call, const Input& left, const Input& right,
                                      c10::ArrayRef<at::Tensor> outputs);

}  // namespace divv3::cpu
