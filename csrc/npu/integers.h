// The quotients and remainders of integers: one operator where the chip has an exact one, and
// otherwise a few steps from the floor. Each is a Route.
#pragma once

#include "core/division_kind.h"
#include "npu/chip.h"
#include "npu/division.h"

namespace divv3::npu {

void integer_quotient(const Division& division, Rounding rounding, const at::Tensor& out);

// `operation` is Remainder or Fmod.
void integer_remainder(Operation operation, const Division& division, const at::Tensor& out);

// Both outputs are new.
void integer_divmod(const Division& division, const at::Tensor& quotient,
                    const at::Tensor& remainder);

}  // namespace divv3::npu
