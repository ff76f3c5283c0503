// Our kernels sit at the BackendSelect key, which every call passes just before it reaches a
// device. So nothing is overridden: a call that is handed on reaches whichever CPU kernel is
// registered.
#include "accelerate/accelerate.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/_local_scalar_dense_native.h>
#include <torch/library.h>

#include <atomic>

#include "accelerate/policy.h"
#include "cpu/backend.h"
#include "ops/torch_releases.h"

namespace divv3::accelerate {
namespace {

using at::Tensor;
using c10::DispatchKeySet;
using RoundingMode = std::optional<std::string_view>;

constexpr DispatchKeySet kDeviceKeys(DispatchKeySet::FULL_AFTER, c10::DispatchKey::BackendSelect);

std::atomic<bool> is_on{false};
std::atomic<int64_t> taken{0};

// The operator of ours that replaces one of PyTorch's.
struct Replacement {
  const Operator& op;
  int64_t mode;
};

// With `out`, the result is empty. It is nullopt if the call is handed on.
std::optional<Results> try_ours(DispatchKeySet keys, const Operator& op, int64_t mode,
                                const Tensor& self, const Tensor& other, const Tensor* out) {
  if (mode < 0 || keys.highestPriorityTypeId() != c10::DispatchKey::CPU) return std::nullopt;
  if (has_names(self) || has_names(other) || (out && has_names(*out))) return std::nullopt;
  if (traits_of(op.modes[mode].arithmetic).is_true_division() &&
      !true_division_is_quicker_here(self, other))
    return std::nullopt;
  // Python's numbers arrive as tensors.
  at::Scalar left, right;
  const auto operand = [](const Tensor& tensor, at::Scalar& number) {
    if (!tensor.unsafeGetTensorImpl()->is_wrapped_number()) return Operand(tensor);
    return Operand(number = at::native::_local_scalar_dense_cpu(tensor));
  };
  const auto [call, reason] = decide({op, operand(self, left), operand(other, right), mode,
                                      out ? Form::Out : Form::Functional, out});
  if (!call) return std::nullopt;
  Results results;
  // PyTorch's own words. Its kernel might trap on MIN / -1 before it came to the zero.
  TORCH_CHECK(out ? cpu::try_compute_into(*call, *out) : cpu::try_compute(*call, results),
              "ZeroDivisionError");
  taken.fetch_add(1, std::memory_order_relaxed);
  return results;
}

// `Rounding` is RoundingMode, or nothing.
template <class Signature, class... Rounding>
class Interceptor {
 public:
  Interceptor(const c10::OperatorHandle& theirs, Replacement ours)
      : theirs_(theirs.typed<Signature>()), ours_(ours) {}

 protected:
  std::optional<Results> attempt(DispatchKeySet keys, const Tensor& self, const Tensor& other,
                                 const Tensor* out, Rounding... rounding) const {
    if (!is_on.load(std::memory_order_relaxed)) return std::nullopt;
    return try_ours(keys & kDeviceKeys, ours_.op, mode_for(rounding...), self, other, out);
  }

  const c10::TypedOperatorHandle<Signature> theirs_;

 private:
  int64_t mode_for() const { return ours_.mode; }
  int64_t mode_for(RoundingMode rounding) const {
    if (!rounding) return ours_.mode;
    if (*rounding == "floor") return ours_.op.mode_number(Arithmetic::PythonFloor);
    return *rounding == "trunc" ? ours_.op.mode_number(Arithmetic::Trunc) : -1;
  }

  const Replacement ours_;
};

template <class... Rounding>
struct Functional : Interceptor<Tensor(const Tensor&, const Tensor&, Rounding...), Rounding...> {
  using Functional::Interceptor::Interceptor;
  Tensor operator()(DispatchKeySet keys, const Tensor& self, const Tensor& other,
                    Rounding... rounding) {
    if (auto results = this->attempt(keys, self, other, nullptr, rounding...))
      return std::move(results->front());
    return this->theirs_.redispatch(keys & kDeviceKeys, self, other, rounding...);
  }
};

template <class... Rounding>
struct Out : Interceptor<Tensor&(const Tensor&, const Tensor&, Rounding..., Tensor&), Rounding...> {
  using Out::Interceptor::Interceptor;
  Tensor& operator()(DispatchKeySet keys, const Tensor& self, const Tensor& other,
                     Rounding... rounding, Tensor& out) {
    if (this->attempt(keys, self, other, &out, rounding...)) return out;
    return this->theirs_.redispatch(keys & kDeviceKeys, self, other, rounding..., out);
  }
};

template <class... Rounding>
struct InPlace : Interceptor<Tensor&(Tensor&, const Tensor&, Rounding...), Rounding...> {
  using InPlace::Interceptor::Interceptor;
  Tensor& operator()(DispatchKeySet keys, Tensor& self, const Tensor& other, Rounding... rounding) {
    if (this->attempt(keys, self, other, &self, rounding...)) return self;
    return this->theirs_.redispatch(keys & kDeviceKeys, self, other, rounding...);
  }
};

template <class Kernel>
void intercept(torch::Library& library, const std::string& name, Replacement ours) {
  const size_t dot = std::min(name.find('.'), name.size());
  const c10::OperatorHandle theirs = c10::Dispatcher::singleton().findSchemaOrThrow(
      ("aten::" + name.substr(0, dot)).c_str(), dot < name.size() ? &name[dot + 1] : "");
  library.impl(name.c_str(), Kernel(theirs, ours));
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
         Arithmetic::PythonFloor);
  family("remainder.Tensor", "remainder.Tensor_out", "remainder_.Tensor", "torch_divv3::remainder",
         Arithmetic::Remainder);
  family("fmod.Tensor", "fmod.Tensor_out", "fmod_.Tensor", "torch_divv3::fmod", Arithmetic::Fmod);
  return library;
}

}  // namespace

void set_enabled(bool enabled) {
  // Never destroyed: removing a kernel is unsafe while another thread divides.
  if (enabled) {
    [[maybe_unused]] static const torch::Library* const library = intercept_all();
  }
  is_on = enabled;
}

bool is_enabled() { return is_on; }

int64_t calls_taken() { return taken; }

}  // namespace divv3::accelerate
