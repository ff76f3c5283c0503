// A device's arithmetic, behind the rules that all devices share.
#pragma once

#include "ops/layer.h"
#include "rules/rules.h"

namespace divv3 {

// What a back end's own way takes for a call.
enum class KernelCount {
  One,
  OneAndCopies,  // that put the operands and the result in order
  Several,       // or one that is slow
};

// Scalars reach a back end as values, except on Meta. Tensors may differ from the working dtype,
// and may be lazily conjugated or negated views.
struct Backend {
  // New results, with result_strides().
  Results (*compute)(const Call&);
  // `out` has the result's dtype, and may be an input. This calls resize_to_result(), and leaves
  // `out` untouched when it refuses.
  void (*compute_into)(const Call&, const at::Tensor& out);
  // Copies a new result into an `out` of any dtype and shape. Integers must wrap.
  void (*store)(const Call&, const at::Tensor& result, const at::Tensor& out) = store_result;
  // Triton's kernels are offered only the calls for which they can save a launch.
  KernelCount (*count_kernels)(const Call&, const at::Tensor* out) = nullptr;
};

C10_EXPORT Results serve(const Backend& backend, const Invocation& invocation);

template <const Backend& backend>
Results serve_with(c10::DispatchKeySet, const Invocation& invocation) {
  return serve(backend, invocation);
}

}  // namespace divv3
