#include "npu/operands.h"

#include <ATen/OpMathType.h>
#include <ATen/ops/scalar_tensor.h>
#include <acl/acl_base.h>
#include <torch_npu/csrc/core/npu/NPUFormat.h>

#include "npu/steps.h"

namespace divv3::npu {
namespace {

// Neg takes few of the integer dtypes.
at::Tensor negate(const at::Tensor& tensor) {
  const at::ScalarType dtype = tensor.scalar_type();
  if (!c10::isIntegralType(dtype, false)) return evaluate(tensor, dtype, aclnn::Neg, tensor);
  at::Tensor result = at::empty(tensor.sizes(), tensor.options());
  narrow_into(result, evaluate(tensor, at::kLong, aclnn::Neg, cast(as_signed(tensor), at::kLong)));
  return result;
}

at::Tensor make_plain(const at::Tensor& tensor) {
  if (tensor.is_conj()) return make_plain(tensor.conj()).conj().resolve_conj();
  if (tensor.is_neg()) return negate(make_plain(tensor._neg_view()));
  if (has_private_format(tensor)) return at_npu::native::npu_format_cast(tensor, ACL_FORMAT_ND);
  return tensor;
}

at::Tensor operand(const at::Tensor& tensor, at::Device device) {
  return tensor.is_cpu() ? upload(tensor, device) : make_plain(tensor);
}

at::Tensor number_as_tensor(const Call& call) {
  const at::Tensor given = at::scalar_tensor(call.number, call.number.type());
  const at::ScalarType dtype = call.self.scalar_type();
  if (call.operation.arithmetic == Arithmetic::Greater || !c10::isReducedFloatingType(dtype)) {
    return given.to(dtype);
  }
  // Most divisors, such as 2 or 0.5, survive narrowing, which saves two casts of the whole tensor.
  const at::Tensor wide = given.to(at::toOpMathType(dtype));
  const at::Tensor narrow = wide.to(dtype);
  return narrow.item().toDouble() == wide.item().toDouble() ? narrow : wide;
}

}  // namespace

bool has_private_format(const at::Tensor& tensor) {
  const int64_t format = at_npu::native::get_npu_format(tensor);
  return format != ACL_FORMAT_ND && format != ACL_FORMAT_NCHW && format != ACL_FORMAT_NHWC &&
         format != ACL_FORMAT_NCDHW;
}

bool is_plain(const at::Tensor& tensor) {
  return !tensor.is_conj() && !tensor.is_neg() && !has_private_format(tensor);
}

void mark_as_nd(const at::Tensor& tensor) {
  at_npu::native::npu_format_cast(tensor, ACL_FORMAT_ND);
}

at::Tensor first_operand(const Call& call) { return operand(call.self, call.device); }

at::Tensor second_operand(const Call& call) {
  return operand(call.other ? *call.other : number_as_tensor(call), call.device);
}

void store(const at::Tensor& out, const at::Tensor& values) {
  // torch_npu's copy_ knows private formats, but ignores a lazily conjugated destination.
  if (out.is_conj()) return store(out.conj(), make_plain(values.conj()));
  if (out.is_neg()) return store(out._neg_view(), negate(values));
  if (has_private_format(out)) {
    out.copy_(values);
  } else {
    narrow_into(out, values);
  }
}

}  // namespace divv3::npu
