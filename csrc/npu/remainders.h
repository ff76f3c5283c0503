// Ceilings and remainders, from the routes' quotients. CANN's own Remainder and Fmod pass int32
// through float32. The operands are as for Divide in routes.h.
#pragma once

#include <ATen/core/Tensor.h>

#include "ops/arithmetic.h"

namespace divv3::npu {

// PythonFloor and Ceil are for integers only.
void rounded_quotient(const at::Tensor& x, const at::Tensor& y, Rounding rounding,
                      const at::Tensor& out);

void integer_remainder(const at::Tensor& x, const at::Tensor& y, const at::Tensor& quotient,
                       const at::Tensor& out);

}  // namespace divv3::npu
