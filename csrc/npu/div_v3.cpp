#include "npu/div_v3.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "npu/steps.h"

namespace divv3::npu {
namespace {

using at::Tensor;

// The kernel stores whole blocks, so up to 31 bytes past the end of its output.
constexpr size_t kBlockBytes = 32;

// torch_npu's allocator pads to whole blocks. Memory that is borrowed, as by DLPack, is not
// resizable, and something else may follow it.
bool is_followed_by_padding(const Tensor& dense) {
  return dense.storage().resizable() && dense.nbytes() == dense.storage().nbytes();
}

}  // namespace

// The kernel indexes with 32 bits.
bool div_v3_is_available(int64_t element_count) {
  return aclnn::DivV3.is_installed() && element_count <= std::numeric_limits<int32_t>::max();
}

bool div_v3_can_write(const Tensor& out) {
  return out.is_non_overlapping_and_dense() &&
         (out.nbytes() % kBlockBytes == 0 || is_followed_by_padding(out));
}

// The wrapper that CANN generates for DivV3 makes inputs contiguous, and nothing more: they must
// have the result's shape already, and the result must be contiguous.
void div_v3(const Tensor& x, const Tensor& y, CannMode mode, const Tensor& out) {
  const auto mode_number = static_cast<int64_t>(mode);
  const Tensor dividend = x.expand(out.sizes()), divisor = y.expand(out.sizes());
  if (!div_v3_can_write(out)) {
    aclnn::InplaceCopy(
        out, evaluate(out, out.scalar_type(), aclnn::DivV3, dividend, divisor, mode_number));
  } else if (out.is_contiguous()) {
    aclnn::DivV3(dividend, divisor, mode_number, out);
  } else {
    c10::DimVector order(out.dim());
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(),
              [&](int64_t left, int64_t right) { return out.stride(left) > out.stride(right); });
    aclnn::DivV3(dividend.permute(order), divisor.permute(order), mode_number, out.permute(order));
  }
}

}  // namespace divv3::npu
