// exact() for NPU tensors: which of torch_npu's calls we replace, and how it lays out their
// results.
#include "interceptor/exact.h"

#include <ATen/ScalarOps.h>
#include <ATen/native/Resize.h>
#include <ATen/ops/div.h>
#include <ATen/ops/floor_divide.h>
#include <ATen/ops/fmod.h>
#include <ATen/ops/remainder.h>
#include <torch/library.h>
#include <torch_npu/csrc/core/npu/NPUFormat.h>

#include <atomic>

#include "npu/backend.h"
#include "npu/faults.h"
#include "npu/operands.h"
#include "npu/steps.h"
#include "ops/one_launch.h"
#include "rules/operands.h"
#include "rules/scalars.h"
#include "rules/working_dtype.h"

namespace divv3::npu {
namespace {

// torch_npu does not export this setting, so torch_divv3/_loading/npu.py reports it.
std::atomic<bool> compiles_operators{false};

// A compiler's fake tensor has no format to ask for.
bool is_in_private_format(const at::Tensor* tensor) {
  return tensor && !tensor->is_cpu() && !tensor->unsafeGetTensorImpl()->is_python_dispatch() &&
         has_private_format(*tensor);
}

bool is_on_host(const Operand& operand) { return !operand.tensor() || operand.tensor()->is_cpu(); }

constexpr char kConvertsOperand[] = "converts an operand to a dtype that does not hold it";

const char* fault_of_real_division(const Invocation& given, at::ScalarType dtype) {
  if (c10::isComplexType(dtype)) return nullptr;
  // It copies such a dividend from the host, which a graph could not replay.
  if (is_on_host(given.self)) return kUnknown;
  const bool by_scalar = is_on_host(given.other);
  // Two integers give a float32 whatever the default dtype, and we must not narrow that.
  if (!c10::isFloatingType(given.self.dtype()) && !c10::isFloatingType(given.other.dtype()))
    dtype = at::kFloat;
  // A 0-dim CPU tensor widens the result, but is passed as a scalar, which does not.
  if (by_scalar && c10::isFloatingType(given.self.dtype()) && given.self.dtype() != dtype)
    return kConvertsOperand;
  for (const Operand* operand : {&given.self, &given.other}) {
    if (operand == &given.other && by_scalar) continue;
    if (c10::isReducedFloatingType(dtype) && !is_held_by(dtype, *operand)) return kConvertsOperand;
    // CANN would let a 0-dim tensor widen the other.
    if (operand->dtype() == at::kDouble && dtype != at::kDouble) return kUnknown;
  }
  // Integers it divides in float32, whatever the result's dtype.
  if (!c10::isFloatingType(given.self.dtype()) && by_scalar) {
    if (dtype != at::kFloat) return kUnknown;
    if (chip() != Chip::Other) return nullptr;
  }
  return torch_npu_fault(Operation::Real, dtype, by_scalar ? &given.other : nullptr);
}

const char* fault(const Invocation& given) {
  const Operation operation = operation_of(traits_of(given.kind()));
  const at::ScalarType dtype = promoted_dtype(given.kind(), given.self, given.other);
  if (is_wide_unsigned(given.self.dtype()) || is_wide_unsigned(given.other.dtype()))
    return kRefused;
  if (operation == Operation::Real) return fault_of_real_division(given, dtype);
  if (!is_supported(dtype) || c10::isComplexType(dtype)) return nullptr;  // it is refused
  const at::Tensor *self = given.self.tensor(), *other = given.other.tensor();
  if (const char* found = torch_npu_fault(operation, dtype, other ? nullptr : &given.other))
    return found;
  if (!is_held_by(dtype, given.self) || !is_held_by(dtype, given.other)) return kConvertsOperand;
  // Its fmod checks each operand before it promotes them.
  for (const at::Tensor* operand : {self, other}) {
    const bool is_refused = operand && (operand->is_cpu() || operand->scalar_type() == at::kShort);
    if (is_refused && operation == Operation::Fmod) return kRefused;
  }
  // torch_npu passes some 0-dim CPU tensors as scalars.
  if (other && other->is_cpu()) {
    if (const char* found = torch_npu_fault(operation, dtype, &given.other)) return found;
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

bool is_slow(const Invocation& given) {
  const auto is_plain_integer = [](const Operand& operand) {
    return c10::isIntegralType(operand.dtype(), false) && !is_wide_unsigned(operand.dtype());
  };
  return is_plain_integer(given.self) && is_plain_integer(given.other) &&
         offers_one_launch(c10::DispatchKey::PrivateUse1) &&
         uses_ai_cpu(operation_of(traits_of(given.kind())),
                     promoted_dtype(given.kind(), given.self, given.other),
                     is_on_host(given.other));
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

constexpr interceptor::ExactDevice kExactNpu{fault, is_slow, compute_like_torch_npu};

at::Tensor by_torch_npu(const Invocation& given) {
  const auto as_tensor = [](const Operand& operand) {
    return operand.tensor() ? *operand.tensor()
                            : at::native::wrapped_scalar_tensor(*operand.scalar());
  };
  const at::Tensor x = as_tensor(given.self), y = as_tensor(given.other);
  const at::Scalar *left = given.self.scalar(), *right = given.other.scalar();
  switch (operation_of(traits_of(given.kind()))) {
    case Operation::Real: return at::div(x, y);
    case Operation::Trunc: return at::div(x, y, "trunc");
    case Operation::Floor: return at::floor_divide(x, y);
    case Operation::Remainder:
      return left    ? at::remainder(*left, y)
             : right ? at::remainder(x, *right)
                     : at::remainder(x, y);
    case Operation::Fmod: return right ? at::fmod(x, *right) : at::fmod(x, y);
  }
  __builtin_unreachable();
}

// Compiled code calls torch_divv3::corrected, since a code generator has faults of its own. That
// asks what eager mode asks, and so takes the same kernels.
Results serve_compiled_code(c10::DispatchKeySet, const Invocation& given) {
  const Call call = given.op.rules.check(given);
  const std::optional<at::Scalar> divisor = host_value(given.other);
  const bool has_no_answer = call.divides_integers() && divisor && divisor->toDouble() == 0;
  if ((fault(given) || is_slow(given)) && !has_no_answer)
    return compute_like_torch_npu(given, call);
  return {by_torch_npu(given).to(call.dtype)};
}

const Layer corrected_layer({c10::DispatchKey::PrivateUse1}, serve_compiled_code,
                            [](const Overload& overload) {
                              return &overload.op->rules == &kExactRules;
                            });

std::optional<std::string> describe_fault(std::string_view name, at::ScalarType dtype,
                                          const std::optional<at::Scalar>& scalar) {
  constexpr std::string_view kNames[] = {"/", "trunc", "//", "%", "fmod"};  // as in Operation
  const auto index = std::find(std::begin(kNames), std::end(kNames), name) - std::begin(kNames);
  TORCH_CHECK(index < 5, "torch_npu has no division named ", name);
  const std::optional<Operand> divisor = scalar ? std::optional<Operand>(*scalar) : std::nullopt;
  const char* found =
      torch_npu_fault(static_cast<Operation>(index), dtype, divisor ? &*divisor : nullptr);
  return found ? std::optional<std::string>(found) : std::nullopt;
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(torch_divv3, library) {
  interceptor::correct_npu_calls(kExactNpu);
  library.def("_npu_fault(str operation, ScalarType dtype, Scalar? divisor) -> str?",
              describe_fault);
  library.def("_npu_set_jit(bool is_on) -> ()", [](bool is_on) { compiles_operators = is_on; });
}

}  // namespace divv3::npu
