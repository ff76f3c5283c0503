#include "ops/one_launch.h"

#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/empty_strided.h>
#include <c10/core/DeviceGuard.h>
#include <torch/library.h>

#include <algorithm>

#include "rules/rules.h"

namespace divv3 {
namespace {

const char* rounding_of_integers(Rounding rounding) {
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

}  // namespace

std::optional<Results> compute_in_one_launch(const Call& call, const at::Tensor* out) {
  if (call.device.is_cpu() || call.device.is_meta() || !call.divides_integers())
    return std::nullopt;
  static const auto launch =
      c10::Dispatcher::singleton().findSchemaOrThrow("torch_divv3_triton::divide", "");
  // The switch registers a Python kernel for each kind of device that it serves.
  const auto options = at::TensorOptions(call.dtype).device(call.device);
  const c10::DispatchKey key = options.computeDispatchKey();
  if (!launch.hasKernelForDispatchKey(key) || call.needs_device_zero_check() ||
      call.dtype == at::kUInt64 || call.is_widened() ||
      std::count(call.shape.begin(), call.shape.end(), 0) != 0)
    return std::nullopt;

  const c10::DeviceGuard on_device(call.device);
  const at::AutoDispatchBelowADInplaceOrView below_autograd;
  Results results;
  for (int i = 0; !out && i < call.traits().outputs(); ++i)
    results.push_back(at::empty_strided_symint(call.shape, result_strides(call), options));
  if (out) resize_to_result(call, *out);

  // At most one operand is a scalar, or a 0-dim CPU tensor, which wraps as it is converted.
  int64_t scalar = 0;
  const auto on_device_or_none = [&](const Operand& operand) -> c10::IValue {
    const at::Tensor* tensor = operand.tensor();
    if (tensor && !tensor->is_cpu()) return *tensor;
    scalar = (tensor ? tensor->to(call.dtype).item() : *operand.scalar()).toLong();
    return {};
  };
  const Yield yield = call.traits().yield;
  torch::jit::Stack stack{
      yield == Yield::Remainder ? c10::IValue() : c10::IValue(out ? *out : results.front()),
      yield == Yield::Quotient ? c10::IValue() : c10::IValue(out ? *out : results.back()),
      on_device_or_none(call.self), on_device_or_none(call.other)};
  torch::jit::push(stack, scalar, rounding_of_integers(call.traits().rounding));
  launch.callBoxedForDispatchKey(key, stack);
  return stack[0].toBool() ? std::optional(results) : std::nullopt;
}

TORCH_LIBRARY(torch_divv3_triton, library) {
  library.def(
      "divide(Tensor(a!)? quotient, Tensor(b!)? remainder, Tensor? self, Tensor? other, "
      "int scalar, str rounding) -> bool");
}

}  // namespace divv3
