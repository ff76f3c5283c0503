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

bool can_write(const Tensor& out) {
  return out.is_non_overlapping_and_dense() &&
         (out.nbytes() % kBlockBytes == 0 || is_followed_by_padding(out));
}

}  // namespace

// It divides in float32 (div_v3.h:170), so int32 is wrong above 2^24.
bool div_v3_serves(at::ScalarType dtype) {
  const bool takes_dtype = c10::isFloatingType(dtype) && dtype != at::kDouble;
  return takes_dtype && chip() == Chip::Ascend910B && aclnn::DivV3.is_installed();
}

bool div_v3_pays(Operation operation, const Division& division, const Tensor& out) {
  const auto& [x, y, dtype] = division.operands();
  // The kernel indexes with 32 bits.
  if (!div_v3_serves(dtype) || operation > Operation::Floor || x.scalar_type() != dtype ||
      out.numel() > std::numeric_limits<int32_t>::max())
    return false;
  if (y.is_cpu() || out.scalar_type() != dtype) return false;
  // The wrapper would write a broadcast operand out in full, where the stock kernels do not.
  const bool is_alone = x.numel() == out.numel() && y.numel() == out.numel() && can_write(out);
  const bool saves_casts = exact_dtype(operation, dtype) != dtype;
  return is_alone || saves_casts;
}

// The wrapper that CANN generates for DivV3 makes inputs contiguous, and nothing more: they must
// have the result's shape already, and the result must be contiguous.
void div_v3(Operation operation, const Division& division, const Tensor& out) {
  const auto mode_number = static_cast<int64_t>(operation);
  const Tensor dividend = division.x.expand(out.sizes());
  const Tensor divisor = on_device(division.y, out.device()).expand(out.sizes());
  if (!can_write(out)) {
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
