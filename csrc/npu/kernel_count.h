// Where a route is a single kernel on the AI Core, which Triton's could not improve on.
// tests/on_triton/test_costs.py holds this to the counts on the stand-in.
#pragma once

#include "ops/backend.h"

namespace divv3::npu {

// For a rounded quotient of integers, or an exact floor or remainder of floats. It also refuses a
// call that no route may serve on this chip.
KernelCount kernel_count(const Call& call, const at::Tensor* out);

}  // namespace divv3::npu
