// The floor of the exact quotient of floats. CANN only has that of the rounded quotient.
#pragma once

#include "npu/division.h"

namespace divv3::npu {

Route exact_floor;

// Both outputs are new.
void float_divmod(const Division& division, const at::Tensor& quotient,
                  const at::Tensor& remainder);

}  // namespace divv3::npu
