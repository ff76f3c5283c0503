// Which of PyTorch's calls accelerate() takes: those to which we give PyTorch's bits, and sooner.
#pragma once

#include <ATen/ops/_local_scalar_dense_native.h>

#include "accelerate/bits.h"

namespace divv3::accelerate {

// A Python scalar may arrive as a tensor. Its value is then kept in `scalar`.
inline Operand unwrapped(const at::Tensor& tensor, at::Scalar& scalar) {
  if (!tensor.unsafeGetTensorImpl()->is_wrapped_number()) return tensor;
  return scalar = at::native::_local_scalar_dense_cpu(tensor);
}
inline Operand unwrapped(const at::Scalar& given, at::Scalar&) { return given; }

// One of PyTorch's calls, and the operator of ours that would replace it.
struct Intercepted {
  c10::DispatchKey device;
  const Operator& op;
  int64_t mode;  // or -1, for a rounding mode that PyTorch will refuse
  const at::Tensor &self, &other;
  const at::Tensor* out;
  at::Scalar left = 0, right = 0;  // the Invocation borrows these

  Invocation invocation() {
    return {op,
            unwrapped(self, left),
            unwrapped(other, right),
            mode,
            out ? Form::Out : Form::Functional,
            out};
  }
};

// A call that our rules refuse is left to PyTorch, to refuse in its own words.
Decision decide(Intercepted& given);

}  // namespace divv3::accelerate
