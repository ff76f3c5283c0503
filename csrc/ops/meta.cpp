#include <ATen/EmptyTensor.h>

#include "ops/backend.h"

namespace divv3 {
namespace {

struct MetaBackend {
  static at::Tensor compute(const Call& call) {
    return at::detail::empty_strided_symint_meta(call.shape, result_strides(call), call.dtype);
  }
  static void compute_into(const Call& call, const at::Tensor& out) { resize_out(call, out); }
};

}  // namespace

TORCH_LIBRARY_IMPL(cann, Meta, library) { register_backend<MetaBackend>(library); }

}  // namespace divv3
