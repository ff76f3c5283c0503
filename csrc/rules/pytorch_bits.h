// The one statement of how we get the bits of eager PyTorch on the CPU. accelerate() follows it in
// eager and in compiled code.
#pragma once

#include "rules/call.h"

namespace divv3 {

// A few words on why we cannot match PyTorch's bits for this call, or null. It looks at no element.
const char* obstacle_to_pytorchs_bits(const Invocation& given);

// The check of kAccelerateRules. It refuses a call that has an obstacle.
Call call_with_pytorchs_bits(const Invocation& given);

}  // namespace divv3
