// Our kernels sit at the BackendSelect key, which every call passes just before it reaches a
// device. So nothing is overridden: a call that is handed on reaches whichever kernel is
// registered.
#include "accelerate/accelerate.h"

#include <ATen/ScalarOps.h>
#include <ATen/core/dispatch/Dispatcher.h>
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
  int64_t mode_for(RoundingMode rounding) const {
    if (!rounding) return mode;
    if (*rounding == "floor") return op.mode_number(DivisionKind::ExactFloor);
    return *rounding == "trunc" ? op.mode_number(DivisionKind::Trunc) : -1;
  }
};

// False if the call is handed on. With `out`, there are no results.
bool try_accelerated(Intercepted given, Results& results) {
  const auto [call, reason] = decide(given);
  if (!call) return false;
  // PyTorch's own words. Its kernel might trap on MIN / -1 before it came to the zero.
  TORCH_CHECK(
      given.out ? cpu::try_compute_into(*call, *given.out) : cpu::try_compute(*call, results),
      "ZeroDivisionError");
  return true;
}

template <class Attempt>
bool is_taken_by(Switch which, Attempt attempt) {
  SwitchState& state = state_of(which);
  if (!state.is_on.load(std::memory_order_relaxed) || !attempt()) return false;
  state.taken.fetch_add(1, std::memory_order_relaxed);
  return true;
}

const Tensor& as_tensor(const Tensor& tensor) { return tensor; }
Tensor as_tensor(const Scalar& scalar) { return at::native::wrapped_scalar_tensor(scalar); }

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
    // Elsewhere, PyTorch's overloads for scalars call those for tensors.
    if (kTakesScalar && device != c10::DispatchKey::PrivateUse1)
      return theirs_.redispatch(keys, arguments...);
    const int64_t mode = ours_.mode_for(rounding...);
    const auto run = [&]() -> Result {
      Results results;
      if (!is_taken(device, mode, self, other, out, results))
        return theirs_.redispatch(keys, arguments...);
      if constexpr (std::is_reference_v<Result>) {
        return *out;
      } else {
        return std::move(results[0]);
      }
    };
    const Observer* const observer = current_observer.load(std::memory_order_acquire);
    if (!observer || mode < 0) return run();
    const Switches switches{is_enabled(Switch::Accelerate), is_enabled(Switch::Exact)};
    Tensor result = observe(
        *observer, {device, ours_.op, mode, as_tensor(self), as_tensor(other), out}, switches, run);
    if constexpr (std::is_reference_v<Result>) {
      return *out;
    } else {
      return result;
    }
  }

 private:
  static constexpr bool kTakesScalar =
      std::is_same_v<Left, Scalar> || std::is_same_v<Right, Scalar>;

  bool is_taken(c10::DispatchKey device, int64_t mode, const Left& self, const Right& other,
                const Tensor* out, Results& results) const {
    if (has_names(self) || has_names(other) || (out && has_names(*out))) return false;
    const bool is_corrected = is_taken_by(Switch::Exact, [&] {
      Scalar left, right;
      return try_exact(device,
                       {ours_.op, unwrapped(self, left), unwrapped(other, right), mode,
                        out ? Form::Out : Form::Functional, out},
                       results);
    });
    if constexpr (kTakesScalar) {
      return is_corrected;
    } else {
      return is_corrected || is_taken_by(Switch::Accelerate, [&] {
               return try_accelerated({device, ours_.op, mode, self, other, out}, results);
             });
    }
  }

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
