#pragma once

#include "ops/backend.h"

namespace divv3 {

// For devices without a kernel of ours: the formulas in torch_divv3/_formulas.
C10_EXPORT extern const Backend kPortable;

}  // namespace divv3
