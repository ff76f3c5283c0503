// What each chip's own operators get right.
#pragma once

#include <c10/core/ScalarType.h>

#include <optional>

#include "rules/call.h"

namespace divv3::npu {

// The 910_93 has the 910B's cores.
enum class Chip { Ascend910B, Ascend950, Other };

Chip chip();

// CANN has one operator for each. DivV3 numbers its modes as the first three.
enum class Operation { Real, Trunc, Floor, Remainder, Fmod };

Operation operation_of(const Traits& traits);

// The chip whose kernels for `operation` this one can be trusted to have.
Chip kernels_for(Operation operation);

// Refuses a rank or a dtype that this chip lacks.
void check_chip_has(const Call& call);

// The dtype in which the chip's operator is right for all values of `dtype`, if there is one.
std::optional<at::ScalarType> exact_dtype(Operation operation, at::ScalarType dtype);

}  // namespace divv3::npu
