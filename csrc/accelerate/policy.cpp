#include "accelerate/policy.h"

#include <ATen/Parallel.h>

#include <atomic>

#include "accelerate/profit.h"
#include "cpu/loops/threads.h"
#include "rules/rules.h"

namespace divv3::accelerate {
namespace {

using cpu::FloatEnvironment;
using cpu::kPyTorchGrain;

// PyTorch's floats follow the environment of whichever thread computes them.
bool has_default_float_environment(int64_t elements) {
  if (FloatEnvironment::current() != FloatEnvironment::kDefault) return false;
  if (elements <= kPyTorchGrain || at::get_num_threads() == 1) return true;
  std::atomic<bool> is_default{true};
  cpu::parallel_for(at::get_num_threads(), 1, [&](int64_t, int64_t) {
    if (FloatEnvironment::current() != FloatEnvironment::kDefault) is_default = false;
  });
  return is_default;
}

}  // namespace

Decision decide(c10::DispatchKey device, const Invocation& given) try {
  if (device != c10::DispatchKey::CPU) return "accelerate() serves only dense CPU tensors";
  // `/` is in every model and is mostly handed on, so this comes before the rules.
  if (!is_quicker_here(given)) return "it is as quick here";
  Decision decision = with_pytorchs_bits(given);
  const std::optional<Call>& call = decision.call;
  if (!call) return decision;
  // PyTorch cannot divide these dtypes, so there is no wrapping of its own to follow.
  if (c10::isBarebonesUnsignedType(call->dtype)) check_host_operands_fit(*call);
  if (given.destination && !given.op.rules.check_destination(*call, *given.destination, Form::Out))
    return "out has another dtype or shape";
  const int64_t elements = c10::multiply_integers(c10::asIntArrayRefUnchecked(call->shape));
  if (!call->divides_integers() && !has_default_float_environment(elements))
    return "subnormals or rounding are changed";
  return decision;
} catch (const c10::Error&) {
  return "our rules refuse it";
}

}  // namespace divv3::accelerate
