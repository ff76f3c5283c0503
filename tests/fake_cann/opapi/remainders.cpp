// CANN's remainders on a 910B: x - round(x / y) * y, in float32 for all but int64 and float64.
#include <cmath>

#include "elementwise.h"

using namespace fake_cann;

namespace {

enum class Sign { kOfDivisor, kOfDividend };

Dtypes supported(Sign sign) {
  const Dtypes of_both = kFloats | Dtypes{ACL_INT32, ACL_INT64};
  return sign == Sign::kOfDivisor ? of_both : of_both | Dtypes{ACL_INT8, ACL_UINT8};
}

Value remainder(Real x, Real y, aclDataType dtype, Sign sign) {
  if (dtype == ACL_INT64) {
    const Real rest = y == 0 ? x : std::fmod(x, y);
    return sign == Sign::kOfDivisor && rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
  }
  const aclDataType working = dtype == ACL_DOUBLE ? dtype : ACL_FLOAT;
  const auto rounded = [&](Real value) { return cast(value, working, working).real(); };
  const Real quotient = rounded(rounded(x) / rounded(y));
  const Real whole = sign == Sign::kOfDivisor ? std::floor(quotient) : std::trunc(quotient);
  return cast(rounded(rounded(x) - rounded(whole * rounded(y))), working, dtype);
}

Task by_tensor(Tensor self, Tensor other, Tensor out, Sign sign) {
  const aclDataType common = common_dtype(supported(sign), self, other);
  require_castable(common, out);
  return elementwise({self, other}, out, common, [=](const auto& v) {
    return remainder(v[0].real(), v[1].real(), common, sign);
  });
}

Task by_number(Tensor self, Scalar other, Tensor out, Sign sign) {
  require(supported(sign).contains(out->dtype), "a dtype is not supported");
  return elementwise({self}, out, out->dtype,
                     [sign, y = other->value, dtype = out->dtype](const auto& v) {
                       return remainder(v[0].real(), y.real(), dtype, sign);
                     });
}

}  // namespace

ACLNN(aclnnRemainderTensorTensor, (Tensor self, Tensor other, Tensor out), (self, other, out)) {
  return by_tensor(self, other, out, Sign::kOfDivisor);
}

ACLNN(aclnnRemainderTensorScalar, (Tensor self, Scalar other, Tensor out), (self, other, out)) {
  return by_number(self, other, out, Sign::kOfDivisor);
}

ACLNN(aclnnFmodTensor, (Tensor self, Tensor other, Tensor out), (self, other, out)) {
  return by_tensor(self, other, out, Sign::kOfDividend);
}

ACLNN(aclnnFmodScalar, (Tensor self, Scalar other, Tensor out), (self, other, out)) {
  return by_number(self, other, out, Sign::kOfDividend);
}
