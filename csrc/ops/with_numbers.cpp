// Calls any operator with scalars that are given as 0-dim CPU tensors. That serves torch.jit.trace
// and Inductor's C++ wrapper, which would fix or refuse a Scalar that varies.
#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include "rules/rules.h"
#include "rules/scalars.h"

namespace divv3 {
namespace {

// Shapes and dtypes depend only on a scalar's kind.
at::Scalar value_of(const at::Tensor& tensor) {
  return tensor.is_meta() ? one_of_kind(tensor.scalar_type()) : tensor.item();
}

void call_with_scalars(const c10::OperatorHandle& handle, torch::jit::Stack* stack) {
  const auto given = torch::jit::pop(*stack, 6);
  const Operator& op = find_operator(given[2].toStringView());
  const int64_t mode = given[3].toInt();
  at::Tensor self = given[0].toTensor(), other = given[1].toTensor();
  const bool self_is_scalar = given[4].toBool(), other_is_scalar = given[5].toBool();
  const at::Scalar left = self_is_scalar ? value_of(self) : 0,
                   right = other_is_scalar ? value_of(other) : 0;
  // No overload takes two scalars, so one stays a tensor: an integer, if there is one, since a
  // float64 tensor would change the result's dtype.
  const bool keeps_other = self_is_scalar && other_is_scalar && left.isFloatingPoint() &&
                           right.isIntegral(/*includeBool=*/true);
  const bool keeps_self = self_is_scalar && other_is_scalar && !keeps_other;
  if (keeps_self && !left.isIntegral(true))
    self = self.to(op.rules.check({op, left, right, mode}).dtype);
  const Results results = Invocation{op, self_is_scalar && !keeps_self ? Operand(left) : self,
                                     other_is_scalar && !keeps_other ? Operand(right) : other, mode}
                              .call();
  const bool gives_list = handle.schema().name() == "torch_divv3::with_numbers";
  stack->push_back(gives_list ? c10::IValue(std::vector(results.begin(), results.end()))
                              : results[0]);
}

// A compiler sees one opaque call, unless there are derivatives to record.
void call_with_autograd(const c10::OperatorHandle& handle, c10::DispatchKeySet keys,
                        torch::jit::Stack* stack) {
  for (const c10::IValue& operand : torch::jit::last(*stack, 6).slice(0, 2)) {
    if (operand.toTensor().requires_grad() || operand.toTensor()._fw_grad(0).defined())
      return call_with_scalars(handle, stack);
  }
  const at::AutoDispatchBelowAutograd below;
  handle.redispatchBoxed(keys & c10::after_autograd_keyset, stack);
}

}  // namespace

// Inductor's C++ wrapper crashes on a list of one tensor. The second is no overload, because
// TorchScript tells those apart by their arguments.
TORCH_LIBRARY_FRAGMENT(torch_divv3, library) {
  using torch::CppFunction;
  for (const auto& [name, result] :
       {std::pair{"with_numbers", "Tensor[]"}, {"with_numbers_single", "Tensor"}}) {
    library.def(c10::str(name,
                         "(Tensor self, Tensor other, str name, int mode, bool self_is_number, "
                         "bool other_is_number) -> ",
                         result)
                    .c_str(),
                {at::Tag::pt2_compliant_tag});
    library.impl(name, c10::DispatchKey::CompositeExplicitAutograd,
                 CppFunction::makeFromBoxedFunction<call_with_scalars>());
    library.impl(name, c10::DispatchKey::Autograd,
                 CppFunction::makeFromBoxedFunction<call_with_autograd>());
  }
}

}  // namespace divv3
