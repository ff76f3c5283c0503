// Python's numbers as operands.
#pragma once

#include "ops/invocation.h"

namespace divv3 {

// For an integer `number` and an integer `dtype`.
bool number_fits(const at::Scalar& number, at::ScalarType dtype);
// A number whose value is not known yet is checked when the program runs.
void check_number_fits(const char* name, const char* argument, const Operand& number,
                       at::ScalarType dtype);

// That of a Python scalar or a 0-dim CPU tensor, which no device is waited for to read.
C10_EXPORT std::optional<at::Scalar> host_value(const Operand& operand);

std::string number_text(const Operand& number);

// A 0-dim CPU tensor of `dtype`. A float that overflows becomes infinite.
C10_EXPORT at::Tensor number_as_tensor(const at::Scalar& number, at::ScalarType dtype);

}  // namespace divv3
