#pragma once

#include <c10/util/DimVector.h>

#include <optional>

#include "core/invocation.h"

namespace divv3 {

// An Invocation that has passed its operator's rules, and what they decided.
struct Call {
  const Operator& op;
  DivisionKind kind;
  Operand self, other;

  at::ScalarType dtype;        // to which `self` is converted
  at::ScalarType other_dtype;  // the same, or float32 for a single divisor of 16-bit floats
  c10::SymDimVector shape;
  at::Device device;
  // A comparison with a scalar outside the dtype's range has one answer for all elements.
  std::optional<bool> known_answer = std::nullopt;

  const Traits& traits() const { return traits_of(kind); }
  at::ScalarType result_dtype() const { return traits().divides() ? dtype : at::kBool; }
  bool divides_integers() const { return traits().divides() && c10::isIntegralType(dtype, false); }

  // Whether the back end of an accelerator must wait for it, and search `other` for a zero.
  bool needs_device_zero_check() const {
    return op.waits_for_zero_check && divides_integers() && other.tensor() &&
           other.tensor()->device() == device && self.tensor()->numel() != 0;
  }
};

}  // namespace divv3
