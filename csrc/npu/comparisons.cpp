#include "npu/comparisons.h"

#include <limits>
#include <numeric>

#include "npu/steps.h"

namespace divv3::npu {
namespace {

using at::Tensor;

// Subtracting 2^63 flips the top bit, which turns unsigned order into signed order.
Tensor in_signed_order(const Tensor& uint64) {
  const Tensor bits = as_signed(uint64);
  const Tensor top_bit = scalar_like(bits, std::numeric_limits<int64_t>::min());
  return bits.is_cpu() ? bits.bitwise_xor(top_bit)
                       : evaluate(bits, at::kLong, aclnn::Sub, bits, top_bit, 1);
}

}  // namespace

// The AI Core compares no int16, and no unsigned dtype but uint8 (greater.cpp:33).
void greater(const Tensor& x, const Tensor& y, const Tensor& out) {
  switch (x.scalar_type()) {
    case at::kShort:
    case at::kUInt16: return aclnn::Gt(cast(x, at::kInt), cast(y, at::kInt), out);
    case at::kUInt32: return aclnn::Gt(cast(x, at::kLong), cast(y, at::kLong), out);
    case at::kUInt64: return aclnn::Gt(in_signed_order(x), in_signed_order(y), out);
    default: return aclnn::Gt(x, y, out);
  }
}

Tensor opposes(const Tensor& values, const Tensor& divisor) {
  const Temporaries make{values, values.scalar_type()};
  if (divisor.is_cpu()) {
    return divisor.item<double>() < 0 ? make.mask(aclnn::Gt, values, make.scalar(0))
                                      : make.mask(aclnn::LtScalar, values, make.scalar(0));
  }
  // A product with the divisor itself could underflow to zero.
  const Tensor sign = evaluate(divisor, make.dtype, aclnn::Sign, divisor);
  return make.mask(aclnn::LtScalar, make.values(aclnn::Mul, values, sign), make.scalar(0));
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
