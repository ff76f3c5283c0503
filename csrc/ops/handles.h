// Typed entries into the dispatcher, for code that calls the operators.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include "ops/operators.h"

namespace divv3 {

template <class Signature>
c10::TypedOperatorHandle<Signature> find_operator(const std::string& name, const char* overload) {
  return c10::Dispatcher::singleton().findSchemaOrThrow(name.c_str(), overload).typed<Signature>();
}

template <class Op, class Other, class... Options>
struct Handles {
  using Tensor = at::Tensor;

  static const auto& functional() {
    static const auto handle =
        find_operator<Tensor(const Tensor&, const Other&, Options...)>(Op::kName, kOverload<Other>);
    return handle;
  }
  static const auto& out() {
    static const auto handle =
        find_operator<Tensor&(const Tensor&, const Other&, Options..., Tensor&)>(
            Op::kName, kOutOverload<Other>);
    return handle;
  }
  static const auto& in_place() {
    static const auto handle = find_operator<Tensor&(Tensor&, const Other&, Options...)>(
        in_place_name<Op>(), kOverload<Other>);
    return handle;
  }
};

}  // namespace divv3
