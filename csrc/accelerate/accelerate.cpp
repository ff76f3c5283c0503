// Our kernels sit at the BackendSelect key, which every call passes just before it reaches a
// device. So nothing is overridden: a call that is handed on reaches whichever kernel is
// registered.
#include "accelerate/accelerate.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/_local_scalar_dense_native.h>
#include <torch/library.h>

#include <atomic>

#include "accelerate/exact.h"
#include "core/torch_releases.h"
#include "cpu/backend.h"

namespace divv3::accelerate {
namespace {

using at::Scalar;
using at::Tensor;
using c10::DispatchKeySet;
using RoundingMode = std::optional<std::string_view>;

constexpr DispatchKeySet kDeviceKeys(DispatchKeySet::FULL_AFTER, c10::DispatchKey::BackendSelect);

struct SwitchState {
  std::atomic<bool> is_on{false};
  std::atomic<int64_t> taken{0};
};

SwitchState& state_of(Switch which) {
  static SwitchState states[2];
  return states[static_cast<int>(which)];
}

std::atomic<const Observer*> current_observer{nullptr};

// The operator of ours that replaces one of PyTorch's.
struct Replacement {
  const Operator& op;
  int64_t mode;

  int64_t mode_for() const { return mode; }
  // -1 for a mode that PyTorch will refuse.
  int64_t mode_for(RoundingMode rounding) const {
    if (!rounding) return mode;
    if (*rounding == "floor") return op.mode_number(DivisionKind::ExactFloor);
    return *rounding == "trunc" ? op.mode_number(DivisionKind::Trunc) : -1;
  }
};

// False if the call is handed on. With `out`, there are no results.
bool try_accelerated(c10::DispatchKey device, const Invocation& given, Results& results) {
  const auto [call, reason] = decide(device, given);
  if (!call) return false;
  const Tensor* const out = given.destination;
  // PyTorch's own words. Its kernel might trap on MIN / -1 before it came to the zero.
  TORCH_CHECK(out ? cpu::try_compute_into(*call, *out) : cpu::try_compute(*call, results),
              "ZeroDivisionError");
  return true;
}

bool is_taken(c10::DispatchKey device, const Invocation& given, Results& results) {
  const auto is_taken_by = [&](Switch which, auto attempt) {
    SwitchState& state = state_of(which);
    if (!state.is_on.load(std::memory_order_relaxed) || !attempt(device, given, results))
      return false;
    state.taken.fetch_add(1, std::memory_order_relaxed);
    return true;
  };
  return is_taken_by(Switch::Exact, try_exact) || is_taken_by(Switch::Accelerate, try_accelerated);
}

// A Python scalar may arrive as a tensor. Its value is then kept in `scalar`.
Operand unwrapped(const Tensor& tensor, Scalar& scalar) {
  if (!tensor.unsafeGetTensorImpl()->is_wrapped_number() ||
      !tensor.key_set().has_backend(c10::BackendComponent::CPUBit))
    return tensor;
  return scalar = at::native::_local_scalar_dense_cpu(tensor);
}
Operand unwrapped(const Scalar& given, Scalar&) { return given; }

// `Left` and `Right` are Tensor or Scalar. `Rounding` is RoundingMode, or nothing.
template <class Signature, class Left, class Right, class... Rounding>
class Interceptor {
 public:
  Interceptor(const c10::OperatorHandle& theirs, Replacement ours)
      : theirs_(theirs.typed<Signature>()), ours_(ours) {}

 protected:
  // `arguments` are those of PyTorch's operator.
  template <class Result, class... Arguments>
  Result serve(DispatchKeySet keys, const Left& self, const Right& other, Tensor* out,
               Rounding... rounding, Arguments&... arguments) const {
    keys = keys & kDeviceKeys;
    const c10::DispatchKey device = keys.highestPriorityTypeId();
    const int64_t mode = ours_.mode_for(rounding...);
    // Elsewhere, PyTorch's overloads for scalars call those for tensors.
    if ((kTakesScalar && device != c10::DispatchKey::PrivateUse1) || mode < 0 || has_names(self) ||
        has_names(other) || (out && has_names(*out)))
      return theirs_.redispatch(keys, arguments...);
    Scalar left, right;
    const Form form = out ? Form::Out : Form::Functional;
    const Invocation given{ours_.op, unwrapped(self, left), unwrapped(other, right), mode, form,
                           out};
    const auto run = [&]() -> Tensor {
      Results results;
      if (!is_taken(device, given, results)) return theirs_.redispatch(keys, arguments...);
      return out ? Tensor(*out) : std::move(results[0]);
    };
    const Observer* const observer = current_observer.load(std::memory_order_acquire);
    Tensor result = observer ? observe(*observer, device, given, run) : run();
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
  const Replacement ours_;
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

c10::OperatorHandle pytorchs_operator(const std::string& name) {
  const size_t dot = std::min(name.find('.'), name.size());
  return c10::Dispatcher::singleton().findSchemaOrThrow(("aten::" + name.substr(0, dot)).c_str(),
                                                        dot < name.size() ? &name[dot + 1] : "");
}

template <class Kernel>
void intercept(torch::Library& library, const std::string& name, Replacement ours) {
  library.impl(name.c_str(), Kernel(pytorchs_operator(name), ours));
}

// All 28 overloads that torch_npu registers. PyTorch's others call these.
torch::Library* intercept_all() {
  auto* library = new torch::Library(torch::Library::IMPL, "aten", c10::DispatchKey::BackendSelect,
                                     __FILE__, __LINE__);
  const auto replacement = [](const char* name, DivisionKind kind) {
    return Replacement{find_operator(name), find_operator(name).mode_number(kind)};
  };
  const Replacement real = replacement("torch_divv3::div", DivisionKind::Real),
                    floor = replacement("torch_divv3::div", DivisionKind::ExactFloor),
                    remainder = replacement("torch_divv3::remainder", DivisionKind::Remainder),
                    fmod = replacement("torch_divv3::fmod", DivisionKind::Fmod);
  const auto family = [&](const std::string& name, const std::string& suffix,
                          const char* functional, const char* out, Replacement ours,
                          auto... rounding) {
    intercept<Functional<Tensor, Tensor, decltype(rounding)...>>(*library,
                                                                 name + functional + suffix, ours);
    intercept<Functional<Tensor, Scalar, decltype(rounding)...>>(*library,
                                                                 name + ".Scalar" + suffix, ours);
    intercept<InPlace<Tensor, decltype(rounding)...>>(*library, name + "_.Tensor" + suffix, ours);
    intercept<InPlace<Scalar, decltype(rounding)...>>(*library, name + "_.Scalar" + suffix, ours);
    intercept<Out<Tensor, decltype(rounding)...>>(*library, name + out + suffix, ours);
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
  [[maybe_unused]] static torch::Library* const library = intercept_all();
}

}  // namespace

void set_enabled(Switch which, bool enabled) {
  if (enabled) register_interceptors();
  state_of(which).is_on = enabled;
}

bool is_enabled(Switch which) { return state_of(which).is_on; }

int64_t calls_taken(Switch which) { return state_of(which).taken; }

void start_observing(const Observer& observer) {
  register_interceptors();
  current_observer = new Observer(observer);  // other threads may use it to the very end
}

void stop_observing() { current_observer = nullptr; }

}  // namespace divv3::accelerate
