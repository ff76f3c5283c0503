// The other elementwise operators that the routes, autograd and torch_npu's copies call.
#include <cmath>

#include "elementwise.h"
#include "placement.h"
#include "quirks.h"

using namespace fake_cann;

namespace {

Value multiply(Value x, Value y, aclDataType dtype) {
  if (kind_of(dtype) <= Kind::kInteger) {
    return integer_result(bits_of(x) * bits_of(y), dtype);
  }
  if (dtype == ACL_DOUBLE) {
    return static_cast<double>(x.real()) * static_cast<double>(y.real());
  }
  return kind_of(dtype) == Kind::kComplex ? x * y : x.real() * y.real();
}

Value add(Value x, Value y, aclDataType dtype) {
  return kind_of(dtype) <= Kind::kInteger ? integer_result(bits_of(x) + bits_of(y), dtype) : x + y;
}

Task add_multiple(Tensor self, Tensor other, Value factor, Tensor out) {
  const aclDataType common = common_dtype(arithmetic_dtypes(), self, other);
  require_castable(common, out);
  place_kernel("Add", common);
  return elementwise({self, other}, out, common, [=](const auto& v) {
    return add(v[0], multiply(v[1], factor, common), common);
  });
}

aclDataType dtype_with_scalar(Tensor self, Scalar other, Tensor out) {
  require(arithmetic_dtypes().contains(self->dtype), "a dtype is not supported");
  const bool is_kept = kind_of(other->dtype) <= kind_of(self->dtype);
  const aclDataType common = is_kept ? self->dtype : other->dtype;
  require_castable(common, out);
  return common;
}

Task unary(const char* kernel, const Dtypes& supported, Tensor self, Tensor out, Formula formula) {
  require(supported.contains(self->dtype), "a dtype is not supported");
  require(out->dtype == self->dtype, "out's dtype is not self's");
  place_kernel(kernel, self->dtype);
  return elementwise({self}, out, self->dtype, formula);
}

template <typename Predicate>
Task compare(const char* kernel, const Dtypes& supported, Tensor self, Tensor other, Tensor out,
             Predicate holds) {
  const aclDataType common = common_dtype(supported, self, other);
  place_kernel(kernel, common);
  const bool is_rounded = common == ACL_INT64 && has_quirk(Quirk::kInt64ComparedInFloat32);
  const aclDataType working = is_rounded ? ACL_FLOAT : common;
  return elementwise({self, other}, out, ACL_BOOL, [=](const auto& v) {
    return Value(holds(cast(v[0], common, working), cast(v[1], common, working)));
  });
}

Task compare_with_number(Tensor self, Scalar other, Tensor out, bool (*holds)(Value, Value)) {
  require(arithmetic_dtypes().contains(self->dtype), "a dtype is not supported");
  return elementwise({self}, out, ACL_BOOL,
                     [holds, y = other->value](const auto& v) { return Value(holds(v[0], y)); });
}

}  // namespace

ACLNN(aclnnCast, (Tensor self, aclDataType dtype, Tensor out), (self, dtype, out)) {
  require(dtype == out->dtype, "out does not have the dtype asked for");
  return elementwise({self}, out, self->dtype, [](const auto& v) { return v[0]; });
}

ACLNN(aclnnInplaceCopy, (Tensor self, Tensor source), (self, source)) {
  return elementwise({self, source}, self, source->dtype, [](const auto& v) { return v[1]; });
}

ACLNN(aclnnInplaceFillScalar, (Tensor self, Scalar value), (self, value)) {
  // Older releases do not fill the wide unsigned types.
  require(arithmetic_dtypes().contains(self->dtype), "a dtype is not supported");
  place_kernel("Fill", self->dtype);
  // The number is converted on the host.
  const Value fill = cast(value->value, value->dtype, self->dtype);
  return elementwise({self}, self, self->dtype, [fill](const auto&) { return fill; });
}

ACLNN(aclnnInplaceZero, (Tensor self), (self)) {
  const aclScalar zero{ACL_INT64, 0};
  return plan_aclnnInplaceFillScalar(self, &zero);
}

ACLNN(aclnnInplaceOne, (Tensor self), (self)) {
  const aclScalar one{ACL_INT64, 1};
  return plan_aclnnInplaceFillScalar(self, &one);
}

ACLNN(aclnnComplex, (Tensor real, Tensor imag, Tensor out), (real, imag, out)) {
  common_dtype(kFloats, real, imag);
  require(kComplexes.contains(out->dtype), "out is not complex");
  return elementwise({real, imag}, out, out->dtype,
                     [](const auto& v) { return Value(v[0].real(), v[1].real()); });
}

ACLNN(aclnnMul, (Tensor self, Tensor other, Tensor out), (self, other, out)) {
  const aclDataType common = common_dtype(arithmetic_dtypes(), self, other);
  require_castable(common, out);
  place_kernel("Mul", common);
  return elementwise({self, other}, out, common,
                     [=](const auto& v) { return multiply(v[0], v[1], common); });
}

ACLNN(aclnnMuls, (Tensor self, Scalar other, Tensor out), (self, other, out)) {
  const aclDataType common = dtype_with_scalar(self, other, out);
  return elementwise({self}, out, common, [common, factor = other->value](const auto& v) {
    return multiply(v[0], factor, common);
  });
}

ACLNN(aclnnAdd, (Tensor self, Tensor other, Scalar alpha, Tensor out), (self, other, alpha, out)) {
  return add_multiple(self, other, alpha->value, out);
}

ACLNN(aclnnSub, (Tensor self, Tensor other, Scalar alpha, Tensor out), (self, other, alpha, out)) {
  return add_multiple(self, other, -alpha->value, out);
}

ACLNN(aclnnAdds, (Tensor self, Scalar other, Scalar alpha, Tensor out), (self, other, alpha, out)) {
  const aclDataType common = dtype_with_scalar(self, other, out);
  const Value term = multiply(other->value, alpha->value, common);
  return elementwise({self}, out, common, [=](const auto& v) { return add(v[0], term, common); });
}

ACLNN(aclnnSubs, (Tensor self, Scalar other, Scalar alpha, Tensor out), (self, other, alpha, out)) {
  const aclScalar negated{alpha->dtype, -alpha->value};
  return plan_aclnnAdds(self, other, &negated, out);
}

ACLNN(aclnnInplaceAdd, (Tensor self, Tensor other, Scalar alpha), (self, other, alpha)) {
  return plan_aclnnAdd(self, other, alpha, self);
}

ACLNN(aclnnInplaceAdds, (Tensor self, Scalar other, Scalar alpha), (self, other, alpha)) {
  return plan_aclnnAdds(self, other, alpha, self);
}

ACLNN(aclnnNeg, (Tensor self, Tensor out), (self, out)) {
  return unary("Neg", kFloats | kComplexes | Dtypes{ACL_INT8, ACL_INT32, ACL_INT64}, self, out,
               [](const auto& v) { return -v[0]; });
}

ACLNN(aclnnInplaceNeg, (Tensor self), (self)) { return plan_aclnnNeg(self, self); }

ACLNN(aclnnFloor, (Tensor self, Tensor out), (self, out)) {
  return unary("Round", kFloats, self, out, [](const auto& v) { return std::floor(v[0].real()); });
}

ACLNN(aclnnCeil, (Tensor self, Tensor out), (self, out)) {
  return unary("Round", kFloats, self, out, [](const auto& v) { return std::ceil(v[0].real()); });
}

ACLNN(aclnnTrunc, (Tensor self, Tensor out), (self, out)) {
  return unary("Round", {ACL_FLOAT16, ACL_BF16, ACL_FLOAT}, self, out,
               [](const auto& v) { return std::trunc(v[0].real()); });
}

ACLNN(aclnnGtTensor, (Tensor self, Tensor other, Tensor out), (self, other, out)) {
  return compare("Greater", kFloats | kIntegers | kWideUnsigned, self, other, out,
                 [](Value x, Value y) { return x.real() > y.real(); });
}

ACLNN(aclnnNeTensor, (Tensor self, Tensor other, Tensor out), (self, other, out)) {
  return compare("NotEqual", arithmetic_dtypes(), self, other, out,
                 [](Value x, Value y) { return x != y; });
}

ACLNN(aclnnNeScalar, (Tensor self, Scalar other, Tensor out), (self, other, out)) {
  return compare_with_number(self, other, out, [](Value x, Value y) { return x != y; });
}

ACLNN(aclnnEqScalar, (Tensor self, Scalar other, Tensor out), (self, other, out)) {
  return compare_with_number(self, other, out, [](Value x, Value y) { return x == y; });
}

ACLNN(aclnnEqTensor, (Tensor self, Tensor other, Tensor out), (self, other, out)) {
  return compare("Equal", arithmetic_dtypes(), self, other, out,
                 [](Value x, Value y) { return x == y; });
}

ACLNN(aclnnLogicalAnd, (Tensor self, Tensor other, Tensor out), (self, other, out)) {
  return compare("LogicalAnd", arithmetic_dtypes(), self, other, out,
                 [](Value x, Value y) { return x != Value(0) && y != Value(0); });
}

ACLNN(aclnnSWhere, (Tensor condition, Tensor self, Tensor other, Tensor out),
      (condition, self, other, out)) {
  require(condition->dtype == ACL_BOOL || condition->dtype == ACL_UINT8, "condition is not a mask");
  const aclDataType common = common_dtype(all_dtypes(), self, other);
  require_castable(common, out);
  place_kernel("SelectV2", common);
  return elementwise({condition, self, other}, out, common,
                     [](const auto& v) { return v[0] != Value(0) ? v[1] : v[2]; });
}
