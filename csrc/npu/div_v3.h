// CANN's optional DivV3, and what its kernel and wrapper demand of a caller.
#pragma once

#include "npu/routes.h"

namespace divv3::npu {

bool div_v3_is_available(int64_t element_count);

// Whether DivV3 can store into `out` itself. If not, `div_v3` adds a copy.
bool div_v3_can_write(const at::Tensor& out);

Divide div_v3;

}  // namespace divv3::npu
