// Reads a call of one of PyTorch's overloads as a call of a switch's operator, and registers the
// kernels that do so.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/_local_scalar_dense_native.h>
#include <torch/library.h>

#include "interceptor/interceptor.h"

namespace divv3::interceptor {

using RoundingMode = std::optional<std::string_view>;

// The operators of the two switches number their modes alike.
inline const Operator& operator_of(Switch which) {
  static const Operator* const operators[] = {&find_operator("torch_divv3::accelerated"),
                                              &find_operator("torch_divv3::corrected")};
  return *operators[static_cast<int>(which)];
}

inline int64_t mode_of(DivisionKind kind) { return operator_of(Switch::Exact).mode_number(kind); }

// -1 for a rounding that PyTorch will refuse.
inline int64_t mode_for(int64_t unrounded, RoundingMode rounding = std::nullopt) {
  if (!rounding) return unrounded;
  if (*rounding == "floor") return mode_of(DivisionKind::ExactFloor);
  return *rounding == "trunc" ? mode_of(DivisionKind::Trunc) : -1;
}

// A Python scalar may arrive as a tensor. Its value is then kept in `scalar`.
inline Operand unwrapped(const at::Tensor& tensor, at::Scalar& scalar) {
  if (!tensor.unsafeGetTensorImpl()->is_wrapped_number() ||
      !tensor.key_set().has_backend(c10::BackendComponent::CPUBit))
    return tensor;
  return scalar = at::native::_local_scalar_dense_cpu(tensor);
}
inline Operand unwrapped(const at::Scalar& given, at::Scalar&) { return given; }

inline c10::OperatorHandle pytorchs_operator(const std::string& name) {
  const size_t dot = std::min(name.find('.'), name.size());
  return c10::Dispatcher::singleton().findSchemaOrThrow(("aten::" + name.substr(0, dot)).c_str(),
                                                        dot < name.size() ? &name[dot + 1] : "");
}

template <class Kernel>
void intercept(torch::Library& library, const std::string& name, int64_t mode) {
  library.impl(name.c_str(), Kernel(pytorchs_operator(name), mode));
}

}  // namespace divv3::interceptor
