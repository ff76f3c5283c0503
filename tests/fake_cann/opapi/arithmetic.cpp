// The other elementwise operators that the routes, autograd and torch_npu's copies call.
#include <algorithm>
#include <cmath>

#include "division_kernels.h"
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
  if (dtype == ACL_FLOAT && has_quirk(Quirk::kProductsFlushSubnormals) &&
      std::abs(x.real() * y.real()) < std::numeric_limits<float>::min()) {
    return 0;
  }
  return kind_of(dtype) == Kind::kComplex ? x * y : x.real() * y.real();
}

Value add(Value x, Value y, aclDataType dtype) {
  if (dtype == ACL_DOUBLE) {
    return static_cast<double>(x.real()) + static_cast<double>(y.real());
  }
  return kind_of(dtype) <= Kind::kInteger ? integer_result(bits_of(x) + bits_of(y), dtype) : x + y;
}

Value subtract(Value x, Value y, aclDataType dtype) {
  return kind_of(dtype) <= Kind::kInteger ? integer_result(bits_of(x) - bits_of(y), dtype)
                                          : add(x, -y, dtype);
}

struct Pair {
  Node x, y;
};

Pair in_common_dtype(const Dtypes& supported, Tensor self, Tensor other) {
  const aclDataType dtype = promoted(supported, self->dtype, other->dtype);
  return {cast(input(self), dtype), cast(input(other), dtype)};
}

// aclnn_add.cpp:501, aclnn_sub.cpp:395, aclnn_mul.cpp:203, aclnn_ne_scalar.cpp:176
Pair in_common_dtype(const Dtypes& supported, Tensor self, Scalar other) {
  const aclDataType dtype = weakly_promoted(supported, self->dtype, other->dtype);
  return {cast(input(self), dtype), number(other, dtype)};
}

// In these the 910B lets a number widen the tensor: aclnn_gt_scalar.cpp:184,
// aclnn_lt_scalar.cpp:406, aclnn_bitwise_and_scalar.cpp:119.
Pair in_widest_dtype(const Dtypes& supported, Tensor self, Scalar other) {
  if (is_950() || kind_of(self->dtype) >= Kind::kFloat) {
    return in_common_dtype(supported, self, other);
  }
  const aclDataType dtype = promoted(supported, self->dtype, other->dtype);
  return {cast(input(self), dtype), number(other, dtype)};
}

using Arithmetic = Value (*)(Value, Value, aclDataType);

Task combine(const char* name, const Pair& operands, Tensor out, Arithmetic arithmetic) {
  const aclDataType dtype = operands.x.dtype;
  require_castable(dtype, out);
  return output(kernel(name, {operands.x, operands.y}, dtype,
                       [=](const auto& v) { return arithmetic(v[0], v[1], dtype); }),
                out);
}

Task add_multiple(Pair operands, Scalar alpha, Tensor out, Arithmetic arithmetic) {
  const aclDataType dtype = operands.x.dtype;
  // aclnn_add.cpp:57, 404; aclnn_sub.cpp:69, 348
  const bool has_axpy = dtype == ACL_FLOAT || dtype == ACL_FLOAT16 ||
                        (dtype == ACL_BF16 && (arithmetic == subtract || is_950()));
  if (alpha->value != Value(1) && has_axpy) {
    const Value factor = rounded(alpha->value, dtype);
    require_castable(dtype, out);
    return output(kernel("Axpy", {operands.x, operands.y}, dtype,
                         [=](const auto& v) {
                           return arithmetic(v[0], rounded(multiply(v[1], factor, dtype), dtype),
                                             dtype);
                         }),
                  out);
  }
  if (alpha->value != Value(1)) {
    operands.y = kernel("Mul", {operands.y, number(alpha, dtype)}, dtype,
                        [dtype](const auto& v) { return multiply(v[0], v[1], dtype); });
  }
  return combine("Add", operands, out, arithmetic);
}

Task map_floats(const char* name, Tensor self, Tensor out, std::function<Real(Real)> function) {
  require(kFloats.contains(self->dtype), "a dtype is not supported");
  require(out->dtype == self->dtype, "out's dtype is not self's");
  return output(kernel(name, {input(self)}, self->dtype,
                       [function](const auto& v) { return function(v[0].real()); }),
                out);
}

Task round_with(Real (*function)(Real), Tensor self, Tensor out) {
  return map_floats("Round", self, out, [function, dtype = self->dtype](Real x) {
    return as_the_chip_rounds(function(x), dtype);
  });
}

Task compare(const char* name, const Pair& operands, Tensor out, bool (*holds)(Value, Value)) {
  const bool is_rounded =
      operands.x.dtype == ACL_INT64 && has_quirk(Quirk::kInt64ComparedInFloat32);
  const auto seen = [=](Value value) { return is_rounded ? rounded(value, ACL_FLOAT) : value; };
  return output(kernel(name, {operands.x, operands.y}, ACL_BOOL,
                       [=](const auto& v) { return Value(holds(seen(v[0]), seen(v[1]))); }),
                out);
}

bool is_greater(Value x, Value y) { return x.real() > y.real(); }
bool is_less(Value x, Value y) { return x.real() < y.real(); }
bool is_equal(Value x, Value y) { return x == y; }
bool is_unequal(Value x, Value y) { return x != y; }

Dtypes ordered_dtypes() { return kFloats | kIntegers | kWideUnsigned; }

}  // namespace

ACLNN(aclnnCast, (Tensor self, aclDataType dtype, Tensor out), (self, dtype, out)) {
  require(dtype == out->dtype, "out does not have the dtype asked for");
  return output(input(self), out);
}

// aclnn_copy.cpp:129-149
ACLNN(aclnnInplaceCopy, (Tensor self, Tensor source), (self, source)) {
  return output(broadcast_to(cast(input(source), self->dtype), self->sizes), self);
}

ACLNN(aclnnInplaceFillScalar, (Tensor self, Scalar value), (self, value)) {
  // Only later chips fill the wide unsigned types (aclnn_fill_scalar.cpp:55).
  require(arithmetic_dtypes().contains(self->dtype), "a dtype is not supported");
  Node fill = number(value, self->dtype);
  fill.shape = self->sizes;
  return output(kernel("Fill", {fill}, self->dtype, [](const auto& v) { return v[0]; }), self);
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
  const auto [x, y] = in_common_dtype(kFloats, real, imag);
  require(kComplexes.contains(out->dtype), "out is not complex");
  return output(kernel("Complex", {x, y}, out->dtype,
                       [](const auto& v) { return Value(v[0].real(), v[1].real()); }),
                out);
}

ACLNN(aclnnMul, (Tensor self, Tensor other, Tensor out), (self, other, out)) {
  return combine("Mul", in_common_dtype(arithmetic_dtypes(), self, other), out, multiply);
}

ACLNN(aclnnMuls, (Tensor self, Scalar other, Tensor out), (self, other, out)) {
  return combine("Mul", in_common_dtype(arithmetic_dtypes(), self, other), out, multiply);
}

ACLNN(aclnnAdd, (Tensor self, Tensor other, Scalar alpha, Tensor out), (self, other, alpha, out)) {
  return add_multiple(in_common_dtype(arithmetic_dtypes(), self, other), alpha, out, add);
}

ACLNN(aclnnAdds, (Tensor self, Scalar other, Scalar alpha, Tensor out), (self, other, alpha, out)) {
  return add_multiple(in_common_dtype(arithmetic_dtypes(), self, other), alpha, out, add);
}

ACLNN(aclnnSub, (Tensor self, Tensor other, Scalar alpha, Tensor out), (self, other, alpha, out)) {
  return add_multiple(in_common_dtype(arithmetic_dtypes(), self, other), alpha, out, subtract);
}

ACLNN(aclnnSubs, (Tensor self, Scalar other, Scalar alpha, Tensor out), (self, other, alpha, out)) {
  return add_multiple(in_common_dtype(arithmetic_dtypes(), self, other), alpha, out, subtract);
}

ACLNN(aclnnInplaceAdd, (Tensor self, Tensor other, Scalar alpha), (self, other, alpha)) {
  return plan_aclnnAdd(self, other, alpha, self);
}

ACLNN(aclnnInplaceAdds, (Tensor self, Scalar other, Scalar alpha), (self, other, alpha)) {
  return plan_aclnnAdds(self, other, alpha, self);
}

// aclnn_addcmul.cpp:237
ACLNN(aclnnAddcmul, (Tensor self, Tensor left, Tensor right, Scalar factor, Tensor out),
      (self, left, right, factor, out)) {
  const aclDataType dtype =
      promoted(kFloats, self->dtype, promoted(kFloats, left->dtype, right->dtype));
  const auto formula = [dtype, factor = rounded(factor->value, dtype)](const auto& v) {
    const Value product = rounded(multiply(v[1], v[2], dtype), dtype);
    return add(v[0], rounded(multiply(product, factor, dtype), dtype), dtype);
  };
  return output(
      kernel("Addcmul",
             {cast(input(self), dtype), cast(input(left), dtype), cast(input(right), dtype)}, dtype,
             formula),
      out);
}

ACLNN(aclnnAbs, (Tensor self, Tensor out), (self, out)) {
  return map_floats("Abs", self, out, [](Real x) { return std::abs(x); });
}

ACLNN(aclnnSign, (Tensor self, Tensor out), (self, out)) {
  return map_floats("Sign", self, out, [](Real x) { return Real((x > 0) - (x < 0)); });
}

// aclnn_clamp.cpp:387
ACLNN(aclnnClamp, (Tensor self, Scalar low, Scalar high, Tensor out), (self, low, high, out)) {
  return map_floats(
      "ClipByValueV2", self, out, [low = low->value.real(), high = high->value.real()](Real x) {
        return std::isnan(x) && has_quirk(Quirk::kClampDropsNan) ? high : std::clamp(x, low, high);
      });
}

ACLNN(aclnnBitwiseAndScalar, (Tensor self, Scalar other, Tensor out), (self, other, out)) {
  return combine(
      "BitwiseAnd", in_widest_dtype(kIntegers, self, other), out,
      [](Value x, Value y, aclDataType dtype) { return wrap(bits_of(x) & bits_of(y), dtype); });
}

// aclnn_neg.cpp:37, 121-130
ACLNN(aclnnNeg, (Tensor self, Tensor out), (self, out)) {
  const aclDataType dtype = self->dtype;
  require((kFloats | kComplexes | Dtypes{ACL_INT8, ACL_INT32, ACL_INT64}).contains(dtype),
          "a dtype is not supported");
  require_castable(dtype, out);
  const auto negate = [dtype](const auto& v) {
    return kind_of(dtype) == Kind::kInteger ? subtract(0, v[0], dtype) : -v[0];
  };
  return output(kernel("Neg", {input(self)}, dtype, negate), out);
}

ACLNN(aclnnInplaceNeg, (Tensor self), (self)) { return plan_aclnnNeg(self, self); }

ACLNN(aclnnFloor, (Tensor self, Tensor out), (self, out)) { return round_with(floorl, self, out); }

ACLNN(aclnnCeil, (Tensor self, Tensor out), (self, out)) { return round_with(ceill, self, out); }

ACLNN(aclnnRound, (Tensor self, Tensor out), (self, out)) { return round_with(rintl, self, out); }

ACLNN(aclnnGtTensor, (Tensor self, Tensor other, Tensor out), (self, other, out)) {
  return compare("Greater", in_common_dtype(ordered_dtypes(), self, other), out, is_greater);
}

ACLNN(aclnnGtScalar, (Tensor self, Scalar other, Tensor out), (self, other, out)) {
  return compare("Greater", in_widest_dtype(ordered_dtypes(), self, other), out, is_greater);
}

ACLNN(aclnnLtScalar, (Tensor self, Scalar other, Tensor out), (self, other, out)) {
  return compare("Less", in_widest_dtype(ordered_dtypes(), self, other), out, is_less);
}

ACLNN(aclnnNeTensor, (Tensor self, Tensor other, Tensor out), (self, other, out)) {
  return compare("NotEqual", in_common_dtype(arithmetic_dtypes(), self, other), out, is_unequal);
}

ACLNN(aclnnNeScalar, (Tensor self, Scalar other, Tensor out), (self, other, out)) {
  return compare("NotEqual", in_common_dtype(arithmetic_dtypes(), self, other), out, is_unequal);
}

ACLNN(aclnnEqTensor, (Tensor self, Tensor other, Tensor out), (self, other, out)) {
  return compare("Equal", in_common_dtype(arithmetic_dtypes(), self, other), out, is_equal);
}

ACLNN(aclnnEqScalar, (Tensor self, Scalar other, Tensor out), (self, other, out)) {
  return compare("Equal", in_common_dtype(arithmetic_dtypes(), self, other), out, is_equal);
}

// aclnn_logical_and.cpp:132-162
ACLNN(aclnnLogicalAnd, (Tensor self, Tensor other, Tensor out), (self, other, out)) {
  return compare("LogicalAnd", {cast(input(self), ACL_BOOL), cast(input(other), ACL_BOOL)}, out,
                 [](Value x, Value y) { return x != Value(0) && y != Value(0); });
}

// aclnn_s_where.cpp:130-176
ACLNN(aclnnSWhere, (Tensor condition, Tensor self, Tensor other, Tensor out),
      (condition, self, other, out)) {
  require(condition->dtype == ACL_BOOL || condition->dtype == ACL_UINT8, "condition is not a mask");
  const auto [x, y] = in_common_dtype(all_dtypes(), self, other);
  return output(kernel("SelectV2", {cast(input(condition), ACL_BOOL), x, y}, x.dtype,
                       [](const auto& v) { return v[0] != Value(0) ? v[1] : v[2]; }),
                out);
}
