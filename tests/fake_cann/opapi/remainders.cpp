// The dtypes and kernels that CANN's remainders choose.
#include "division_kernels.h"
#include "placement.h"

using namespace fake_cann;

namespace {

// aclnn_remainder.cpp:36, 193. Only the dtype that the operands combine in must be in the list.
// The 910B gives a 0-dim tensor a dimension (:334), and writes both operands out in full (:383).
Task remainder(aclDataType dtype, const Node& self, const Node& other, Tensor out) {
  require(!is_310b(), "support for this chip is not implemented");  // :59
  require((kFloats | Dtypes{ACL_INT32, ACL_INT64}).contains(dtype), "a dtype is not supported");
  require_castable(dtype, out);
  const auto prepare = [&](const Node& operand) {
    if (is_950() && dtype != ACL_DOUBLE) {
      return cast(operand, dtype);
    }
    if (!operand.shape.empty() || operand.is_number) {
      return broadcast_to(cast(operand, dtype), out->sizes);
    }
    Node result = cast(broadcast_to(operand, {1}), dtype);
    if (out->sizes.empty()) {  // a second BroadcastTo, as {1} is not out's shape
      result.shape = {};
      result = broadcast_to(result, {1});
      result.shape = {};
    }
    return broadcast_to(result, out->sizes);
  };
  const Node x = prepare(self);
  return output(floor_mod(x, prepare(other)), out);
}

// aclnn_fmod_tensor.cpp:36, 64-70
Dtypes fmod_dtypes() { return kFloats | Dtypes{ACL_INT8, ACL_UINT8, ACL_INT32, ACL_INT64}; }

Task fmod(aclDataType dtype, const Node& self, const Node& other, Tensor out) {
  require(fmod_dtypes().contains(out->dtype), "a dtype is not supported");
  const Node x = cast(self, dtype);
  return output(mod(x, cast(other, dtype)), out);
}

}  // namespace

ACLNN(aclnnRemainderTensorTensor, (Tensor self, Tensor other, Tensor out), (self, other, out)) {
  return remainder(promoted(all_dtypes(), self->dtype, other->dtype), input(self), input(other),
                   out);
}

// aclnn_remainder.cpp:131-146: a number does not widen the tensor.
ACLNN(aclnnRemainderTensorScalar, (Tensor self, Scalar other, Tensor out), (self, other, out)) {
  const aclDataType dtype = weakly_promoted(all_dtypes(), self->dtype, other->dtype);
  return remainder(dtype, input(self), number(other, dtype), out);
}

ACLNN(aclnnFmodTensor, (Tensor self, Tensor other, Tensor out), (self, other, out)) {
  return fmod(promoted(fmod_dtypes(), self->dtype, other->dtype), input(self), input(other), out);
}

// aclnn_fmod_scalar.cpp:131-140, 205, 231: the number is cast on the device.
ACLNN(aclnnFmodScalar, (Tensor self, Scalar other, Tensor out), (self, other, out)) {
  const aclDataType dtype =
      (is_950() ? weakly_promoted : promoted)(fmod_dtypes(), self->dtype, other->dtype);
  return fmod(dtype, input(self), number(other, other->dtype), out);
}

// aclnn_remainder.cpp:657-680
ACLNN(aclnnRemainderScalarTensor, (Scalar self, Tensor other, Tensor out), (self, other, out)) {
  const aclDataType dtype = weakly_promoted(all_dtypes(), other->dtype, self->dtype);
  return remainder(dtype, number(self, dtype), input(other), out);
}

ACLNN(aclnnInplaceRemainderTensorTensor, (Tensor self, Tensor other), (self, other)) {
  return plan_aclnnRemainderTensorTensor(self, other, self);
}

ACLNN(aclnnInplaceRemainderTensorScalar, (Tensor self, Scalar other), (self, other)) {
  return plan_aclnnRemainderTensorScalar(self, other, self);
}

ACLNN(aclnnInplaceFmodTensor, (Tensor self, Tensor other), (self, other)) {
  return plan_aclnnFmodTensor(self, other, self);
}

ACLNN(aclnnInplaceFmodScalar, (Tensor self, Scalar other), (self, other)) {
  return plan_aclnnFmodScalar(self, other, self);
}
