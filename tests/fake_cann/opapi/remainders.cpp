// The dtypes and kernels that CANN's remainders choose.
#include "division_kernels.h"

using namespace fake_cann;

namespace {

// aclnn_remainder.cpp:36, 193. Only the dtype that the operands combine in must be in the list.
// The 910B writes both out in full (:553, :606).
Task remainder(aclDataType dtype, const Node& self, const Node& other, Tensor out) {
  require((kFloats | Dtypes{ACL_INT32, ACL_INT64}).contains(dtype), "a dtype is not supported");
  require_castable(dtype, out);
  const auto prepare = [&](const Node& operand) {
    const Node converted = cast(operand, dtype);
    return is_950() && dtype != ACL_DOUBLE ? converted : broadcast_to(converted, out->sizes);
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
