// Our kernels sit at the BackendSelect key, which every call passes just before it reaches a
// device. So nothing is overridden: a call that is handed on reaches whichever kernel is
// registered.
#include "interceptor/interceptor.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include <atomic>

#include "interceptor/exact.h"
#include "interceptor/fmod_derivative.h"
#include "interceptor/overloads.h"
#include "interceptor/reciprocals.h"
#include "interceptor/vmap.h"
#include "rules/operands.h"

namespace divv3::interceptor {
namespace {

using at::Scalar;
using at::Tensor;
using c10::DispatchKeySet;

struct SwitchState {
  std::atomic<bool> is_on{false};
  std::atomic<int64_t> taken{0};
};

SwitchState& state_of(Switch which) {
  static SwitchState states[2];
  return states[static_cast<int>(which)];
}

// Undefined if both switches hand the call on.
Tensor try_switches(c10::DispatchKey device, const Invocation& given,
                    c10::function_ref<Tensor()> run_pytorchs) {
  for (const Switch which : {Switch::Exact, Switch::Accelerate}) {
    if (!state_of(which).is_on.load(std::memory_order_relaxed)) continue;
    Tensor result = which == Switch::Exact ? try_exact(device, given, run_pytorchs)
                                           : try_accelerated(device, for_switch(which, given));
    if (!result.defined()) continue;
    count_taken_call(which);
    return result;
  }
  return {};
}

// `Left` and `Right` are Tensor or Scalar. `Rounding` is RoundingMode, or nothing.
template <class Signature, class Left, class Right, class... Rounding>
class Interceptor {
 public:
  Interceptor(const c10::OperatorHandle& theirs, int64_t mode)
      : theirs_(theirs.typed<Signature>()), ours_(operator_of(Switch::Exact)), mode_(mode) {}

 protected:
  // `arguments` are those of PyTorch's operator.
  template <class Result, class... Arguments>
  Result serve(DispatchKeySet keys, const Left& self, const Right& other, Tensor* out,
               Rounding... rounding, Arguments&... arguments) const {
    keys = keys & kDeviceKeys;
    const c10::DispatchKey device = keys.highestPriorityTypeId();
    const int64_t mode = mode_for(mode_, rounding...);
    // Elsewhere, PyTorch's overloads for scalars call those for tensors.
    if ((kTakesScalar && device != c10::DispatchKey::PrivateUse1) || mode < 0)
      return theirs_.redispatch(keys, arguments...);
    Scalar left, right;
    const Form form = out ? Form::Out : Form::Functional;
    const Invocation given{ours_, unwrapped(self, left), unwrapped(other, right), mode, form, out};
    const auto run_pytorchs = [&]() -> Tensor { return theirs_.redispatch(keys, arguments...); };
    const auto run = [&] {
      Tensor result = try_switches(device, given, run_pytorchs);
      return result.defined() ? result : run_pytorchs();
    };
    const Observer* const observer = current_observer();
    Tensor result =
        observer && !has_named_tensor(given) ? observe(*observer, device, given, run) : run();
    if constexpr (std::is_reference_v<Result>) {
      return *out;
    } else {
      return result;
    }
  }

 private:
  static constexpr bool kTakesScalar =
      std::is_same_v<Left, Scalar> || std::is_same_v<Right, Scalar>;

  const c10::TypedOperatorHandle<Signature> theirs_;
  const Operator& ours_;
  const int64_t mode_;
};

template <class Left, class Right, class... Rounding>
struct Functional
    : Interceptor<Tensor(const Left&, const Right&, Rounding...), Left, Right, Rounding...> {
  using Functional::Interceptor::Interceptor;
  Tensor operator()(DispatchKeySet keys, const Left& self, const Right& other,
                    Rounding... rounding) {
    return this->template serve<Tensor>(keys, self, other, nullptr, rounding..., self, other,
                                        rounding...);
  }
};

template <class Right, class... Rounding>
struct Out : Interceptor<Tensor&(const Tensor&, const Right&, Rounding..., Tensor&), Tensor, Right,
                         Rounding...> {
  using Out::Interceptor::Interceptor;
  Tensor& operator()(DispatchKeySet keys, const Tensor& self, const Right& other,
                     Rounding... rounding, Tensor& out) {
    return this->template serve<Tensor&>(keys, self, other, &out, rounding..., self, other,
                                         rounding..., out);
  }
};

template <class Right, class... Rounding>
struct InPlace
    : Interceptor<Tensor&(Tensor&, const Right&, Rounding...), Tensor, Right, Rounding...> {
  using InPlace::Interceptor::Interceptor;
  Tensor& operator()(DispatchKeySet keys, Tensor& self, const Right& other, Rounding... rounding) {
    return this->template serve<Tensor&>(keys, self, other, &self, rounding..., self, other,
                                         rounding...);
  }
};

// All 28 overloads that torch_npu registers. PyTorch's others call these.
torch::Library* intercept_all() {
  auto* library = new torch::Library(torch::Library::IMPL, "aten", c10::DispatchKey::BackendSelect,
                                     __FILE__, __LINE__);
  const int64_t real = mode_of(DivisionKind::Real), floor = mode_of(DivisionKind::ExactFloor),
                remainder = mode_of(DivisionKind::Remainder), fmod = mode_of(DivisionKind::Fmod);
  const auto family = [&](const std::string& name, const std::string& suffix,
                          const char* functional, const char* out, int64_t mode, auto... rounding) {
    intercept<Functional<Tensor, Tensor, decltype(rounding)...>>(*library,
                                                                 name + functional + suffix, mode);
    intercept<Functional<Tensor, Scalar, decltype(rounding)...>>(*library,
                                                                 name + ".Scalar" + suffix, mode);
    intercept<InPlace<Tensor, decltype(rounding)...>>(*library, name + "_.Tensor" + suffix, mode);
    intercept<InPlace<Scalar, decltype(rounding)...>>(*library, name + "_.Scalar" + suffix, mode);
    intercept<Out<Tensor, decltype(rounding)...>>(*library, name + out + suffix, mode);
  };
  family("div", "", ".Tensor", ".out", real);
  family("div", "_mode", ".Tensor", ".out", real, RoundingMode());
  family("floor_divide", "", "", ".out", floor);
  family("remainder", "", ".Tensor", ".Tensor_out", remainder);
  family("fmod", "", ".Tensor", ".Tensor_out", fmod);
  intercept<Out<Scalar>>(*library, "remainder.Scalar_out", remainder);
  intercept<Out<Scalar>>(*library, "fmod.Scalar_out", fmod);
  intercept<Functional<Scalar, Tensor>>(*library, "remainder.Scalar_Tensor", remainder);
  return library;
}

// Never undone: removing a kernel is unsafe while another thread divides.
void register_interceptors() {
  [[maybe_unused]] static torch::Library* const libraries[] = {intercept_all(),
                                                               intercept_under_vmap()};
}

}  // namespace

void set_enabled(Switch which, bool enabled) {
  if (enabled) register_interceptors();
  if (enabled && which == Switch::Exact) correct_derivative_of_fmod();
  state_of(which).is_on = enabled;
}

Invocation for_switch(Switch which, const Invocation& given) {
  return {operator_of(which), given.self, given.other, given.mode, given.form, given.destination};
}

bool is_enabled(Switch which) { return state_of(which).is_on; }

void count_taken_call(Switch which) {
  state_of(which).taken.fetch_add(1, std::memory_order_relaxed);
}

int64_t calls_taken(Switch which) { return state_of(which).taken; }

void start_observing(const Observer& observer) {
  register_interceptors();
  observe_products_with_reciprocals();
  set_observer(observer);
}

}  // namespace divv3::interceptor
