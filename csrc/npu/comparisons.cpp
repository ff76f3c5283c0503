#include "npu/comparisons.h"

#include <limits>
#include <numeric>

#include "npu/steps.h"

namespace divv3::npu {

using at::Tensor;

// The AI Core compares no int16, and no unsigned dtype but uint8.
void greater(const Tensor& x, const Tensor& y, const Tensor& out) {
  switch (x.scalar_type()) {
    case at::kShort:
    case at::kUInt16: return aclnn::GtTensor(cast(x, at::kInt), cast(y, at::kInt), out);
    case at::kUInt32: return aclnn::GtTensor(cast(x, at::kLong), cast(y, at::kLong), out);
    case at::kUInt64: {
      // Adding 2^63 flips the top bit, which turns unsigned order into signed order.
      const Tensor top_bit = int64_constant(std::numeric_limits<int64_t>::min(), x.device());
      return aclnn::GtTensor(evaluate(x, at::kLong, aclnn::Add, as_signed(x), top_bit, 1),
                             evaluate(y, at::kLong, aclnn::Add, as_signed(y), top_bit, 1), out);
    }
    default: return aclnn::GtTensor(x, y, out);
  }
}

bool contains_zero(const Tensor& integers) {
  // All casts to bool first, which the AI Core does only from int8, int32 and int64.
  const Tensor bits = integers.itemsize() == 2 ? cast(integers, at::kInt) : as_signed(integers);
  c10::DimVector dims(bits.dim());
  std::iota(dims.begin(), dims.end(), 0);
  const Tensor has_no_zero = at::empty({}, bits.options().dtype(at::kBool));
  aclnn::All(bits, dims, false, has_no_zero);
  return !has_no_zero.item().toBool();
}

}  // namespace divv3::npu
