#include "npu/steps.h"

#include "npu/chip.h"

namespace divv3::npu {
namespace {

using at::Tensor;

// A view of the low bytes of each element of a dense tensor. The chips are little-endian.
Tensor low_part(const Tensor& wide, at::ScalarType dtype) {
  c10::DimVector strides(wide.strides());
  for (int64_t& stride : strides) stride *= wide.itemsize() / c10::elementSize(dtype);
  return wide.as_strided({wide.numel()}, {1}).view(dtype).as_strided(wide.sizes(), strides);
}

Tensor filled(const at::Scalar& scalar, at::ScalarType dtype, at::Device device) {
  Tensor result = at::empty({}, at::TensorOptions(dtype).device(device));
  aclnn::InplaceFillScalar(result, scalar);
  return result;
}

}  // namespace

Tensor scalar_like(const Tensor& like, const at::Scalar& value) {
  return at::scalar_tensor(value, like.scalar_type());
}

Tensor cast(const Tensor& tensor, at::ScalarType dtype) {
  if (tensor.scalar_type() == dtype || tensor.is_cpu()) return tensor.to(dtype);
  // Only the AI CPU casts these straight to a float (cast.cpp:61).
  if (tensor.scalar_type() == at::kUInt16 && c10::isFloatingType(dtype))
    return cast(cast(tensor, at::kInt), dtype);
  if (tensor.scalar_type() == at::kUInt32 && c10::isFloatingType(dtype))
    return cast(cast(tensor, at::kLong), dtype);
  Tensor result = at::empty(tensor.sizes(), tensor.options().dtype(dtype));
  round_into(result, tensor);
  return result;
}

// The CPU also passes through float32 between float64 and 16 bits.
void round_into(const Tensor& out, const Tensor& values) {
  const at::ScalarType from = values.scalar_type(), to = out.scalar_type();
  const bool skips_float32 = (from == at::kDouble && c10::isReducedFloatingType(to)) ||
                             (to == at::kDouble && c10::isReducedFloatingType(from));
  aclnn::InplaceCopy(out, skips_float32 ? cast(values, at::kFloat) : values);
}

Tensor negated(const Tensor& tensor) {
  return tensor.is_cpu() ? tensor.neg()
                         : evaluate(tensor, tensor.scalar_type(), aclnn::Neg, tensor);
}

void wrap_into(const Tensor& out, const Tensor& values) {
  if (!c10::isIntegralType(out.scalar_type(), false)) return aclnn::InplaceCopy(out, values);
  // Most strided outputs are written by the AI CPU, which lacks uint16, uint32 and uint64.
  const Tensor target = as_signed(out);
  const bool widens = out.itemsize() > values.itemsize();
  aclnn::InplaceCopy(target, widens ? values : low_part(values, target.scalar_type()));
}

// A copy from the host could not be replayed by a graph. The bits go as int8, int32 or int64: the
// AI Core fills no int16, uint8, float64 or complex64 (fill.cpp:28).
Tensor on_device(const Tensor& tensor, at::Device device) {
  if (!tensor.is_cpu()) return tensor;
  const at::ScalarType dtype = tensor.scalar_type();
  const auto bits = [&](at::ScalarType integer) { return tensor.view(integer).item(); };
  switch (tensor.itemsize()) {
    case 1: return filled(bits(at::kChar), at::kChar, device).view(dtype);
    case 2: return low_part(filled(bits(at::kShort), at::kInt, device), dtype);
    case 4: return filled(bits(at::kInt), at::kInt, device).view(dtype);
    case 8: return filled(bits(at::kLong), at::kLong, device).view(dtype);
    default: return filled(tensor.item(), dtype, device);
  }
}

Tensor as_signed(const Tensor& tensor) {
  switch (tensor.scalar_type()) {
    case at::kByte: return tensor.view(at::kChar);
    case at::kUInt16: return tensor.view(at::kShort);
    case at::kUInt32: return tensor.view(at::kInt);
    case at::kUInt64: return tensor.view(at::kLong);
    default: return tensor;
  }
}

// The 950 keeps the low bytes (cast_struct.h:339-348). The others wrap int32 into int8 only between
// -2048 and 1920 (aclnnCast.md:225), and no division of int8 leaves that range.
bool cast_wraps(at::ScalarType computed, const Tensor& out) {
  return chip() == Chip::Ascend950 || (computed == at::kInt && out.scalar_type() == at::kChar);
}

}  // namespace divv3::npu
