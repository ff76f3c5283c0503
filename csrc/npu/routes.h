// Which of CANN's operators divide which dtype.
#pragma once

#include <ATen/core/Tensor.h>

namespace divv3::npu {

// As DivV3 and DivMod number them.
enum class CannMode { Real, Trunc, Floor };

// `x` and `y` are plain device tensors that broadcast to `out`, which is not empty. Only the last
// launch writes `out`, so it may be an input, and is untouched if an earlier launch fails.
using Divide = void(const at::Tensor& x, const at::Tensor& y, CannMode mode, const at::Tensor& out);

struct Route {
  const char* description;
  Divide* divide;
};

const Route& choose_route(at::ScalarType dtype, int64_t element_count);

// Divides in `dtype` by that dtype's route, then casts to `out`.
void divide_as(at::ScalarType dtype, const at::Tensor& x, const at::Tensor& y, CannMode mode,
               const at::Tensor& out);

}  // namespace divv3::npu
