#include "accelerate/exact.h"

#include <atomic>

#include "cpu/backend.h"

namespace divv3::accelerate {
namespace {

const char* fault_on_cpu(const Invocation& given) {
  const Traits& traits = traits_of(given.kind());
  if (traits.is_true_division()) {
    const bool is_complex =
        c10::isComplexType(given.self.dtype()) || c10::isComplexType(given.other.dtype());
    return is_complex ? "may overflow on the way" : nullptr;
  }
  if (traits.is_truncated_quotient()) {
    const at::ScalarType dtype = promoted_dtype(given.kind(), given.self, given.other);
    if (dtype == at::kFloat || dtype == at::kDouble) return nullptr;
  }
  return "rounds floats twice, or writes before it refuses a zero divisor";
}

Results compute_on_cpu(const Invocation& given, const Call&) {
  return serve(cpu::backend(), given);
}

constexpr ExactDevice kCpu{fault_on_cpu, compute_on_cpu};
std::atomic<const ExactDevice*> npu_device{nullptr};

const ExactDevice* exact_device(c10::DispatchKey key) {
  if (key == c10::DispatchKey::CPU) return &kCpu;
  return key == c10::DispatchKey::PrivateUse1 ? npu_device.load() : nullptr;
}

// A call that our rules refuse is left to PyTorch, which may accept it.
std::optional<Call> checked(const Invocation& given) try {
  Call call = given.op.rules.check(given);
  if (given.destination) given.op.rules.check_destination(call, *given.destination, given.form);
  // On the CPU, PyTorch refuses a zero divisor too, but only once it has resized `out`.
  call.device.is_cpu() ? check_host_operands_fit(call) : check_host_operands(call);
  return call;
} catch (const c10::Error&) {
  return std::nullopt;
}

}  // namespace

void correct_npu_calls(const ExactDevice& npu) { npu_device = &npu; }

const char* fault_of(c10::DispatchKey key, const Invocation& given) try {
  const ExactDevice* device = exact_device(key);
  return device ? device->fault(given) : nullptr;
} catch (const c10::Error&) {  // the dtypes do not promote
  return nullptr;
}

bool try_exact(c10::DispatchKey key, const Invocation& given, Results& results) {
  if (!fault_of(key, given)) return false;
  const std::optional<Call> call = checked(given);
  if (call) results = exact_device(key)->compute(given, *call);
  return call.has_value();
}

}  // namespace divv3::accelerate
