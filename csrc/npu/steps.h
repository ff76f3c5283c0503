// The small launches that routes are made of. None waits for the device.
//
// A scalar is a 0-dim CPU tensor. It is cast on the host, and reaches CANN as a scalar.
#pragma once

#include <ATen/ops/empty.h>
#include <ATen/ops/scalar_tensor.h>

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

// A scalar in the dtype of `like`.
at::Tensor scalar_like(const at::Tensor& like, const at::Scalar& value);

// To a float, or to an integer dtype that holds every value. Otherwise it may saturate.
at::Tensor cast(const at::Tensor& tensor, at::ScalarType dtype);

void round_into(const at::Tensor& out, const at::Tensor& values);

at::Tensor negated(const at::Tensor& tensor);

// Copies the dense `values` into `out`. Integers wrap.
void wrap_into(const at::Tensor& out, const at::Tensor& values);

// Fills a scalar into a 0-dim tensor on `device`, and leaves any other tensor as it is.
at::Tensor on_device(const at::Tensor& tensor, at::Device device);

// The same bits in a dtype that more of CANN's kernels accept.
at::Tensor as_signed(const at::Tensor& tensor);

// CANN's arithmetic takes none of these.
inline bool is_wide_unsigned(at::ScalarType dtype) { return c10::isBarebonesUnsignedType(dtype); }

// Whether CANN's cast from `computed` to the dtype of `out` is known to wrap what a division
// leaves.
bool cast_wraps(at::ScalarType computed, const at::Tensor& out);

// The last step of a route: `op(arguments..., out)`, where `op` computes in the dtype `computed`.
// `fits` says that no result lies outside the range of `out`.
template <class Operator, class... Arguments>
void finish(const at::Tensor& out, at::ScalarType computed, bool fits, const Operator& op,
            const Arguments&... arguments) {
  if (computed == as_signed(out).scalar_type()) return op(arguments..., as_signed(out));
  if (!is_wide_unsigned(out.scalar_type()) && (fits || cast_wraps(computed, out)))
    return op(arguments..., out);
  wrap_into(out, evaluate(out, computed, op, arguments...));
}

// The same for floats. Not every operator casts its result.
template <class Operator, class... Arguments>
void finish_floats(const at::Tensor& out, at::ScalarType computed, const Operator& op,
                   const Arguments&... arguments) {
  if (computed == out.scalar_type()) {
    op(arguments..., out);
  } else {
    round_into(out, evaluate(out, computed, op, arguments...));
  }
}

// Makes temporaries with the shape of `out`.
struct Temporaries {
  const at::Tensor& out;
  const at::ScalarType dtype;

  template <class... Call>
  at::Tensor values(const Call&... op_and_arguments) const {
    return evaluate(out, dtype, op_and_arguments...);
  }
  template <class... Call>
  at::Tensor mask(const Call&... op_and_arguments) const {
    return evaluate(out, at::kBool, op_and_arguments...);
  }
  at::Tensor scalar(const at::Scalar& value) const { return at::scalar_tensor(value, dtype); }
};

}  // namespace divv3::npu
