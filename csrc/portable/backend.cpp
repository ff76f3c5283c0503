// For devices without a kernel of ours: the decompositions in torch_divv3/_decompositions.
#include "ops/backend.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/empty_strided.h>
#include <ATen/ops/full.h>
#include <torch/library.h>

#include "rules/scalars.h"

namespace divv3 {
namespace {

// Only a scalar or a 0-dim CPU tensor can be elsewhere. A copy would wait for the device; filling
// does not. An accelerator multiplies by the reciprocal of a float that stays on the CPU, which is
// wrong by CANN's rules and right by PyTorch's.
at::Tensor decomposed_operand(const Call& call, const Operand& operand, at::ScalarType dtype) {
  const at::Tensor tensor =
      operand.tensor() ? operand.tensor()->to(dtype) : scalar_as_tensor(*operand.value(), dtype);
  const bool stays =
      call.op.rules.follows_pytorch && c10::isFloatingType(dtype) && &operand == &call.other;
  if (tensor.device() == call.device || stays) return tensor;
  return at::full({}, tensor.item(), tensor.options().device(call.device));
}

std::vector<at::Tensor> evaluate(const Call& call) {
  if (call.known_answer) {
    return {at::full_symint(call.shape, *call.known_answer,
                            at::TensorOptions(at::kBool).device(call.device))};
  }
  if (call.needs_device_zero_check() && call.other.tensor()->eq(0).any().item<bool>())
    refuse_zero_divisor(call.op.name);
  static const auto decomposition =
      c10::Dispatcher::singleton()
          .findSchemaOrThrow("torch_divv3::decomposition", "")
          .typed<std::vector<at::Tensor>(const at::Tensor&, const at::Tensor&, std::string_view)>();
  return decomposition.call(decomposed_operand(call, call.self, call.dtype),
                            decomposed_operand(call, call.other, call.other_dtype),
                            call.traits().name);
}

Results compute_decomposed(const Call& call) {
  Results results;
  const c10::SymDimVector strides = result_strides(call);
  for (const at::Tensor& result : evaluate(call)) {
    const bool lies_right = result.sym_strides() == c10::SymIntArrayRef(strides);
    results.push_back(
        lies_right ? result
                   : at::empty_strided_symint(call.shape, strides, result.options()).copy_(result));
  }
  return results;
}

void compute_decomposed_into(const Call& call, const at::Tensor& out) {
  store_result(call, evaluate(call)[0], out);
}

constexpr Backend kPortable{compute_decomposed, compute_decomposed_into};
const Layer portable_layer({c10::DispatchKey::CompositeExplicitAutograd}, serve_with<kPortable>);

}  // namespace

TORCH_LIBRARY_FRAGMENT(torch_divv3, library) {
  library.def("decomposition(Tensor self, Tensor other, str kind) -> Tensor[]");
}

}  // namespace divv3
