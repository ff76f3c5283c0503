#include "accelerate/policy.h"

#include <ATen/Parallel.h>

#include <atomic>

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

// How many consecutive elements PyTorch's inner loop can compute with vectors. The result is laid
// out as `large` is, unless that is broadcast too.
int64_t vectorised_run(const at::Tensor& large, const at::Tensor& small) {
  const c10::IntArrayRef sizes = large.sizes(), strides = large.strides();
  const c10::IntArrayRef small_sizes = small.sizes(), small_strides = small.strides();
  int64_t run = 1, small_step = 0;
  for (size_t dim = sizes.size(); dim-- > 0;) {
    // The search starts over after each dimension, and ends because `run` only grows.
    if (strides[dim] != run || sizes[dim] <= 1) continue;
    const size_t own = dim + small_sizes.size() - sizes.size();
    const int64_t stride =
        own < small_sizes.size() && small_sizes[own] != 1 ? small_strides[own] : 0;
    if (run == 1) small_step = stride != 0;
    if (stride != small_step * run) break;
    run *= sizes[dim];
    dim = sizes.size();
  }
  return run;
}

Decision decide_or_throw(const Invocation& given) {
  Decision decision = with_pytorchs_bits(given);
  const std::optional<Call>& call = decision.call;
  if (!call) return decision;
  if (given.destination && !given.op.rules.check_destination(*call, *given.destination, given.form))
    return "out has another dtype or shape";
  const int64_t elements = c10::multiply_integers(c10::asIntArrayRefUnchecked(call->shape));
  if (!call->divides_integers() && !has_default_float_environment(elements))
    return "subnormals are flushed, or the rounding is changed";
  return decision;
}

}  // namespace

// PyTorch vectorises the true division of floats, and cannot be beaten where its vectors are full.
bool true_division_is_quicker_here(const at::Tensor& self, const at::Tensor& other) {
  constexpr int64_t kFewestElements = 2048, kPyTorchStepBytes = 64, kLongRunBytes = 256;
  const bool self_is_large = self.numel() >= other.numel();
  const at::Tensor &large = self_is_large ? self : other, &small = self_is_large ? other : self;
  const at::ScalarType dtype = large.scalar_type();
  const bool is_wide = dtype == at::kFloat || dtype == at::kDouble;
  const bool converts =
      !c10::isFloatingType(dtype) || (small.numel() > 1 && small.scalar_type() != dtype);
  if (converts) return true;
  if (is_wide && large.numel() < kFewestElements) return false;
  const int64_t run = vectorised_run(large, small), bytes = run * large.element_size();
  if (run == large.numel()) {
    // On float16 our lead is too thin to pay for asking other threads about their environment.
    return !is_wide && (dtype != at::kHalf || run <= kPyTorchGrain || at::get_num_threads() == 1);
  }
  if (large.numel() < kFewestElements) return false;
  return dtype == at::kBFloat16 || (bytes < kLongRunBytes && bytes % kPyTorchStepBytes != 0);
}

Decision decide(const Invocation& invocation) {
  try {
    return decide_or_throw(invocation);
  } catch (const c10::Error&) {
    return "our rules refuse it";
  }
}

}  // namespace divv3::accelerate
