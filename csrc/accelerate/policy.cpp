#include "accelerate/policy.h"

#include <ATen/Parallel.h>

#include <atomic>

#include "cpu/loops/float_environment.h"
#include "rules/numbers.h"
#include "rules/operands.h"
#include "rules/rules.h"

namespace divv3::accelerate {
namespace {

using cpu::FloatEnvironment;

constexpr int64_t kPyTorchGrain = 32768;  // it shares more elements than this between threads

bool is_single(const Operand& operand) {
  return operand.is_number() || operand.tensor()->numel() == 1;
}

bool has_pytorchs_arithmetic(const Invocation& given) {
  const Traits& traits = traits_of(given.arithmetic());
  const at::ScalarType dtype = promoted_dtype(given.arithmetic(), given.self, given.other);
  if (c10::isReducedFloatingType(dtype)) {
    // By several values, PyTorch rounds a quotient to 16 bits before it rounds it to an integer.
    return traits.is_true_division() || traits.yield == Yield::Remainder || is_single(given.other);
  }
  if (!c10::isIntegralType(dtype, false)) return dtype == at::kFloat || dtype == at::kDouble;
  const auto fits = [dtype](const Operand& operand) {
    return !operand.value() || number_fits(*operand.value(), dtype);
  };
  return !c10::isBarebonesUnsignedType(dtype) && fits(given.self) && fits(given.other);
}

// PyTorch's floats follow the environment of whichever thread computes them.
bool has_default_float_environment(int64_t elements) {
  if (FloatEnvironment::current() != FloatEnvironment::kDefault) return false;
  if (elements <= kPyTorchGrain) return true;
  std::atomic<bool> is_default{true};
  at::parallel_for(0, at::get_num_threads(), 1, [&](int64_t, int64_t) {
    if (FloatEnvironment::current() != FloatEnvironment::kDefault) is_default = false;
  });
  return is_default;
}

// How many consecutive elements of the result PyTorch's inner loop can compute with vectors.
int64_t vectorised_run(const Call& call) {
  const c10::IntArrayRef shape = c10::asIntArrayRefUnchecked(call.shape);
  const c10::SymDimVector layout = result_strides(call);
  const c10::IntArrayRef strides = c10::asIntArrayRefUnchecked(layout);
  const auto stride_of = [&](const Operand& operand, size_t dim) -> int64_t {
    const int64_t back = static_cast<int64_t>(dim) - static_cast<int64_t>(shape.size());
    const at::Tensor* tensor = operand.tensor();
    return !tensor || -back > tensor->dim() || tensor->size(back) == 1 ? 0 : tensor->stride(back);
  };
  int64_t run = 1, left_step = -1, right_step = -1;
  for (size_t dim = shape.size(); dim-- > 0;) {
    if (strides[dim] != run || shape[dim] == 1) continue;
    const int64_t left = stride_of(call.self, dim), right = stride_of(call.other, dim);
    if (run == 1) std::tie(left_step, right_step) = std::pair(left != 0, right != 0);
    if (left != left_step * run || right != right_step * run) break;
    run *= shape[dim];
    dim = shape.size();
  }
  return run;
}

// PyTorch vectorises the true division of floats, and cannot be beaten where its vectors are full.
bool is_quicker_here(const Call& call, int64_t elements) {
  if (!call.traits().is_true_division() || c10::isReducedFloatingType(call.dtype)) return true;
  if (any_tensor(call, [&](const at::Tensor& tensor) {
        return tensor.scalar_type() != call.dtype && tensor.numel() > 1;
      }))
    return true;
  constexpr int64_t kFewestElements = 2048, kPyTorchStepBytes = 64, kLongRunBytes = 256;
  if (elements < kFewestElements) return false;
  const int64_t bytes = vectorised_run(call) * c10::elementSize(call.dtype);
  return bytes < kLongRunBytes && bytes % kPyTorchStepBytes != 0;
}

std::optional<Call> checked_call(const Invocation& given) {
  if (!has_pytorchs_arithmetic(given)) return std::nullopt;
  std::optional<Call> call = given.op.rules.check(given);
  if (call->traits().yield == Yield::Remainder)
    call->other_dtype = call->dtype;  // PyTorch narrows this divisor
  const int64_t elements = c10::multiply_integers(c10::asIntArrayRefUnchecked(call->shape));
  if (!is_quicker_here(*call, elements)) return std::nullopt;
  if (given.destination && !given.op.rules.check_destination(*call, *given.destination, given.form))
    return std::nullopt;
  if (!call->divides_integers() && !has_default_float_environment(elements)) return std::nullopt;
  return call;
}

}  // namespace

bool is_flat_float_division(const at::Tensor& self, const at::Tensor& other) {
  const at::ScalarType dtype = self.scalar_type();
  if ((dtype != at::kFloat && dtype != at::kDouble) || !self.is_contiguous()) return false;
  return other.numel() == 1 ||
         (other.scalar_type() == dtype && other.is_contiguous() && other.sizes() == self.sizes());
}

std::optional<Call> call_to_take(const Invocation& invocation) {
  try {
    return checked_call(invocation);
  } catch (const c10::Error&) {
    return std::nullopt;
  }
}

}  // namespace divv3::accelerate
