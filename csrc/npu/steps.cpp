#include "npu/steps.h"

namespace divv3::npu {
namespace {

using at::Tensor;

// A view of the low bytes of each element of a contiguous tensor. The chips are little-endian.
Tensor low_part(const Tensor& wide, at::ScalarType dtype) {
  if (wide.scalar_type() == dtype) return wide;
  c10::DimVector strides(wide.strides());
  for (int64_t& stride : strides) stride *= wide.itemsize() / c10::elementSize(dtype);
  return wide.view(-1).view(dtype).as_strided(wide.sizes(), strides);
}

Tensor filled(const at::Scalar& number, at::ScalarType dtype, at::Device device) {
  Tensor result = at::empty({}, at::TensorOptions(dtype).device(device));
  aclnn::InplaceFillScalar(result, number);
  return result;
}

}  // namespace

Tensor cast(const Tensor& tensor, at::ScalarType dtype) {
  if (tensor.scalar_type() == dtype) return tensor;
  // Only the AI CPU casts uint16 straight to a float.
  const bool needs_int32 = tensor.scalar_type() == at::kUInt16 && c10::isFloatingType(dtype);
  Tensor result = at::empty(tensor.sizes(), tensor.options().dtype(dtype));
  aclnn::InplaceCopy(result, needs_int32 ? cast(tensor, at::kInt) : tensor);
  return result;
}

void narrow_into(const Tensor& out, const Tensor& values) {
  if (!c10::isIntegralType(out.scalar_type(), false)) return aclnn::InplaceCopy(out, values);
  // Most outputs with gaps are written by the AI CPU, which lacks uint16, uint32 and uint64.
  const Tensor target = as_signed(out), source = as_signed(values);
  // No other cast is known to wrap, and int32 to int16 is documented to saturate.
  const bool cast_wraps = source.scalar_type() == at::kInt && target.scalar_type() == at::kChar;
  aclnn::InplaceCopy(target, cast_wraps ? source : low_part(source, target.scalar_type()));
}

// The bits go as int8, int32 or int64: the AI Core fills no int16, uint8, float64 or complex64.
Tensor upload(const Tensor& host_scalar, at::Device device) {
  const Tensor number = host_scalar.resolve_conj().resolve_neg();
  const at::ScalarType dtype = number.scalar_type();
  const auto bits = [&](at::ScalarType integer) { return number.view(integer).item(); };
  switch (number.itemsize()) {
    case 1: return filled(bits(at::kChar), at::kChar, device).view(dtype);
    case 2: return low_part(filled(bits(at::kShort), at::kInt, device), dtype);
    case 4: return filled(bits(at::kInt), at::kInt, device).view(dtype);
    case 8: return filled(bits(at::kLong), at::kLong, device).view(dtype);
    default: return filled(number.item(), dtype, device);
  }
}

Tensor int64_constant(int64_t number, at::Device device) {
  return filled(number, at::kLong, device);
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

}  // namespace divv3::npu
