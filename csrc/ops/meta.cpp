// The back end of meta and fake tensors: the rules, and no arithmetic.
#include <ATen/EmptyTensor.h>

#include "ops/backend.h"

namespace divv3 {
namespace {

Results empty_meta_results(const Call& call) {
  Results results;
  const c10::SymDimVector strides = result_strides(call);
  for (int i = 0; i < call.traits().outputs(); ++i)
    results.push_back(
        at::detail::empty_strided_symint_meta(call.shape, strides, call.result_dtype()));
  return results;
}

constexpr Backend kMeta{empty_meta_results, resize_to_result};
const Layer meta_layer({c10::DispatchKey::Meta}, serve_with<kMeta>);

}  // namespace
}  // namespace divv3
