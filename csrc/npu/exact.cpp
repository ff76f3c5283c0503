// exact() for NPU tensors: which of torch_npu's calls we replace, and how it lays out their
// results.
#include "accelerate/exact.h"

#include <ATen/native/Resize.h>
#include <torch/library.h>
#include <torch_npu/csrc/core/npu/NPUFormat.h>

#include <atomic>

#include "npu/backend.h"
#include "npu/faults.h"
#include "npu/operands.h"
#include "npu/steps.h"
#include "rules/scalars.h"

namespace divv3::npu {
namespace {

// torch_npu does not export this setting, so torch_divv3/_loading/npu.py reports it.
std::atomic<bool> compiles_operators{false};

Operation operation_of(const Traits& traits) {
  const bool truncates = traits.rounding == Rounding::Trunc;
  if (traits.yield == Yield::Remainder) return truncates ? Operation::Fmod : Operation::Remainder;
  if (traits.is_true_division()) return Operation::Real;
  return truncates ? Operation::Trunc : Operation::Floor;
}

bool is_in_private_format(const at::Tensor* tensor) {
  return tensor && !tensor->is_cpu() && has_private_format(*tensor);
}

// Narrowing a scalar, or taking its reciprocal, changes only the quotient's last bit. That fails
// where the scalar or its reciprocal is no normal float.
const char* fault_of_real_division(const Invocation& given) {
  if (is_wide_unsigned(given.self.dtype()) || is_wide_unsigned(given.other.dtype()))
    return torch_npu_fault(Operation::Real, at::kUInt32, false);
  // torch_npu takes such a float64 for a Python scalar, and divides integers by it in float32.
  const auto is_host_double = [](const Operand& operand) {
    return operand.tensor() && operand.dtype() == at::kDouble && operand.tensor()->is_cpu();
  };
  if ((is_host_double(given.self) || is_host_double(given.other)) &&
      c10::isFloatingType(given.self.dtype()) != c10::isFloatingType(given.other.dtype()))
    return kUnknown;
  const std::optional<at::Scalar> divisor = host_value(given.other);
  if (!divisor || divisor->isComplex()) return nullptr;
  const double magnitude = std::abs(divisor->toDouble());
  const auto is_within = [&](double limit) { return 1 / limit <= magnitude && magnitude <= limit; };
  if (is_within(0x1p14) || magnitude == 0) return nullptr;
  const at::ScalarType dtype = promoted_dtype(given.kind(), given.self, given.other);
  const bool narrows_to_float16 = dtype == at::kHalf && chip() != Chip::Ascend950;
  if (c10::isComplexType(dtype) || (!narrows_to_float16 && is_within(0x1p126))) return nullptr;
  return dtype == at::kDouble ? nullptr : torch_npu_fault(Operation::Real, dtype, true);
}

const char* fault(const Invocation& given) {
  const Operation operation = operation_of(traits_of(given.kind()));
  if (operation == Operation::Real) return fault_of_real_division(given);
  const at::ScalarType dtype = promoted_dtype(given.kind(), given.self, given.other);
  const at::Tensor *self = given.self.tensor(), *other = given.other.tensor();
  if (const char* found = torch_npu_fault(operation, dtype, !other)) return found;
  // Its fmod checks each operand before it promotes them.
  for (const at::Tensor* operand : {self, other}) {
    const bool is_odd = operand && (operand->is_cpu() || operand->scalar_type() == at::kShort);
    if (is_odd && operation == Operation::Fmod) return kRefused;
  }
  // torch_npu passes some 0-dim CPU tensors as scalars.
  if (other && other->is_cpu()) {
    if (const char* found = torch_npu_fault(operation, dtype, true)) return found;
  }
  // The table does not cover these. The last three take torch_npu's older, compiled operators.
  const auto is_converted = [&](const Operand& operand) {
    if (operand.dtype() == at::kBool) return true;
    return operand.tensor() && operand.dtype() != dtype &&
           (c10::isFloatingType(dtype) || operand.tensor()->dim() == 0);
  };
  const bool is_uncharted = is_converted(given.self) || is_converted(given.other) ||
                            (given.destination && given.destination->scalar_type() != dtype) ||
                            compiles_operators.load(std::memory_order_relaxed) ||
                            is_in_private_format(self) || is_in_private_format(other) ||
                            is_in_private_format(given.destination);
  return is_uncharted ? kUnknown : nullptr;
}

// torch_npu's results are contiguous, and keep the private format of an operand of their shape.
Results compute_like_torch_npu(const Invocation& given, const Call& call) {
  const c10::IntArrayRef shape = c10::asIntArrayRefUnchecked(call.shape);
  if (given.destination) {
    at::native::resize_output(*given.destination, shape);
    return serve(backend(), given);
  }
  at::Tensor result = at::empty(shape, at::TensorOptions(call.dtype).device(call.device));
  serve(backend(), {given.op, given.self, given.other, given.mode, Form::Out, &result});
  for (const at::Tensor* operand : {given.self.tensor(), given.other.tensor()}) {
    if (is_in_private_format(operand) && operand->sizes() == shape)
      return {at_npu::native::npu_format_cast(result, at_npu::native::get_npu_format(*operand))};
  }
  return {std::move(result)};
}

constexpr accelerate::ExactDevice kExactNpu{fault, compute_like_torch_npu};

std::optional<std::string> describe_fault(std::string_view name, at::ScalarType dtype,
                                          bool by_scalar) {
  constexpr std::string_view kNames[] = {"/", "trunc", "//", "%", "fmod"};  // as in Operation
  const auto index = std::find(std::begin(kNames), std::end(kNames), name) - std::begin(kNames);
  TORCH_CHECK(index < 5, "torch_npu has no division named ", name);
  const char* found = torch_npu_fault(static_cast<Operation>(index), dtype, by_scalar);
  return found ? std::optional<std::string>(found) : std::nullopt;
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(torch_divv3, library) {
  accelerate::correct_npu_calls(kExactNpu);
  library.def("_npu_fault(str operation, ScalarType dtype, bool by_scalar) -> str?",
              describe_fault);
  library.def("_npu_set_jit(bool is_on) -> ()", [](bool is_on) { compiles_operators = is_on; });
}

}  // namespace divv3::npu
