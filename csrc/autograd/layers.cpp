// The Autograd and ADInplaceOrView layers, for every device.
#include "autograd/layers.h"

#include <ATen/TensorSubclassLikeUtils.h>
#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/core/grad_mode.h>

#include "autograd/node.h"
#include "ops/layer.h"
#include "rules/overlap.h"
#include "rules/rules.h"

namespace divv3::autograd {
namespace {

using at::Tensor;

bool requires_grad(const Operand& operand) {
  return operand.tensor() && operand.tensor()->requires_grad() && at::GradMode::is_enabled();
}

Tensor tangent_of(const Operand& operand) {
  return operand.tensor() ? operand.tensor()->_fw_grad(0) : Tensor();
}

Value primal_of(const Operand& operand) {
  return tangent_of(operand).defined() ? operand.tensor()->_fw_primal(0) : Value(operand);
}

[[gnu::flatten]] bool has_derivatives(const Invocation& given) {
  return (is_differentiated(given.self) || is_differentiated(given.other) ||
          (given.destination && is_differentiated(*given.destination))) &&
         given.op.mode(given.mode).derivatives[0] != Derivative::Undefined;
}

Results run_below_autograd(c10::DispatchKeySet keys, const Invocation& given) {
  if (given.destination) {
    const at::AutoDispatchBelowAutograd below;
    return given.redispatch(keys & c10::after_autograd_keyset);
  }
  const at::AutoDispatchBelowADInplaceOrView below;
  return given.redispatch(keys & c10::after_ADInplaceOrView_keyset);
}

Results differentiate(c10::DispatchKeySet keys, const Invocation& given) {
  if (c10::isComplexType(given.self.dtype()) || c10::isComplexType(given.other.dtype())) {
    // Converted where autograd sees it, a real operand gets the real part of its gradient.
    const at::ScalarType dtype = given.op.rules.check(given).dtype;
    if (given.self.tensor() && given.self.dtype() != dtype)
      return given.functional(given.self.tensor()->to(dtype), given.other).call();
    if (given.other.tensor() && given.other.dtype() != dtype)
      return given.functional(given.self, given.other.tensor()->to(dtype)).call();
  }
  Results results = run_below_autograd(keys, given);
  attach_derivatives(given, results);
  return results;
}

// The functional operator and a copy_, which knows about views and leaves.
void differentiate_in_place(const Invocation& given) {
  const Rules& rules = given.op.rules;
  const Tensor &self = *given.destination, *other = given.other.tensor();
  rules.check_destination(rules.check(given), self, given.form);
  // What the node saves must outlive the copy. An outer transform may save it too.
  const bool for_other = other && (requires_grad(*other) || at::isTensorSubclassLike(*other));
  const Both<bool> saved =
      operands_used(given.op.mode(given.mode).derivatives[0], {true, for_other});
  const Tensor dividend = saved[0] ? self.clone() : self;
  const Tensor copy = other && saved[1] && shares_storage(self, *other) ? other->clone() : Tensor();
  self.copy_(given.functional(dividend, copy.defined() ? copy : given.other).call()[0]);
}

Results run_autograd(c10::DispatchKeySet keys, const Invocation& given) {
  if (!has_derivatives(given)) return run_below_autograd(keys, given);
  switch (given.form) {
    case Form::Functional: return differentiate(keys, given);
    case Form::InPlace: differentiate_in_place(given); break;
    case Form::Out:
      TORCH_CHECK(
          false, given.op.name,
          ": out= does not support automatic differentiation, but an argument requires grad "
          "or has a tangent");
  }
  return {};
}

Results count_version(c10::DispatchKeySet keys, const Invocation& given) {
  TORCH_CHECK(!given.destination->is_inference() || c10::InferenceMode::is_enabled(), given.op.name,
              ": an inference tensor cannot be written outside inference mode; clone it first");
  const at::AutoDispatchBelowADInplaceOrView below;
  given.redispatch(keys & c10::after_ADInplaceOrView_keyset);
  given.destination->unsafeGetTensorImpl()->bump_version();
  return {};
}

const Layer autograd_layer({c10::DispatchKey::Autograd}, run_autograd);
const Layer version_layer({c10::DispatchKey::ADInplaceOrView}, count_version, writes);

}  // namespace

bool is_differentiated(const Operand& operand) {
  const bool may_be = operand.tensor() && operand.tensor()->unsafeGetTensorImpl()->autograd_meta();
  return may_be && (requires_grad(operand) || tangent_of(operand).defined());
}

void attach_derivatives(const Invocation& given, Results& results) {
  if (requires_grad(given.self) || requires_grad(given.other)) record(given, results);
  const Both<Tensor> tangents{tangent_of(given.self), tangent_of(given.other)};
  if (tangents[0].defined() || tangents[1].defined()) {
    const Primals primals{primal_of(given.self), primal_of(given.other)};
    const std::vector<Derivative>& derivatives = given.op.mode(given.mode).derivatives;
    for (size_t i = 0; i < results.size(); ++i)
      results[i]._set_fw_grad(tangent(derivatives[i], primals, results[i], tangents), 0, false);
  }
}

}  // namespace divv3::autograd
