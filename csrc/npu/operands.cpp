#include "npu/operands.h"

#include <acl/acl_base.h>
#include <torch_npu/csrc/core/npu/NPUFormat.h>

#include "npu/steps.h"
#include "rules/operands.h"
#include "rules/scalars.h"

namespace divv3::npu {
namespace {

// Neg takes few of the integer dtypes (aclnn_neg.cpp:37).
at::Tensor negate(const at::Tensor& tensor) {
  if (!c10::isIntegralType(tensor.scalar_type(), false)) return negated(tensor);
  at::Tensor result = at::empty(tensor.sizes(), tensor.options());
  wrap_into(result, negated(cast(as_signed(tensor), at::kLong)));
  return result;
}

at::Tensor make_plain(const at::Tensor& tensor) {
  if (tensor.is_conj()) return make_plain(tensor.conj()).conj().resolve_conj();
  if (tensor.is_neg()) return negate(make_plain(tensor._neg_view()));
  if (has_private_format(tensor)) return at_npu::native::npu_format_cast(tensor, ACL_FORMAT_ND);
  return tensor;
}

at::Tensor plain_operand(const Operand& operand, at::ScalarType dtype) {
  const at::Tensor* tensor = operand.tensor();
  if (!tensor) return scalar_as_tensor(*operand.value(), dtype);
  if (tensor->is_cpu()) return tensor->to(dtype).resolve_conj().resolve_neg();
  return cast(make_plain(*tensor), dtype);
}

}  // namespace

bool has_private_format(const at::Tensor& tensor) {
  const int64_t format = at_npu::native::get_npu_format(tensor);
  return format != ACL_FORMAT_ND && format != ACL_FORMAT_NCHW && format != ACL_FORMAT_NHWC &&
         format != ACL_FORMAT_NCDHW;
}

bool is_plain(const at::Tensor& tensor) { return !is_lazy(tensor) && !has_private_format(tensor); }

void mark_as_nd(const at::Tensor& tensor) {
  at_npu::native::npu_format_cast(tensor, ACL_FORMAT_ND);
}

at::Tensor first_operand(const Call& call, at::ScalarType dtype) {
  return on_device(plain_operand(call.self, dtype), call.device);
}

at::Tensor second_operand(const Call& call, at::ScalarType dtype) {
  return plain_operand(call.other, dtype);
}

void store(const at::Tensor& out, const at::Tensor& values) {
  // torch_npu's copy_ knows private formats, but ignores a lazily conjugated destination.
  if (out.is_conj()) return store(out.conj(), make_plain(values.conj()));
  if (out.is_neg()) return store(out._neg_view(), negate(values));
  if (has_private_format(out)) {
    out.copy_(values);
  } else {
    wrap_into(out, values);
  }
}

}  // namespace divv3::npu
