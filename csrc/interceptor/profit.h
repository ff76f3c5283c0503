// Whether our kernel beats PyTorch's. `python -m benchmarks.accelerated_sweep` holds it to that.
#pragma once

#include "core/invocation.h"

namespace divv3::interceptor {

// It looks only at dtypes and layouts, which have not been checked yet, and costs next to nothing.
bool is_quicker_here(const Invocation& given);

}  // namespace divv3::interceptor
