// The dtypes and kernels that CANN's divisions choose. A bare line number is in aclnn_div.cpp.
#include <cmath>

#include "division_kernels.h"
#include "quirks.h"

using namespace fake_cann;

namespace {

constexpr int kReal = 0;
constexpr int kTrunc = 1;
constexpr int kFloor = 2;

bool is_inexact_type(aclDataType dtype) { return kind_of(dtype) >= Kind::kFloat; }

bool is_vector_float(aclDataType dtype) { return kFloats.contains(dtype) && dtype != ACL_DOUBLE; }

aclDataType widened_if_short(aclDataType dtype) {
  return kShortFloats.contains(dtype) ? ACL_FLOAT : dtype;
}

// On the 950 a number never widens the tensor, but 16-bit floats go to float32 (:281-305, :987).
aclDataType with_number_on_950(const Dtypes& supported, Tensor self, Scalar other) {
  const aclDataType common = weakly_promoted(supported, self->dtype, other->dtype);
  return common == ACL_DOUBLE && self->dtype != ACL_DOUBLE ? ACL_FLOAT : widened_if_short(common);
}

void check_mode(int mode, aclDataType common) {
  require(mode == kTrunc || mode == kFloor, "mode is not 1 or 2");
  require(kind_of(common) != Kind::kComplex, "complex numbers cannot be rounded");
}

// CANN 9.1 gave the 950 a kernel for it (:819). Otherwise the quotient is rounded to its dtype,
// and then truncated (:885-889).
bool has_truncate_div() { return is_950() && !is_cann_9_0(); }

Node rounded_quotient(const Node& x, const Node& y, int mode) {
  if (mode == kFloor) {
    return floor_div(x, y);
  }
  if (has_truncate_div()) {
    return truncate_div(x, y);
  }
  // CANN 9.1 leaves int32 uncast (:238-247), for a kernel whose source is closed.
  if (x.dtype == ACL_INT32 && has_quirk(Quirk::kInt32TruncIsExact)) {
    return truncate_div(x, y);
  }
  return kernel("Round", {real_div(x, y, x.dtype)}, x.dtype, [dtype = x.dtype](const auto& v) {
    return as_the_chip_rounds(std::trunc(v[0].real()), dtype);
  });
}

// The 950 keeps int16 off its AI CPU (:870).
aclDataType for_mode_on_950(aclDataType dtype, int mode) {
  return dtype == ACL_INT16 && mode == kFloor ? ACL_INT32 : dtype;
}

}  // namespace

// :173-186. int32 needs no casts.
ACLNN(aclnnDiv, (Tensor self, Tensor other, Tensor out), (self, other, out)) {
  const aclDataType common = promoted(arithmetic_dtypes(), self->dtype, other->dtype);
  require_castable(common, out);
  const aclDataType result = is_inexact_type(common) ? common : ACL_FLOAT;
  const aclDataType dtype = common == ACL_INT32 ? common : result;
  const Node x = cast(input(self), dtype);
  return output(real_div(x, cast(input(other), dtype), result), out);
}

ACLNN(aclnnDivs, (Tensor self, Scalar other, Tensor out), (self, other, out)) {
  const aclDataType common = weakly_promoted(arithmetic_dtypes(), self->dtype, other->dtype);
  const bool is_kept = is_inexact_type(self->dtype) || kind_of(common) == Kind::kComplex;
  const aclDataType dtype = is_kept ? common : ACL_FLOAT;
  if (is_950()) {
    const Node x = cast(input(self), widened_if_short(dtype));
    // :651-670, :747
    const bool multiplies = is_vector_float(self->dtype) && kFloats.contains(other->dtype);
    return output(multiplies ? times_reciprocal(x, other->value)
                             : real_div(x, number(other, x.dtype), x.dtype),
                  out);
  }
  // The 910B narrows the number to 16 bits, except in these pairs (:433-446, :715).
  const bool is_mixed = (kShortFloats.contains(dtype) && other->dtype == ACL_FLOAT) ||
                        (dtype == ACL_BF16 && other->dtype == ACL_DOUBLE);
  const Node x = cast(input(self), dtype);
  return output(real_div(x, number(other, is_mixed ? ACL_FLOAT : dtype), dtype), out);
}

ACLNN(aclnnDivMod, (Tensor self, Tensor other, int mode, Tensor out), (self, other, mode, out)) {
  if (mode == kReal) {
    return plan_aclnnDiv(self, other, out);
  }
  aclDataType dtype = promoted(arithmetic_dtypes(), self->dtype, other->dtype);
  check_mode(mode, dtype);
  require_castable(dtype, out);
  if (is_950()) {
    dtype = for_mode_on_950(dtype, mode);
  } else if (mode == kTrunc && !is_vector_float(dtype)) {
    // :243. Every other integer, and float64 too, is cast to float32.
    dtype = self->dtype == ACL_INT32 && other->dtype == ACL_INT32 ? ACL_INT32 : ACL_FLOAT;
  }
  const Node x = cast(input(self), dtype);
  Node y = cast(input(other), dtype);
  if (mode == kTrunc && has_truncate_div() && y.shape.empty()) {
    y = broadcast_to(y, {1});  // :821
  }
  Node quotient = rounded_quotient(x, y, mode);
  if (self->sizes.empty() && other->sizes.empty()) {
    quotient.shape = {};
  }
  return output(quotient, out);
}

ACLNN(aclnnDivMods, (Tensor self, Scalar other, int mode, Tensor out), (self, other, mode, out)) {
  if (mode == kReal) {
    return plan_aclnnDivs(self, other, out);
  }
  // :257. On the 910B a floor by a Python float is taken in float64.
  aclDataType dtype = promoted(arithmetic_dtypes(), self->dtype, other->dtype);
  check_mode(mode, dtype);
  require_castable(self->dtype, out);
  if (is_950()) {
    const bool is_mapped = mode == kTrunc && self->dtype == other->dtype;  // :945
    dtype = is_mapped ? dtype : with_number_on_950(arithmetic_dtypes(), self, other);
    dtype = for_mode_on_950(dtype, mode);
  } else if (mode == kTrunc) {
    const bool are_int32 = self->dtype == ACL_INT32 && other->dtype == ACL_INT32;
    dtype = is_vector_float(self->dtype) || are_int32 ? self->dtype : ACL_FLOAT;  // :269
  }
  const Node x = cast(input(self), dtype);
  return output(rounded_quotient(x, number(other, dtype), mode), out);
}

// aclnn_floor_divide.cpp:245-266
ACLNN(aclnnFloorDivide, (Tensor self, Tensor other, Tensor out), (self, other, out)) {
  const aclDataType dtype = promoted(kFloats | kIntegers, self->dtype, other->dtype);
  const Node x = cast(input(self), dtype);
  return output(floor_div(x, cast(input(other), dtype)), out);
}

// aclnn_floor_divide.cpp:136-151, 338-351: the same kernel, and on the 910B the same promotion.
ACLNN(aclnnFloorDivides, (Tensor self, Scalar other, Tensor out), (self, other, out)) {
  const aclDataType dtype = is_950() ? with_number_on_950(kFloats | kIntegers, self, other)
                                     : promoted(kFloats | kIntegers, self->dtype, other->dtype);
  const Node x = cast(input(self), dtype);
  return output(floor_div(x, number(other, dtype)), out);
}

ACLNN(aclnnInplaceDiv, (Tensor self, Tensor other), (self, other)) {
  return plan_aclnnDiv(self, other, self);
}

ACLNN(aclnnInplaceDivs, (Tensor self, Scalar other), (self, other)) {
  return plan_aclnnDivs(self, other, self);
}

ACLNN(aclnnInplaceDivMod, (Tensor self, Tensor other, int mode), (self, other, mode)) {
  return plan_aclnnDivMod(self, other, mode, self);
}

ACLNN(aclnnInplaceDivMods, (Tensor self, Scalar other, int mode), (self, other, mode)) {
  return plan_aclnnDivMods(self, other, mode, self);
}

ACLNN(aclnnInplaceFloorDivide, (Tensor self, Tensor other), (self, other)) {
  return plan_aclnnFloorDivide(self, other, self);
}

ACLNN(aclnnInplaceFloorDivides, (Tensor self, Scalar other), (self, other)) {
  return plan_aclnnFloorDivides(self, other, self);
}
