// The routes: the ways from CANN's operators to an exact result. Each function is a Route.
#pragma once

#include "core/division_kind.h"
#include "npu/chip.h"
#include "npu/division.h"

namespace divv3::npu {

// One operator, with the casts that make it exact. Returns false, and launches nothing, if the chip
// has none for the dtype.
bool by_one_operator(Operation operation, const Division& division, const at::Tensor& out);

// A few steps from the floor, where there is no such operator. 16-bit floats are rounded once.
void integer_quotient(const Division& division, Rounding rounding, const at::Tensor& out);
void float_quotient(const Division& division, Rounding rounding, const at::Tensor& out);
Route quotient_or_zero;
Route exact_floor;  // of floats. CANN has only the floor of their rounded quotient.

// `operation` is Remainder or Fmod.
void integer_remainder(Operation operation, const Division& division, const at::Tensor& out);
void float_remainder(Operation operation, const Division& division, const at::Tensor& out);

// Both outputs are new.
void integer_divmod(const Division& division, const at::Tensor& quotient,
                    const at::Tensor& remainder);
void float_divmod(const Division& division, const at::Tensor& quotient,
                  const at::Tensor& remainder);

// The route of a floor division of two tensors, for the self-check to print.
std::string describe_route(at::ScalarType dtype);

}  // namespace divv3::npu
