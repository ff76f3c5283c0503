#include "ops/one_launch.h"

#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/empty_strided.h>
#include <c10/core/DeviceGuard.h>
#include <c10/util/bit_cast.h>
#include <torch/library.h>

#include <algorithm>

#include "rules/rules.h"
#include "rules/scalars.h"
#include "rules/working_dtype.h"

namespace divv3 {
namespace {

const char* name_of(Rounding rounding) {
  switch (rounding) {
    case Rounding::None:
    case Rounding::Trunc: return "trunc";
    case Rounding::Floor:
    case Rounding::ExactFloor: return "floor";
    case Rounding::Ceil: return "ceil";
    case Rounding::Nearest: return "round";
  }
  TORCH_INTERNAL_ASSERT(false);
}

const c10::OperatorHandle& triton_operator() {
  static const auto handle =
      c10::Dispatcher::singleton().findSchemaOrThrow("torch_divv3_triton::divide", "");
  return handle;
}

// The dtype that a kernel would compute in, if there is one for the call.
std::optional<at::ScalarType> kernel_dtype(const Call& call) {
  if (const auto integer = dtype_to_divide_as_integers(call))
    return call.dtype == at::kFloat ? integer : std::nullopt;
  const at::ScalarType working = call.working_dtype;
  if (call.by_magnitudes || call.needs_device_zero_check()) return std::nullopt;
  if (call.divides_integers()) return working;
  const bool is_served = call.traits().needs_exact_quotient() && c10::isFloatingType(working) &&
                         working != at::kDouble;
  const bool is_default_dtype = call.self.dtype() != call.dtype && call.other.dtype() != call.dtype;
  if (!is_served || (is_default_dtype && call.dtype != at::kFloat)) return std::nullopt;
  return at::kFloat;
}

// A float travels as the bits of a float32.
int64_t as_kernel_argument(const at::Scalar& value, at::ScalarType dtype) {
  if (dtype != at::kFloat) return value.toLong();
  return c10::bit_cast<int32_t>(*scalar_as_tensor(value, dtype).const_data_ptr<float>());
}

}  // namespace

bool offers_one_launch(c10::DispatchKey device) {
  return triton_operator().hasKernelForDispatchKey(device);
}

std::optional<Results> compute_in_one_launch(const Backend& backend, const Call& call,
                                             const at::Tensor* out) {
  if (call.device.is_cpu() || call.device.is_meta()) return std::nullopt;
  const auto options = at::TensorOptions(call.dtype).device(call.device);
  const c10::DispatchKey key = options.computeDispatchKey();
  if (!offers_one_launch(key) || std::count(call.shape.begin(), call.shape.end(), 0) != 0)
    return std::nullopt;
  const std::optional<at::ScalarType> dtype = kernel_dtype(call);
  if (!dtype || *dtype == at::kUInt64) return std::nullopt;
  const KernelCount usual =
      backend.count_kernels ? backend.count_kernels(call, out) : KernelCount::Several;
  if (usual == KernelCount::One) return std::nullopt;

  const c10::DeviceGuard on_device(call.device);
  const at::AutoDispatchBelowADInplaceOrView below_autograd;
  Results results;
  for (int i = 0; !out && i < call.traits().outputs(); ++i)
    results.push_back(at::empty_strided_symint(call.shape, result_strides(call), options));
  if (out) resize_to_result(call, *out);

  // At most one operand is a scalar, or a 0-dim CPU tensor.
  int64_t scalar = 0;
  const auto on_device_or_none = [&](const Operand& operand) -> c10::IValue {
    const at::Tensor* tensor = operand.tensor();
    if (tensor && !tensor->is_cpu()) return *tensor;
    scalar = as_kernel_argument(*host_value(operand), *dtype);
    return {};
  };
  const Yield yield = call.traits().yield;
  torch::jit::Stack stack{
      yield == Yield::Remainder ? c10::IValue() : c10::IValue(out ? *out : results.front()),
      yield == Yield::Quotient ? c10::IValue() : c10::IValue(out ? *out : results.back()),
      on_device_or_none(call.self), on_device_or_none(call.other)};
  torch::jit::push(stack, scalar, name_of(call.traits().rounding), *dtype,
                   usual == KernelCount::Several);
  triton_operator().callBoxedForDispatchKey(key, stack);
  return stack[0].toBool() ? std::optional(results) : std::nullopt;
}

TORCH_LIBRARY(torch_divv3_triton, library) {
  library.def(
      "divide(Tensor(a!)? quotient, Tensor(b!)? remainder, Tensor? self, Tensor? other, "
      "int scalar, str rounding, ScalarType dtype, bool may_copy) -> bool");
}

}  // namespace divv3
