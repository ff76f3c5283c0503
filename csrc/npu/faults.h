// What torch_npu's own divisions get wrong, by the sources of CANN 9.1. The self-check and the
// table in docs/npu.md are held to this. MIN / -1 is left out, since no integer is right for it.
#pragma once

#include "core/invocation.h"
#include "npu/chip.h"

namespace divv3::npu {

// A few words, or null where torch_npu is right. Both operands have `dtype`, unless the divisor is
// a `scalar`, which is null for a tensor on the device.
const char* torch_npu_fault(Operation operation, at::ScalarType dtype, const Operand* scalar);

// Whether torch_npu's division of such integers runs on the AI CPU.
bool uses_ai_cpu(Operation operation, at::ScalarType dtype, bool by_scalar);

// Whether a product with this scalar's reciprocal is the quotient.
bool has_exact_reciprocal(const Operand& scalar);

inline constexpr char kRefused[] = "is refused";
inline constexpr char kUnknown[] = "is not known to be right";

}  // namespace divv3::npu
