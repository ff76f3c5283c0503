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

// To a float, or to an integer dtype that holds every value. Otherwise it may saturate.
at::Tensor cast(const at::Tensor& tensor, at::ScalarType dtype);

// Copies `values` into `out`. If their dtype is wider they are contiguous, and integers wrap.
void narrow_into(const at::Tensor& out, const at::Tensor& values);

// A 0-dim tensor with the bits of one on the host. CANN's own scalar forms narrow the number or
// multiply by its reciprocal, and a copy from the host could not be replayed by a graph.
at::Tensor upload(const at::Tensor& host_scalar, at::Device device);
at::Tensor int64_constant(int64_t number, at::Device device);

// The same bits in a dtype that more of CANN's kernels accept.
at::Tensor as_signed(const at::Tensor& tensor);

}  // namespace divv3::npu
