// CANN's stock divisions on a 910B, with their faults. Where the sources leave a doubt, or
// releases differ, the worse behaviour is modelled.
#include <cmath>

#include "elementwise.h"
#include "placement.h"
#include "quirks.h"

using namespace fake_cann;

namespace {

constexpr int kReal = 0;
constexpr int kTrunc = 1;
constexpr int kFloor = 2;

Value float_quotient(Value x, Value y, aclDataType dtype) {
  if (kind_of(dtype) == Kind::kComplex) {
    return x / y;
  }
  if (dtype == ACL_DOUBLE) {
    return static_cast<double>(x.real()) / static_cast<double>(y.real());
  }
  return cast(float32_quotient(x, y), ACL_FLOAT, dtype);
}

Value int64_floor_quotient(Value x, Value y) {
  const auto dividend = static_cast<__int128>(x.real());
  const auto divisor = static_cast<__int128>(y.real());
  if (divisor == 0) {
    if (has_quirk(Quirk::kZeroDivisorFails)) {
      fail_on_device("FloorDiv met a zero divisor");
    }
    return 0x5A;  // The AI Core gives an arbitrary value.
  }
  const bool rounded_up = dividend % divisor != 0 && (dividend < 0) != (divisor < 0);
  return integer_result(dividend / divisor - rounded_up, ACL_INT64);
}

// Only int64 is exact. Other integers pass through float32, and 16-bit quotients are rounded first.
Task floor_divide(Tensor self, Tensor other, Tensor out, aclDataType common) {
  place_kernel("FloorDiv", common);
  if (common == ACL_INT64 && !has_quirk(Quirk::kInt64FloorInFloat32)) {
    return elementwise({self, other}, out, common,
                       [](const auto& v) { return int64_floor_quotient(v[0], v[1]); });
  }
  const aclDataType working = kind_of(common) == Kind::kFloat ? common : ACL_FLOAT;
  return elementwise({self, other}, out, working, [=](const auto& v) {
    const bool is_exact = has_quirk(Quirk::kFloorOfExactQuotient);
    return std::floor(is_exact ? v[0].real() / v[1].real()
                               : float_quotient(v[0], v[1], working).real());
  });
}

}  // namespace

ACLNN(aclnnDiv, (Tensor self, Tensor other, Tensor out), (self, other, out)) {
  const aclDataType common = common_dtype(arithmetic_dtypes(), self, other);
  require_castable(common, out);
  const aclDataType working = kind_of(common) >= Kind::kFloat ? common : ACL_FLOAT;
  place_kernel("RealDiv", working);
  return elementwise({self, other}, out, working,
                     [=](const auto& v) { return float_quotient(v[0], v[1], working); });
}

ACLNN(aclnnDivMod, (Tensor self, Tensor other, int mode, Tensor out), (self, other, mode, out)) {
  const aclDataType common = common_dtype(arithmetic_dtypes(), self, other);
  require_castable(common, out);
  require(mode >= kReal && mode <= kFloor, "mode is not 0, 1 or 2");
  require(mode == kReal || kind_of(common) != Kind::kComplex, "complex numbers cannot be rounded");
  if (mode == kFloor) {
    return floor_divide(self, other, out, common);
  }
  // Every integer, and float64 too, is cast to float32.
  const bool is_kept = kind_of(common) >= Kind::kFloat && common != ACL_DOUBLE;
  const aclDataType working = is_kept ? common : ACL_FLOAT;
  place_kernel("RealDiv", working);
  return elementwise({self, other}, out, working, [=](const auto& v) {
    const Value quotient = float_quotient(v[0], v[1], working);
    return mode == kTrunc ? std::trunc(quotient.real()) : quotient;
  });
}

ACLNN(aclnnFloorDivide, (Tensor self, Tensor other, Tensor out), (self, other, out)) {
  return floor_divide(self, other, out, common_dtype(kFloats | kIntegers, self, other));
}

// The scalar forms multiply by a float32 reciprocal, as they do on some chips.
ACLNN(aclnnDivMods, (Tensor self, Scalar other, int mode, Tensor out), (self, other, mode, out)) {
  if (kComplexes.contains(self->dtype) && mode == kReal) {
    return elementwise({self}, out, self->dtype,
                       [y = other->value](const auto& v) { return v[0] / y; });
  }
  require((kFloats | kIntegers).contains(self->dtype), "a dtype is not supported");
  require(mode >= kReal && mode <= kFloor, "mode is not 0, 1 or 2");
  const auto reciprocal = static_cast<float>(1 / other->value.real());
  return elementwise({self}, out, ACL_FLOAT, [=](const auto& v) {
    const float quotient = static_cast<float>(v[0].real()) * reciprocal;
    if (mode == kReal) {
      return quotient;
    }
    return mode == kTrunc ? std::trunc(quotient) : std::floor(quotient);
  });
}

ACLNN(aclnnDivs, (Tensor self, Scalar other, Tensor out), (self, other, out)) {
  return plan_aclnnDivMods(self, other, kReal, out);
}

ACLNN(aclnnFloorDivides, (Tensor self, Scalar other, Tensor out), (self, other, out)) {
  return plan_aclnnDivMods(self, other, kFloor, out);
}
