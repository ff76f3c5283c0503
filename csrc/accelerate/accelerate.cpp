// Our kernels sit at the BackendSelect key, which every call passes just before it reaches a
// device. So nothing is overridden: a call that is handed on reaches whichever CPU kernel is
// registered.
#include "accelerate/accelerate.h"

#include <ATen/ScalarOps.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include <atomic>

#include "cpu/backend.h"

namespace divv3::accelerate {
namespace {

using at::Tensor;
using c10::DispatchKeySet;
using RoundingMode = std::optional<std::string_view>;

constexpr DispatchKeySet kDeviceKeys(DispatchKeySet::FULL_AFTER, c10::DispatchKey::BackendSelect);

std::atomic<bool> is_on{false};
std::atomic<int64_t> taken{0};
std::atomic<const Observer*> current_observer{nullptr};

// The operator of ours that replaces one of PyTorch's.
struct Replacement {
  const Operator& op;
  int64_t mode;

  int64_t mode_for() const { return mode; }
  int64_t mode_for(RoundingMode rounding) const {
    if (!rounding) return mode;
    if (*rounding == "floor") return op.mode_number(Arithmetic::ExactFloor);
    return *rounding == "trunc" ? op.mode_number(Arithmetic::Trunc) : -1;
  }
};

// False if the call is handed on. With `out`, there are no results.
bool try_ours(Intercepted given, Results& results) {
  const auto [call, reason] = decide(given);
  if (!call) return false;
  // PyTorch's own words. Its kernel might trap on MIN / -1 before it came to the zero.
  TORCH_CHECK(
      given.out ? cpu::try_compute_into(*call, *given.out) : cpu::try_compute(*call, results),
      "ZeroDivisionError");
  taken.fetch_add(1, std::memory_order_relaxed);
  return true;
}

// `Rounding` is RoundingMode, or nothing.
template <class Signature, class... Rounding>
class Interceptor {
 public:
  Interceptor(const c10::OperatorHandle& theirs, Replacement ours)
      : theirs_(theirs.typed<Signature>()), ours_(ours) {}

 protected:
  // `arguments` are those of PyTorch's operator.
  template <class Result, class... Arguments>
  Result serve(DispatchKeySet keys, const Tensor& self, const Tensor& other, Tensor* out,
               Rounding... rounding, Arguments&... arguments) const {
    const auto intercepted = [&]() -> Intercepted {
      return {keys & kDeviceKeys, ours_.op, ours_.mode_for(rounding...), self, other, out};
    };
    const bool is_accelerated = is_on.load(std::memory_order_relaxed);
    std::optional<Observation> observation;
    if (const Observer* observer = current_observer.load(std::memory_order_acquire))
      observation.emplace(*observer, intercepted(), is_accelerated);
    if (Results results; is_accelerated && try_ours(intercepted(), results)) {
      if constexpr (std::is_reference_v<Result>) {
        return *out;
      } else {
        return std::move(results[0]);
      }
    }
    return theirs_.redispatch(keys & kDeviceKeys, arguments...);
  }

 private:
  const c10::TypedOperatorHandle<Signature> theirs_;
  const Replacement ours_;
};

template <class... Rounding>
struct Functional : Interceptor<Tensor(const Tensor&, const Tensor&, Rounding...), Rounding...> {
  using Functional::Interceptor::Interceptor;
  Tensor operator()(DispatchKeySet keys, const Tensor& self, const Tensor& other,
                    Rounding... rounding) {
    return this->template serve<Tensor>(keys, self, other, nullptr, rounding..., self, other,
                                        rounding...);
  }
};

template <class... Rounding>
struct Out : Interceptor<Tensor&(const Tensor&, const Tensor&, Rounding..., Tensor&), Rounding...> {
  using Out::Interceptor::Interceptor;
  Tensor& operator()(DispatchKeySet keys, const Tensor& self, const Tensor& other,
                     Rounding... rounding, Tensor& out) {
    return this->template serve<Tensor&>(keys, self, other, &out, rounding..., self, other,
                                         rounding..., out);
  }
};

template <class... Rounding>
struct InPlace : Interceptor<Tensor&(Tensor&, const Tensor&, Rounding...), Rounding...> {
  using InPlace::Interceptor::Interceptor;
  Tensor& operator()(DispatchKeySet keys, Tensor& self, const Tensor& other, Rounding... rounding) {
    return this->template serve<Tensor&>(keys, self, other, &self, rounding..., self, other,
                                         rounding...);
  }
};

c10::OperatorHandle pytorchs_operator(const std::string& name) {
  const size_t dot = std::min(name.find('.'), name.size());
  return c10::Dispatcher::singleton().findSchemaOrThrow(("aten::" + name.substr(0, dot)).c_str(),
                                                        dot < name.size() ? &name[dot + 1] : "");
}

template <class Kernel>
void intercept(torch::Library& library, const std::string& name, Replacement ours) {
  library.impl(name.c_str(), Kernel(pytorchs_operator(name), ours));
}

// PyTorch's overloads for numbers, on either side, call these.
torch::Library* intercept_all() {
  auto* library = new torch::Library(torch::Library::IMPL, "aten", c10::DispatchKey::BackendSelect,
                                     __FILE__, __LINE__);
  const auto family = [&](const char* functional, const char* out, const char* in_place,
                          const char* name, Arithmetic arithmetic, auto... rounding) {
    const Replacement ours{find_operator(name), find_operator(name).mode_number(arithmetic)};
    intercept<Functional<decltype(rounding)...>>(*library, functional, ours);
    intercept<Out<decltype(rounding)...>>(*library, out, ours);
    intercept<InPlace<decltype(rounding)...>>(*library, in_place, ours);
  };
  family("div.Tensor", "div.out", "div_.Tensor", "torch_divv3::div", Arithmetic::Real);
  family("div.Tensor_mode", "div.out_mode", "div_.Tensor_mode", "torch_divv3::div",
         Arithmetic::Real, RoundingMode());
  family("floor_divide", "floor_divide.out", "floor_divide_.Tensor", "torch_divv3::div",
         Arithmetic::ExactFloor);
  family("remainder.Tensor", "remainder.Tensor_out", "remainder_.Tensor", "torch_divv3::remainder",
         Arithmetic::Remainder);
  family("fmod.Tensor", "fmod.Tensor_out", "fmod_.Tensor", "torch_divv3::fmod", Arithmetic::Fmod);
  return library;
}

// Never destroyed: removing a kernel is unsafe while another thread divides.
torch::Library& interceptors() {
  static torch::Library* const library = intercept_all();
  return *library;
}

// On the CPU these call the overloads for tensors. Other devices may have kernels for them.
void observe_by_number(const c10::OperatorHandle& theirs, DispatchKeySet keys,
                       torch::jit::Stack* stack) {
  const c10::FunctionSchema& schema = theirs.schema();
  const Observer* const observer = current_observer.load(std::memory_order_acquire);
  keys = keys & kDeviceKeys;
  if (!observer || keys.highestPriorityTypeId() != c10::DispatchKey::PrivateUse1)
    return theirs.redispatchBoxed(keys, stack);
  const auto arguments = torch::jit::last(*stack, schema.arguments().size());
  const Tensor self = arguments[0].toTensor();
  const Tensor number = at::native::wrapped_scalar_tensor(arguments[1].toScalar());
  const bool is_fmod = schema.name().find("fmod") != std::string::npos;
  const Operator& op = find_operator(is_fmod ? "torch_divv3::fmod" : "torch_divv3::remainder");
  const Observation observation(*observer, {keys, op, 0, self, number, nullptr}, false);
  theirs.redispatchBoxed(keys, stack);
}

}  // namespace

void set_enabled(bool enabled) {
  if (enabled) interceptors();
  is_on = enabled;
}

void start_observing(const Observer& observer) {
  for (const char* name : {"remainder.Scalar", "remainder.Scalar_out", "remainder_.Scalar",
                           "fmod.Scalar", "fmod.Scalar_out", "fmod_.Scalar"})
    interceptors().impl(name, torch::CppFunction::makeFromBoxedFunction<observe_by_number>());
  current_observer = new Observer(observer);  // other threads may use it to the very end
}

void stop_observing() { current_observer = nullptr; }

bool is_enabled() { return is_on; }

int64_t calls_taken() { return taken; }

}  // namespace divv3::accelerate
