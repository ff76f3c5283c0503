#include "interceptor/fmod_derivative.h"

#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/ops/fmod_ops.h>
#include <torch/library.h>

#include "autograd/layers.h"
#include "interceptor/interceptor.h"

namespace divv3::interceptor {
namespace {

bool needs_our_derivative(const at::Tensor& divisor) {
  return is_enabled(Switch::Exact) && divisor.is_floating_point() &&
         autograd::is_differentiated(divisor);
}

// Every autograd key but ours still has PyTorch's kernel.
c10::DispatchKeySet for_pytorchs_autograd(c10::DispatchKeySet keys) {
  return (keys & c10::after_autograd_keyset) | c10::DispatchKeySet(c10::DispatchKey::AutogradOther);
}

at::Tensor differentiable_fmod(c10::DispatchKeySet keys, const at::Tensor& self,
                               const at::Tensor& other) {
  if (!needs_our_derivative(other))
    return at::_ops::fmod_Tensor::redispatch(for_pytorchs_autograd(keys), self, other);
  Results results;
  {
    const at::AutoDispatchBelowADInplaceOrView below;
    results.push_back(
        at::_ops::fmod_Tensor::redispatch(keys & c10::after_autograd_keyset, self, other));
  }
  static const Operator& corrected = find_operator("torch_divv3::corrected");
  autograd::attach_derivatives({corrected, self, other, corrected.mode_number(DivisionKind::Fmod)},
                               results);
  return std::move(results[0]);
}

at::Tensor& differentiable_fmod_(c10::DispatchKeySet keys, at::Tensor& self,
                                 const at::Tensor& other) {
  if (!needs_our_derivative(other) || !self.is_floating_point())
    return at::_ops::fmod__Tensor::redispatch(for_pytorchs_autograd(keys), self, other);
  return self.copy_(self.clone().fmod(other));
}

torch::Library* register_fmod_for_autograd() {
  auto* library =
      new torch::Library(torch::Library::IMPL, "aten", std::nullopt, __FILE__, __LINE__);
  for (const auto key : {c10::DispatchKey::AutogradCPU, c10::DispatchKey::AutogradPrivateUse1}) {
    library->impl("fmod.Tensor", key, TORCH_FN(differentiable_fmod));
    library->impl("fmod_.Tensor", key, TORCH_FN(differentiable_fmod_));
  }
  return library;
}

}  // namespace

void correct_derivative_of_fmod() {
  [[maybe_unused]] static torch::Library* const library = register_fmod_for_autograd();
}

}  // namespace divv3::interceptor
