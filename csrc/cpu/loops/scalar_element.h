#pragma once

#include <c10/core/Scalar.h>

#include <algorithm>

#include "core/dtypes.h"

namespace divv3::cpu {

kernels::Element element_of(c10::ScalarType dtype);

// A scalar as one element in memory, converted as Tensor.to would convert it.
struct ScalarElement {
  ScalarElement() = default;
  ScalarElement(const c10::Scalar& value, c10::ScalarType dtype);

  bool is_zero() const {
    return std::all_of(bytes, bytes + sizeof bytes, [](char byte) { return byte == 0; });
  }

  alignas(16) char bytes[16] = {};
};

}  // namespace divv3::cpu
