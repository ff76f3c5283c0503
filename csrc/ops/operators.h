// The elementwise operators, and how one template serves all their overloads at a dispatch key.
#pragma once

#include <ATen/core/Tensor.h>
#include <torch/library.h>

#include <string>
#include <type_traits>

#include "ops/arithmetic.h"

namespace divv3 {

// An operator together with its options.
struct Operation {
  const char* name;
  Arithmetic arithmetic;
  // Whether an accelerator is waited for, to look for an integer zero divisor in its memory.
  bool waits_for_zero_check = false;
};

// `Options` are the arguments that follow the two operands.
template <class... Options>
struct Elementwise {
  static constexpr bool kHasInPlace = false;
  static constexpr bool kDifferentiable = true;
  static constexpr bool kFollowsPyTorch = false;
  template <template <class, class, class...> class Layer, class Op, class Other>
  using Bind = Layer<Op, Other, Options...>;
};

struct DivV3 : Elementwise<int64_t> {
  static constexpr const char* kName = "cann::div_v3";
  static constexpr bool kHasInPlace = true;
  static Operation operation(int64_t mode) {
    TORCH_CHECK(0 <= mode && mode <= 2, kName,
                ": mode must be 0 (real), 1 (trunc) or 2 (floor), but is ", mode);
    return {kName, static_cast<Arithmetic>(mode)};
  }
};

struct RealDiv : Elementwise<> {
  static constexpr const char* kName = "cann::real_div";
  static Operation operation() { return {kName, Arithmetic::Real, true}; }
};

struct Greater : Elementwise<> {
  static constexpr const char* kName = "cann::greater";
  static constexpr bool kDifferentiable = false;
  static Operation operation() { return {kName, Arithmetic::Greater}; }
};

// The private operator behind the drop-in: torch.div's rules, with div_v3's mode numbers.
struct TorchDiv : Elementwise<int64_t> {
  static constexpr const char* kName = "torch_divv3::div";
  static constexpr bool kFollowsPyTorch = true;
  static Operation operation(int64_t mode) {
    const Arithmetic arithmetic = DivV3::operation(mode).arithmetic;
    return {kName, arithmetic == Arithmetic::Floor ? Arithmetic::PythonFloor : arithmetic};
  }
};

template <class Other>
inline constexpr bool kIsTensor = std::is_same_v<Other, at::Tensor>;

template <class Other>
inline constexpr const char* kOverload = kIsTensor<Other> ? "" : "Scalar";

template <class Other>
inline constexpr const char* kOutOverload = kIsTensor<Other> ? "out" : "Scalar_out";

template <class Op>
std::string in_place_name() {
  return std::string(Op::kName) + '_';
}

// A Layer<Op, Other, Options...> has the static members `functional`, `out` and `in_place`, with
// the schemas' signatures; `Other` is Tensor or Scalar. It leaves out those that it does not serve.
template <class Layer, class Op, class Other>
void register_overloads(torch::Library& library) {
  const auto named = [](const std::string& name, const std::string& overload) {
    return overload.empty() ? name : name + '.' + overload;
  };
  if constexpr (Layer::kServesFunctional) {
    library.impl(named(Op::kName, kOverload<Other>).c_str(), TORCH_FN(Layer::functional));
  }
  if constexpr (Layer::kServesOut) {
    library.impl(named(Op::kName, kOutOverload<Other>).c_str(), TORCH_FN(Layer::out));
  }
  if constexpr (Layer::kServesInPlace && Op::kHasInPlace) {
    library.impl(named(in_place_name<Op>(), kOverload<Other>).c_str(), TORCH_FN(Layer::in_place));
  }
}

template <bool functional = true, bool out = true, bool in_place = true>
struct Serves {
  static constexpr bool kServesFunctional = functional;
  static constexpr bool kServesOut = out;
  static constexpr bool kServesInPlace = in_place;
};

template <template <class, class, class...> class Layer, class Op>
void register_operator(torch::Library& library) {
  register_overloads<typename Op::template Bind<Layer, Op, at::Tensor>, Op, at::Tensor>(library);
  register_overloads<typename Op::template Bind<Layer, Op, at::Scalar>, Op, at::Scalar>(library);
}

template <template <class, class, class...> class Layer>
void register_cann_operators(torch::Library& library) {
  register_operator<Layer, DivV3>(library);
  register_operator<Layer, RealDiv>(library);
  register_operator<Layer, Greater>(library);
}

}  // namespace divv3
