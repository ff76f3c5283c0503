// Division by PyTorch's rules on our kernels: its type promotion, shapes and strides.
#pragma once

#include <ATen/core/Tensor.h>

#include "ops/operators.h"

namespace divv3::cpu {

// The dtype that torch.div computes in.
at::ScalarType quotient_dtype(Arithmetic arithmetic, const at::Tensor& self,
                              const at::Tensor& other);
at::ScalarType quotient_dtype(Arithmetic arithmetic, const at::Tensor& self,
                              const at::Scalar& other);

bool has_kernel(Arithmetic arithmetic, at::ScalarType dtype);

inline bool is_python_number(const at::Tensor& tensor) {
  return tensor.unsafeGetTensorImpl()->is_wrapped_number();
}

// `dtype` is quotient_dtype's and has a kernel. `out` is undefined for a new result.
at::Tensor torch_divide(Operation operation, at::ScalarType dtype, const at::Tensor& self,
                        const at::Tensor& other, const at::Tensor& out);
at::Tensor torch_divide(Operation operation, at::ScalarType dtype, const at::Tensor& self,
                        const at::Scalar& other, const at::Tensor& out);

}  // namespace divv3::cpu
