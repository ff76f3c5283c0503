// Devices without a kernel of ours: the shared checks, then the formula in torch_divv3/_formula.py.
#include "ops/backend.h"

#include <ATen/ops/empty_strided.h>
#include <ATen/ops/full.h>

#include "ops/handles.h"

namespace divv3 {
namespace {

template <class Other>
at::Tensor run_formula(Arithmetic arithmetic, const at::Tensor& self, const Other& other) {
  using Tensor = at::Tensor;
  static const auto divide = find_operator<Tensor(const Tensor&, const Other&, int64_t)>(
      "torch_divv3::formula_divide", kOverload<Other>);
  static const auto greater = find_operator<Tensor(const Tensor&, const Other&)>(
      "torch_divv3::formula_greater", kOverload<Other>);
  if (arithmetic == Arithmetic::Greater) return greater.call(self, other);
  return divide.call(self, other, static_cast<int64_t>(arithmetic));
}

// Only a 0-dim CPU tensor can be elsewhere. Copying it would wait for the device; filling does not.
at::Tensor on_device(const at::Tensor& tensor, at::Device device) {
  if (tensor.device() == device) return tensor;
  return at::full({}, tensor.item(), tensor.options().device(device));
}

void check_device_divisor(const Call& call) {
  if (!call.operation.waits_for_zero_check || !call.divides_integers()) return;
  if (!call.other || call.other->device() != call.device || call.self.numel() == 0) return;
  if (call.other->eq(0).any().item<bool>()) refuse_zero_divisor(call.operation.name);
}

at::Tensor evaluate(const Call& call) {
  check_device_divisor(call);
  const Arithmetic arithmetic = call.operation.arithmetic;
  if (call.always_true)
    return at::full(call.self.sizes(), true, call.self.options().dtype(at::kBool));
  if (!call.other) return run_formula(arithmetic, call.self, call.number);
  return run_formula(arithmetic, on_device(call.self, call.device),
                     on_device(*call.other, call.device));
}

struct PortableBackend {
  static at::Tensor compute(const Call& call) {
    at::Tensor result = evaluate(call);
    const c10::SymDimVector strides = result_strides(call);
    if (result.sym_strides() == c10::SymIntArrayRef(strides)) return result;
    return at::empty_strided_symint(call.shape, strides, result.options()).copy_(result);
  }

  static void compute_into(const Call& call, const at::Tensor& out) {
    const at::Tensor result = evaluate(call);
    resize_out(call, out);
    out.copy_(result);
  }
};

}  // namespace

TORCH_LIBRARY_FRAGMENT(torch_divv3, library) {
  library.def("formula_divide(Tensor self, Tensor other, int mode) -> Tensor");
  library.def("formula_divide.Scalar(Tensor self, Scalar other, int mode) -> Tensor");
  library.def("formula_greater(Tensor self, Tensor other) -> Tensor");
  library.def("formula_greater.Scalar(Tensor self, Scalar other) -> Tensor");
}

TORCH_LIBRARY_IMPL(cann, CompositeExplicitAutograd, library) {
  register_backend<PortableBackend>(library);
}

}  // namespace divv3
