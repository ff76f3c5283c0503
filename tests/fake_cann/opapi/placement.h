// Which kernels a 910B runs on its AI Core. The rest fall to the slow AI CPU, and are recorded.
#pragma once

#include "executor.h"

namespace fake_cann {

void place_kernel(const std::string& kernel, aclDataType dtype);
void place_cast(aclDataType from, aclDataType to);

// The copy of a result into `out`. Refuses what neither processor can write.
void place_store(Tensor out);

}  // namespace fake_cann
