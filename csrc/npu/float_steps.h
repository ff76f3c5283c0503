// The steps that the routes of floats share: signs of zeros, and rounding only once.
#pragma once

#include "npu/division.h"

namespace divv3::npu {

// The bits of float32 or float64 values, as the integers of their size.
at::Tensor bits_of(const at::Tensor& floats);

// The floats with only these bits kept.
at::Tensor with_bits_kept(const at::Tensor& floats, int64_t mask);

// From values rounded to nearest to the same rounded to odd: see Steps::ToOdd. `error` has the sign
// of what they lack.
at::Tensor rounded_to_odd(const at::Tensor& rounded, const at::Tensor& error);

// Writes the results of `division` to an `out` that may be narrower, with one rounding.
void narrow_into(const at::Tensor& out, const at::Tensor& values, const Division& division);

// Writes `values`, but gives each zero the sign of `signs`. A difference of zero is always +0.
void finish_with_signed_zeros(const at::Tensor& out, const at::Tensor& values,
                              const at::Tensor& signs);

}  // namespace divv3::npu
