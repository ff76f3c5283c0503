#include "npu/routes.h"

#include <c10/util/env.h>

#include <algorithm>
#include <limits>

#include "npu/comparisons.h"
#include "npu/div_v3.h"
#include "npu/steps.h"

namespace divv3::npu {
namespace {

using at::Tensor;

// DivMod would round a 16-bit quotient to 16 bits before it truncates.
void stock_float(const Tensor& x, const Tensor& y, CannMode mode, const Tensor& out) {
  if (mode == CannMode::Real) {
    aclnn::Div(x, y, out);
  } else {
    aclnn::DivMod(cast(x, at::kFloat), cast(y, at::kFloat), static_cast<int>(mode), out);
  }
}

// DivMod would truncate in float32, and Trunc refuses float64.
void stock_float64(const Tensor& x, const Tensor& y, CannMode mode, const Tensor& out) {
  if (mode == CannMode::Real) return aclnn::Div(x, y, out);
  const Tensor quotient = evaluate(out, at::kDouble, aclnn::Div, x, y);
  if (mode == CannMode::Floor) return aclnn::Floor(quotient, out);
  const Tensor zero = int64_constant(0, out.device()).view(at::kDouble);
  const Tensor is_positive = evaluate(out, at::kBool, aclnn::GtTensor, quotient, zero);
  aclnn::SWhere(is_positive, evaluate(out, at::kDouble, aclnn::Floor, quotient),
                evaluate(out, at::kDouble, aclnn::Ceil, quotient), out);
}

void stock_complex(const Tensor& x, const Tensor& y, CannMode, const Tensor& out) {
  aclnn::Div(x, y, out);
}

// For 8 and 16 bits, a float32 quotient never rounds across an integer. MIN / -1 must reach its
// dtype by way of int32, since a cast from float32 would saturate where the contract wraps.
void stock_small_integer(const Tensor& x, const Tensor& y, CannMode mode, const Tensor& out) {
  const auto rounding = mode == CannMode::Floor ? CannMode::Floor : CannMode::Trunc;
  const Tensor quotient = evaluate(out, at::kFloat, stock_float, x, y, rounding);
  narrow_into(out, cast(quotient, at::kInt));
}

// FloorDivide on int64 is the one stock division that does not pass through float32.
void stock_int64(const Tensor& x, const Tensor& y, CannMode mode, const Tensor& out) {
  if (mode == CannMode::Floor) return aclnn::FloorDivide(x, y, out);
  const Tensor floor = evaluate(out, at::kLong, aclnn::FloorDivide, x, y);
  const Tensor product = evaluate(out, at::kLong, aclnn::Mul, floor, y);
  const Tensor is_inexact = evaluate(out, at::kBool, aclnn::NeTensor, product, x);
  const Tensor is_negative =
      evaluate(out, at::kBool, aclnn::GtTensor, int64_constant(0, out.device()), floor);
  const Tensor is_one_short = evaluate(out, at::kBool, aclnn::LogicalAnd, is_inexact, is_negative);
  aclnn::Add(floor, is_one_short, 1, out);
}

// Without negative numbers, truncating is flooring.
void stock_non_negative(const Tensor& x, const Tensor& y, CannMode, const Tensor& out) {
  aclnn::FloorDivide(x, y, out);
}

// Unsigned division from signed (Hacker's Delight, 9-3): 2 * ((x / 2) / y), or 0 if y has its top
// bit set, is the quotient or one less, and the remainder tells which.
void stock_uint64(const Tensor& x, const Tensor& y, CannMode, const Tensor& out) {
  const Tensor dividend = as_signed(x), divisor = as_signed(y);
  const auto number = [&](int64_t value) { return int64_constant(value, out.device()); };
  const auto int64 = [](const Tensor& like, const auto&... op_and_arguments) {
    return evaluate(like, at::kLong, op_and_arguments...);
  };
  const Tensor zero = number(0);

  // The signed half of a dividend with its top bit set is 2^63 too small.
  const Tensor is_large = evaluate(x, at::kBool, aclnn::GtTensor, zero, dividend);
  const Tensor lowest = number(std::numeric_limits<int64_t>::min());
  const Tensor half = int64(x, aclnn::Sub, int64(x, aclnn::FloorDivide, dividend, number(2)),
                            int64(x, aclnn::SWhere, is_large, lowest, zero), 1);

  const Tensor half_quotient = int64(out, aclnn::FloorDivide, half, divisor);
  const Tensor estimate =
      int64(out, aclnn::SWhere, evaluate(y, at::kBool, aclnn::GtTensor, zero, divisor), zero,
            int64(out, aclnn::Add, half_quotient, half_quotient, 1));
  const Tensor remainder =
      int64(out, aclnn::Sub, dividend, int64(out, aclnn::Mul, estimate, divisor), 1);
  const Tensor is_right = evaluate(out, at::kBool, greater, y, remainder.view(at::kUInt64));
  aclnn::SWhere(is_right, estimate, int64(out, aclnn::Add, estimate, number(1), 1), as_signed(out));
}

void divide_widened(at::ScalarType dtype, Divide* divide, const Tensor& x, const Tensor& y,
                    CannMode mode, const Tensor& out) {
  narrow_into(out, evaluate(out, dtype, divide, cast(x, dtype), cast(y, dtype), mode));
}

template <at::ScalarType dtype, Divide* divide>
void widened(const Tensor& x, const Tensor& y, CannMode mode, const Tensor& out) {
  divide_widened(dtype, divide, x, y, mode, out);
}

// DivV3's wrapper would write a broadcast operand out in full, where the stock kernels do not.
bool broadcasts(const Tensor& x, const Tensor& y, const Tensor& out) {
  return x.numel() != out.numel() || y.numel() != out.numel();
}

// DivV3 pays where it is the only kernel, or where it saves three casts of 16-bit floats.
void float_by_div_v3(const Tensor& x, const Tensor& y, CannMode mode, const Tensor& out) {
  const bool saves_casts = c10::isReducedFloatingType(x.scalar_type()) && mode != CannMode::Real;
  const bool pays = saves_casts || (!broadcasts(x, y, out) && div_v3_can_write(out));
  (pays ? div_v3 : stock_float)(x, y, mode, out);
}

// DivV3 takes int16 too, but saturates MIN / -1.
void small_integer_by_div_v3(const Tensor& x, const Tensor& y, CannMode mode, const Tensor& out) {
  if (broadcasts(x, y, out)) return stock_small_integer(x, y, mode, out);
  divide_widened(at::kInt, div_v3, x, y, mode, out);
}

constexpr Route kDivV3{"DivV3", float_by_div_v3};
constexpr Route kDivV3AsInt32{"DivV3 in int32", small_integer_by_div_v3};
constexpr Route kNativeInt32{"DivV3", div_v3};
constexpr Route kFloat{"Div, or DivMod in float32", stock_float};
constexpr Route kFloat64{"Div, then Floor or Ceil", stock_float64};
constexpr Route kComplex{"Div", stock_complex};
constexpr Route kSmallInteger{"DivMod in float32", stock_small_integer};
constexpr Route kInt32{"FloorDivide in int64", widened<at::kLong, stock_int64>};
constexpr Route kUInt32{"FloorDivide in int64", widened<at::kLong, stock_non_negative>};
constexpr Route kInt64{"FloorDivide", stock_int64};
constexpr Route kUInt64{"FloorDivide in int64, by halves", stock_uint64};

struct Row {
  at::ScalarType dtype;
  Route with_div_v3;
  Route stock;
};

// clang-format off
constexpr Row kRoutes[] = {
    {at::kFloat,         kDivV3,        kFloat},
    {at::kHalf,          kDivV3,        kFloat},
    {at::kBFloat16,      kDivV3,        kFloat},
    {at::kDouble,        kFloat64,      kFloat64},
    {at::kComplexFloat,  kComplex,      kComplex},
    {at::kComplexDouble, kComplex,      kComplex},
    {at::kChar,          kDivV3AsInt32, kSmallInteger},
    {at::kByte,          kDivV3AsInt32, kSmallInteger},
    {at::kShort,         kDivV3AsInt32, kSmallInteger},
    {at::kUInt16,        kDivV3AsInt32, kSmallInteger},
    {at::kInt,           kInt32,        kInt32},  // DivV3 is wrong above 2^24
    {at::kUInt32,        kUInt32,       kUInt32},
    {at::kLong,          kInt64,        kInt64},
    {at::kUInt64,        kUInt64,       kUInt64},
};
// clang-format on

bool wants_native_int32() {
  const std::string choice = c10::utils::get_env("TORCH_DIVV3_NPU_INT32").value_or("");
  TORCH_CHECK(choice.empty() || choice == "native", "TORCH_DIVV3_NPU_INT32 is '", choice,
              "', but must be 'native' or unset");
  return choice == "native";
}

}  // namespace

const Route& choose_route(at::ScalarType dtype, int64_t element_count) {
  const bool has_div_v3 = div_v3_is_available(element_count);
  if (dtype == at::kInt && wants_native_int32() && has_div_v3) return kNativeInt32;
  const Row* row = std::find_if(std::begin(kRoutes), std::end(kRoutes),
                                [&](const Row& candidate) { return candidate.dtype == dtype; });
  TORCH_CHECK(row != std::end(kRoutes), "torch_divv3: dtype ", dtype, " has no route on the NPU");
  return has_div_v3 ? row->with_div_v3 : row->stock;
}

void divide_as(at::ScalarType dtype, const Tensor& x, const Tensor& y, CannMode mode,
               const Tensor& out) {
  Divide* divide = choose_route(dtype, out.numel()).divide;
  if (dtype == out.scalar_type()) return divide(x, y, mode, out);
  divide_widened(dtype, divide, x, y, mode, out);
}

}  // namespace divv3::npu
