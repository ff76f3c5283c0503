// The Autograd and ADInplaceOrView kernels, for every device.
#include <ATen/TensorSubclassLikeUtils.h>
#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/core/grad_mode.h>
#include <ATen/ops/result_type.h>

#include "autograd/node.h"
#include "ops/checks.h"
#include "ops/handles.h"
#include "ops/overlap.h"

namespace divv3::autograd {
namespace {

using at::Tensor;

bool requires_grad(const Tensor& tensor) {
  return tensor.requires_grad() && at::GradMode::is_enabled();
}
bool requires_grad(const at::Scalar&) { return false; }

Tensor tangent_of(const Tensor& tensor) { return tensor._fw_grad(0); }
Tensor tangent_of(const at::Scalar&) { return {}; }

template <class... Operands>
bool is_differentiated(const Operands&... operands) {
  return ((requires_grad(operands) || tangent_of(operands).defined()) || ...);
}

Tensor primal_of(const Tensor& tensor) {
  return tangent_of(tensor).defined() ? tensor._fw_primal(0) : tensor;
}
const at::Scalar& primal_of(const at::Scalar& number) { return number; }

Division describe(Rule rule, const Tensor& self, const Tensor& other) {
  return {rule, self, other, {}};
}
Division describe(Rule rule, const Tensor& self, const at::Scalar& other) {
  return {rule, self, {}, other};
}

template <class Op>
Rule rule_of(const Operation& operation, const Tensor& result) {
  if (operation.arithmetic != Arithmetic::Real) return Rule::Zero;
  return Op::kFollowsPyTorch && !result.is_complex() ? Rule::PyTorch : Rule::Cann;
}

template <class Op, class Other, class... Options>
struct Autograd : Serves<> {
  using Next = Handles<Op, Other, Options...>;

  static Tensor functional(c10::DispatchKeySet keys, const Tensor& self, const Other& other,
                           Options... options) {
    const bool differentiated = Op::kDifferentiable && is_differentiated(self, other);
    if constexpr (Op::kFollowsPyTorch) {
      // Converted where autograd sees it, a real operand gets the real part of its gradient.
      const auto dtype = differentiated ? at::result_type(self, other) : self.scalar_type();
      if (c10::isComplexType(dtype) && differentiated) {
        if (self.scalar_type() != dtype)
          return Next::functional().call(self.to(dtype), other, options...);
        if constexpr (kIsTensor<Other>) {
          if (other.scalar_type() != dtype)
            return Next::functional().call(self, other.to(dtype), options...);
        }
      }
    }
    Tensor result = [&] {
      const at::AutoDispatchBelowADInplaceOrView below;
      return Next::functional().redispatch(keys & c10::after_ADInplaceOrView_keyset, self, other,
                                           options...);
    }();
    if (!differentiated) return result;

    const Rule rule = rule_of<Op>(Op::operation(options...), result);
    if (requires_grad(self) || requires_grad(other))
      record_division(describe(rule, self, other), result);
    const Tensor self_tangent = tangent_of(self), other_tangent = tangent_of(other);
    if (self_tangent.defined() || other_tangent.defined()) {
      const Division primals = describe(rule, primal_of(self), primal_of(other));
      result._set_fw_grad(tangent(primals, result, self_tangent, other_tangent), 0, false);
    }
    return result;
  }

  static Tensor& out(c10::DispatchKeySet keys, const Tensor& self, const Other& other,
                     Options... options, Tensor& out) {
    TORCH_CHECK(!Op::kDifferentiable || !is_differentiated(self, other, out), Op::kName,
                ": out= does not support automatic differentiation, but an argument requires grad "
                "or has a tangent");
    const at::AutoDispatchBelowAutograd below;
    return Next::out().redispatch(keys & c10::after_autograd_keyset, self, other, options..., out);
  }

  // With derivatives it is the functional operator and a copy_, which knows about views and leaves.
  static Tensor& in_place(c10::DispatchKeySet keys, Tensor& self, const Other& other,
                          Options... options) {
    if (!is_differentiated(self, other)) {
      const at::AutoDispatchBelowAutograd below;
      return Next::in_place().redispatch(keys & c10::after_autograd_keyset, self, other,
                                         options...);
    }
    const Operation operation = Op::operation(options...);
    check_in_place(check_call(operation, self, other));
    if constexpr (kIsTensor<Other>) {
      if (operation.arithmetic == Arithmetic::Real) {
        // What the node saves must outlive the copy. An outer transform may save it too.
        const bool saves_self = requires_grad(other) || at::isTensorSubclassLike(other);
        return self.copy_(Next::functional().call(
            saves_self ? self.clone() : self, shares_storage(self, other) ? other.clone() : other,
            options...));
      }
    }
    return self.copy_(Next::functional().call(self, other, options...));
  }
};

template <class Op, class Other, class... Options>
struct CountVersions : Serves<false> {
  using Next = Handles<Op, Other, Options...>;

  template <class Write>
  static Tensor& count(Tensor& target, Write write) {
    TORCH_CHECK(!target.is_inference() || c10::InferenceMode::is_enabled(), Op::kName,
                ": an inference tensor cannot be written outside inference mode; clone it first");
    const at::AutoDispatchBelowADInplaceOrView below;
    write();
    target.unsafeGetTensorImpl()->bump_version();
    return target;
  }

  static Tensor& out(c10::DispatchKeySet keys, const Tensor& self, const Other& other,
                     Options... options, Tensor& out) {
    return count(out, [&] {
      Next::out().redispatch(keys & c10::after_ADInplaceOrView_keyset, self, other, options...,
                             out);
    });
  }

  static Tensor& in_place(c10::DispatchKeySet keys, Tensor& self, const Other& other,
                          Options... options) {
    return count(self, [&] {
      Next::in_place().redispatch(keys & c10::after_ADInplaceOrView_keyset, self, other,
                                  options...);
    });
  }
};

}  // namespace

TORCH_LIBRARY_IMPL(cann, Autograd, library) { register_cann_operators<Autograd>(library); }
TORCH_LIBRARY_IMPL(cann, ADInplaceOrView, library) {
  register_cann_operators<CountVersions>(library);
}
TORCH_LIBRARY_IMPL(torch_divv3, Autograd, library) {
  register_operator<Autograd, TorchDiv>(library);
}
TORCH_LIBRARY_IMPL(torch_divv3, ADInplaceOrView, library) {
  register_operator<CountVersions, TorchDiv>(library);
}

}  // namespace divv3::autograd
