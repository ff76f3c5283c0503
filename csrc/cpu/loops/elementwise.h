// Runs a kernel over tensors of any layout and of mixed dtypes, on PyTorch's threads.
#pragma once

#include <ATen/core/Tensor.h>

#include "core/division_kind.h"
#include "cpu/loops/number.h"

namespace divv3::cpu {

// A tensor whose dtype promotes to the loop's, or else a scalar.
struct Input {
  const at::Tensor* tensor = nullptr;
  Number scalar;
};

struct Elementwise {
  DivisionKind kind;
  at::ScalarType dtype;  // of the inputs, once converted
  Input left, right;
  bool right_is_float = false;  // the right scalar is a float32, and divides 16-bit floats
};

enum class Destination { Fresh, Existing };

// The outputs have the broadcast shape. Returns false if it met an integer zero divisor.
[[nodiscard]] bool run_elementwise(const Elementwise& work, c10::ArrayRef<at::Tensor> outputs,
                                   Destination destination);

}  // namespace divv3::cpu
