// The small launches that routes are made of. None waits for the device.
#pragma once

#include <ATen/ops/empty.h>

#include "npu/aclnn.h"

namespace divv3::npu {

// Runs `op(arguments..., result)` on a new contiguous result with the shape and device of `like`.
template <class Operator, class... Arguments>
at::Tensor evaluate(const at::Tensor& like, at::ScalarType dtype, const Operator& op,
                    const Arguments&... arguments) {
  at::Tensor result = at::empty(like.sizes(), like.options().dtype(dtype));
  op(arguments..., result);
  return result;
}

// Between integers it wraps. From a float to an integer it may saturate.
inline at::Tensor cast(const at::Tensor& tensor, at::ScalarType dtype) {
  if (tensor.scalar_type() == dtype) return tensor;
  at::Tensor result = at::empty(tensor.sizes(), tensor.options().dtype(dtype));
  aclnn::InplaceCopy(result, tensor);
  return result;
}

// A 0-dim tensor. CANN's own scalar forms narrow the number or multiply by its reciprocal, and a
// copy from the host could not be replayed by a graph.
inline at::Tensor constant(const at::Scalar& number, at::TensorOptions options) {
  at::Tensor result = at::empty({}, options);
  aclnn::InplaceFillScalar(result, number);
  return result;
}

// The same bits in a dtype that more of CANN's operators accept.
inline at::Tensor as_signed(const at::Tensor& tensor) {
  switch (tensor.scalar_type()) {
    case at::kUInt16: return tensor.view(at::kShort);
    case at::kUInt32: return tensor.view(at::kInt);
    case at::kUInt64: return tensor.view(at::kLong);
    default: return tensor;
  }
}

}  // namespace divv3::npu
