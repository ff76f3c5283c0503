// Which kernels the chip runs on its AI Core. The rest fall to the slow AI CPU.
#pragma once

#include "dtypes.h"

namespace fake_cann {

// The 310P, 310B and 910A. They have the 910B's kernels here, but for a few known limits.
bool is_older_chip();
bool is_310b();

bool runs_on_ai_core(const std::string& kernel, aclDataType dtype);
bool casts_on_ai_core(aclDataType from, aclDataType to);

}  // namespace fake_cann
