#include "interceptor/accelerate.h"

#include "cpu/backend.h"
#include "cpu/loops/threads.h"
#include "interceptor/profit.h"
#include "rules/operands.h"
#include "rules/pytorch_bits.h"
#include "rules/rules.h"

namespace divv3::interceptor {

Decision decide(c10::DispatchKey device, const Invocation& given) try {
  if (device != c10::DispatchKey::CPU) return "accelerate() serves only dense CPU tensors";
  // `/` is in every model and is mostly handed on, so this comes before the rules.
  if (!is_quicker_here(given)) return "it is as quick here";
  if (has_named_tensor(given)) return "named tensors";
  if (const char* obstacle = obstacle_to_pytorchs_bits(given)) return obstacle;
  Decision decision = call_with_pytorchs_bits(given);
  const std::optional<Call>& call = decision.call;
  if (given.destination && !given.op.rules.check_destination(*call, *given.destination, Form::Out))
    return "out has another dtype or shape";
  const int64_t elements = c10::multiply_integers(c10::asIntArrayRefUnchecked(call->shape));
  if (!call->divides_integers() && !cpu::has_default_float_environment(elements))
    return "subnormals or rounding are changed";
  return decision;
} catch (const c10::Error&) {
  return "our rules refuse it";
}

at::Tensor try_accelerated(c10::DispatchKey device, const Invocation& given) {
  const auto [call, reason] = decide(device, given);
  if (!call) return {};
  const at::Tensor* const out = given.destination;
  Results results;
  // PyTorch's own words. Its kernel might trap on MIN / -1 before it came to the zero.
  TORCH_CHECK(out ? cpu::try_compute_into(*call, *out) : cpu::try_compute(*call, results),
              "ZeroDivisionError");
  return out ? *out : std::move(results[0]);
}

}  // namespace divv3::interceptor
