// The derivatives of division, in operators that re-enter the dispatcher and so serve every device.
#pragma once

#include <ATen/core/Tensor.h>

#include <array>

namespace divv3::autograd {

enum class Rule {
  Cann,     // our formula and kernels, in float32 for 16-bit floats
  PyTorch,  // torch.div's own, for the drop-in
  Zero,     // trunc and floor are flat wherever they have a slope
};

struct Division {
  Rule rule;
  at::Tensor dividend;  // may be undefined unless the divisor's derivative is needed
  at::Tensor divisor;   // undefined when the divisor is `number`
  at::Scalar number;
  bool sums_dividend = false;  // it was broadcast
};

// For Cann and PyTorch. They may still have the result's shape and a wider dtype: autograd's
// engine sums and converts them.
std::array<at::Tensor, 2> gradients(const Division& division, const at::Tensor& grad,
                                    std::array<bool, 2> needed);

// Either tangent may be undefined.
at::Tensor tangent(const Division& division, const at::Tensor& result,
                   const at::Tensor& dividend_tangent, const at::Tensor& divisor_tangent);

}  // namespace divv3::autograd
