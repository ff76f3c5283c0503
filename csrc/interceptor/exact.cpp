#include "interceptor/exact.h"

#include <ATen/MemoryOverlap.h>

#include <atomic>

#include "core/torch_releases.h"
#include "cpu/backend.h"
#include "rules/operands.h"
#include "rules/sizes.h"
#include "rules/working_dtype.h"

namespace divv3::interceptor {
namespace {

// Every model divides such tensors, so this comes before promotion.
bool is_wide_float_tensor(const Operand& operand) {
  return (operand.dtype() == at::kFloat || operand.dtype() == at::kDouble) &&
         !operand.sizes().empty();
}

const char* fault_of_real_division(const Invocation& given) {
  if (c10::isComplexType(given.self.dtype()) || c10::isComplexType(given.other.dtype()))
    return "may overflow on the way";
  if (is_wide_float_tensor(given.self) || is_wide_float_tensor(given.other)) return nullptr;
  const at::ScalarType dtype = promoted_dtype(given.kind(), given.self, given.other);
  if (!c10::isReducedFloatingType(dtype)) return nullptr;
  // PyTorch keeps a single divisor in float32.
  const bool is_single = !given.other.tensor() || known_equal(given.other.tensor()->sym_numel(), 1);
  const bool is_kept =
      is_held_by(dtype, given.self) && (is_single || is_held_by(dtype, given.other));
  return is_kept ? nullptr : "rounds an operand to 16 bits";
}

const char* fault_on_cpu(const Invocation& given) {
  const Traits& traits = traits_of(given.kind());
  if (traits.is_true_division()) return fault_of_real_division(given);
  if (traits.is_truncated_quotient()) {
    const at::ScalarType dtype = promoted_dtype(given.kind(), given.self, given.other);
    if (dtype == at::kFloat || dtype == at::kDouble) return nullptr;
  }
  // It also writes to `out` before it refuses a zero divisor.
  return "converts an operand or rounds twice";
}

Results compute_on_cpu(const Invocation& given, const Call&) {
  return serve(cpu::backend(), given);
}

constexpr ExactDevice kCpu{fault_on_cpu, nullptr, compute_on_cpu};
std::atomic<const ExactDevice*> npu_device{nullptr};

const ExactDevice* exact_device(c10::DispatchKey key) {
  if (key == c10::DispatchKey::CPU) return &kCpu;
  return key == c10::DispatchKey::PrivateUse1 ? npu_device.load() : nullptr;
}

bool is_slow(c10::DispatchKey key, const Invocation& given) {
  const ExactDevice* device = exact_device(key);
  return device && device->is_slow && device->is_slow(given);
}

// PyTorch refuses the same dtypes, shapes and devices, and does so in its own words. torch_npu
// accepts a zero divisor, for which no value is right.
std::optional<Call> checked(const Invocation& given) try {
  Call call = given.op.rules.check(given);
  // On the CPU, PyTorch refuses a zero divisor too, but only once it has resized `out`.
  if (!call.device.is_cpu()) check_host_divisor(call);
  return call;
} catch (const c10::Error&) {
  return std::nullopt;
}

bool can_write(const Call& call, const Invocation& given) try {
  if (const at::Tensor* destination = given.destination) {
    if (at::has_internal_overlap(*destination) == at::MemOverlap::Yes) return false;
    given.op.rules.check_destination(call, *destination, given.form);
  }
  return !has_named_tensor(given);
} catch (const c10::Error&) {
  return false;
}

// PyTorch raises its own error for such a call, or gives a result whose values we then replace.
at::Tensor overwrite_pytorchs(const ExactDevice& device, const Invocation& given, const Call& call,
                              c10::function_ref<at::Tensor()> run_pytorchs) {
  at::Tensor unnamed[2];
  const auto plain = [](const Operand& operand, at::Tensor& kept) {
    return operand.tensor() ? Operand(kept = without_names(*operand.tensor())) : operand;
  };
  at::Tensor ours = device.compute(
      given.functional(plain(given.self, unnamed[0]), plain(given.other, unnamed[1])), call)[0];
  at::Tensor result = run_pytorchs();
  // torch_npu writes to an expanded tensor, which copy_ would refuse.
  at::Tensor target = without_names(result);
  for (int64_t dim = 0; dim < target.dim(); ++dim) {
    if (target.stride(dim) != 0 || target.size(dim) <= 1) continue;
    ours = ours.expand_as(target).narrow(dim, -1, 1);
    target = target.narrow(dim, -1, 1);
  }
  target.copy_(ours);
  return result;
}

}  // namespace

void correct_npu_calls(const ExactDevice& npu) { npu_device = &npu; }

const char* fault_of(c10::DispatchKey key, const Invocation& given) try {
  const ExactDevice* device = exact_device(key);
  return device ? device->fault(given) : nullptr;
} catch (const c10::Error&) {  // the dtypes do not promote
  return nullptr;
}

bool passes_the_rules(const Invocation& given) { return checked(given).has_value(); }

at::Tensor try_exact(c10::DispatchKey key, const Invocation& given,
                     c10::function_ref<at::Tensor()> run_pytorchs) {
  if (!fault_of(key, given) && !is_slow(key, given)) return {};
  const std::optional<Call> call = checked(given);
  if (!call) return {};
  // torch_npu takes an `out` for two 0-dim CPU tensors.
  const ExactDevice& device = call->device.is_cpu() ? kCpu : *exact_device(key);
  if (!can_write(*call, given)) return overwrite_pytorchs(device, given, *call, run_pytorchs);
  Results results = device.compute(given, *call);
  return given.destination ? *given.destination : std::move(results[0]);
}

}  // namespace divv3::interceptor
