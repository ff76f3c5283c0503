// Runs a kernel over tensors of any layout, on PyTorch's threads.
#pragma once

#include <ATen/TensorIterator.h>
#include <ATen/core/Tensor.h>

#include "cpu/number.h"

namespace divv3::cpu {

struct Operands {
  const at::Tensor& out;  // has the broadcast shape
  const at::Tensor& left;
  const at::Tensor* right;  // has left's dtype; null when the right operand is `number`
  const Number* number;
  at::TensorIterator* iterator = nullptr;  // over out, left and right, if the caller has one
};

enum class Destination { Fresh, Existing };

// Returns false if it met an integer zero divisor.
[[nodiscard]] bool run_elementwise(Arithmetic arithmetic, const Operands& operands,
                                   Destination destination);

bool has_zero(const at::Tensor& integers);

}  // namespace divv3::cpu
