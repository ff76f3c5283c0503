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

  at::ScalarType dtype;  // of a quotient or a remainder
  c10::SymDimVector shape;
  at::Device device;

  // Both operands are converted to this, and the result from it. See working_dtype.h.
  at::ScalarType working_dtype = dtype;
  // No dtype holds both operands, so their magnitudes are divided as uint64, apart from the signs.
  bool by_magnitudes = false;
  // An integer result may not fit `dtype`, and a CPU must then refuse it.
  bool checks_range = false;
  // A comparison with a scalar outside the dtype's range has one answer for all elements.
  std::optional<bool> known_answer = std::nullopt;

  const Traits& traits() const { return traits_of(kind); }
  at::ScalarType result_dtype() const { return traits().divides() ? dtype : at::kBool; }
  bool divides_integers() const { return traits().divides() && c10::isIntegralType(dtype, false); }

  bool is_widened() const { return working_dtype != dtype || by_magnitudes; }

  // Whether the back end of an accelerator must wait for it, and search `other` for a zero.
  bool needs_device_zero_check() const {
    return op.waits_for_zero_check && divides_integers() && other.tensor() &&
           other.tensor()->device() == device && self.tensor()->numel() != 0;
  }
};

}  // namespace divv3
