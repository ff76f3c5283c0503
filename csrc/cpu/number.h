#pragma once

#include <c10/core/Scalar.h>

#include <algorithm>

#include "cpu/kernels/kernels.h"

namespace divv3::cpu {

kernels::Element element_of(c10::ScalarType dtype);

// A number as the right operand of a kernel.
struct Number {
  // An integer must fit `dtype`. A divisor of 16-bit floats is kept as a float.
  Number(const c10::Scalar& value, c10::ScalarType dtype, Arithmetic arithmetic);

  bool is_zero() const {
    return std::all_of(bytes, bytes + sizeof bytes, [](char byte) { return byte == 0; });
  }

  alignas(16) char bytes[16] = {};
  bool is_widened = false;
};

}  // namespace divv3::cpu
