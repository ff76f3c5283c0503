// Which of PyTorch's calls accelerate() takes: those to which we give PyTorch's bits, and sooner.
#pragma once

#include "accelerate/bits.h"

namespace divv3::accelerate {

// One of PyTorch's calls, and the operator of ours that would replace it.
struct Intercepted {
  c10::DispatchKeySet device_keys;
  const Operator& op;
  int64_t mode;  // or -1, for a rounding mode that PyTorch will refuse
  const at::Tensor &self, &other;
  const at::Tensor* out;
  // Python's numbers arrive as tensors. A Call borrows them from here.
  at::Scalar left = 0, right = 0;
};

// A call that our rules refuse is left to PyTorch, to refuse in its own words.
Decision decide(Intercepted& given);

}  // namespace divv3::accelerate
