// Whether strided tensors share memory. ATen's own tests give up on a non-contiguous tensor.
// Tensors with symbolic sizes or without storage answer "no".
#pragma once

#include <ATen/core/TensorBase.h>

namespace divv3 {

bool overlaps_itself(const at::TensorBase& tensor);

// True when they share a byte, unless each element of `out` lies exactly on the element of `input`
// that it is computed from.
bool overlaps_partly(const at::TensorBase& out, const at::TensorBase& input);

bool shares_storage(const at::TensorBase& left, const at::TensorBase& right);

}  // namespace divv3
