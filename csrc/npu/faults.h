// What torch_npu's own divisions get wrong, by the sources of CANN 9.1. The self-check and the
// table in docs/npu.md are held to this. MIN / -1 is left out, since no integer is right for it.
#pragma once

#include "npu/chip.h"

namespace divv3::npu {

// A few words, or null where torch_npu is right.
const char* torch_npu_fault(Operation operation, at::ScalarType dtype, bool by_scalar);

inline constexpr char kRefused[] = "is refused";
inline constexpr char kUnknown[] = "is not known to be right";

}  // namespace divv3::npu
