// For devices without a kernel of ours: the decompositions in torch_divv3/_decompositions.
#include "ops/backend.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/empty_strided.h>
#include <ATen/ops/full.h>
#include <torch/library.h>

#include "portable/decomposition.h"
#include "rules/scalars.h"

namespace divv3 {
namespace {

// Only a scalar or a 0-dim CPU tensor can be elsewhere. A copy would wait for the device; filling
// does not. An accelerator multiplies by the reciprocal of a float that stays on the CPU, which is
// wrong by CANN's rules and right by PyTorch's.
at::Tensor decomposed_operand(const Call& call, const Operand& operand, at::Device device) {
  const at::ScalarType dtype = call.by_magnitudes ? operand.dtype() : call.working_dtype;
  const at::Tensor tensor =
      operand.tensor() ? (device.is_cpu() ? operand.tensor()->cpu() : *operand.tensor()).to(dtype)
                       : scalar_as_tensor(*operand.value(), dtype);
  const bool stays = call.by_magnitudes || (call.op.rules.follows_pytorch &&
                                            c10::isFloatingType(dtype) && &operand == &call.other);
  if (tensor.device() == device || stays) return tensor;
  return at::full({}, tensor.item(), tensor.options().device(device));
}

std::vector<at::Tensor> evaluate(const Call& call) {
  if (call.known_answer) {
    return {at::full_symint(call.shape, *call.known_answer,
                            at::TensorOptions(at::kBool).device(call.device))};
  }
  if (call.needs_device_zero_check() && call.other.tensor()->eq(0).any().item<bool>())
    refuse_zero_divisor(call.op.name);
  return decompose(call);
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

std::vector<at::Tensor> decompose(const Call& call) {
  static const auto decomposition =
      c10::Dispatcher::singleton().findSchemaOrThrow("torch_divv3::decomposition", "");
  // Apple's GPUs have no float64.
  const bool borrows_cpu = call.device.is_mps() && call.working_dtype == at::kDouble;
  const at::Device device = borrows_cpu ? at::kCPU : call.device;
  torch::jit::Stack stack{decomposed_operand(call, call.self, device),
                          decomposed_operand(call, call.other, device), call.traits().name,
                          call.dtype, call.by_magnitudes};
  decomposition.callBoxed(stack);
  std::vector<at::Tensor> results = stack[0].toTensorVector();
  for (at::Tensor& result : results) result = result.to(call.device);
  return results;
}

TORCH_LIBRARY_FRAGMENT(torch_divv3, library) {
  library.def(
      "decomposition(Tensor self, Tensor other, str kind, ScalarType dtype, "
      "bool by_magnitudes) -> Tensor[]");
}

}  // namespace divv3
