// The two ways to the floor of the exact quotient of floats, which float_floor.cpp chooses between.
// Below, x is the dividend, y the divisor and q their exact quotient.
#pragma once

#include "npu/division.h"

namespace divv3::npu {

// What is wanted of a floor that is too large for the floats that compute it.
enum class LargeFloor {
  Nearby,   // any float within a last place, since they all give the same narrower result
  Nearest,  // rounded once, with ties to even
  ToOdd,    // a float that gives what the floor itself would when it is narrowed
};

// Both operands are float32 or float64, and a scalar `y` is finite and not zero. `out` has their
// dtype.

// For the 910B, which has no exact remainder. It takes float32. `y_is_short` if y has 12 bits.
void floor_by_residual(const Division& wide, LargeFloor wanted, bool y_is_short,
                       const at::Tensor& out);

// `remainder` is Python's, or undefined. `may_be_subnormal` says so of the operands.
void floor_by_remainder(const Division& wide, LargeFloor wanted, bool may_be_subnormal,
                        const at::Tensor& remainder, const at::Tensor& out);

// The power of two that is `scale` times the leading bit of `values`, but at least 1, and finite.
at::Tensor step_at(const at::Tensor& values, double scale);

// Writes `floor`, but `quotient` where y is zero.
void finish_floor(const at::Tensor& floor, const at::Tensor& quotient, const at::Tensor& y,
                  const at::Tensor& out);

}  // namespace divv3::npu
