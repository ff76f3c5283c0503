#include "npu/routes.h"

#include <c10/util/env.h>

#include <algorithm>
#include <limits>
#include <numeric>

#include "npu/steps.h"

namespace divv3::npu {
namespace {

using at::Tensor;

// The wrapper that CANN generates for DivV3 makes inputs contiguous, and nothing more: they must
// have the result's shape already, and the result must be contiguous.
void div_v3(const Tensor& x, const Tensor& y, Arithmetic mode, const Tensor& out) {
  const auto mode_number = static_cast<int64_t>(mode);
  const Tensor dividend = x.expand(out.sizes()), divisor = y.expand(out.sizes());
  if (out.is_contiguous()) {
    aclnn::DivV3(dividend, divisor, mode_number, out);
  } else if (out.is_non_overlapping_and_dense()) {
    c10::DimVector order(out.dim());
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(),
              [&](int64_t left, int64_t right) { return out.stride(left) > out.stride(right); });
    aclnn::DivV3(dividend.permute(order), divisor.permute(order), mode_number, out.permute(order));
  } else {
    aclnn::InplaceCopy(
        out, evaluate(out, out.scalar_type(), aclnn::DivV3, dividend, divisor, mode_number));
  }
}

// DivMod would round a 16-bit quotient to 16 bits before it truncates.
void stock_float(const Tensor& x, const Tensor& y, Arithmetic mode, const Tensor& out) {
  if (mode == Arithmetic::Real) {
    aclnn::Div(x, y, out);
  } else {
    aclnn::DivMod(cast(x, at::kFloat), cast(y, at::kFloat), static_cast<int>(mode), out);
  }
}

// DivMod would truncate in float32, and Trunc refuses float64.
void stock_float64(const Tensor& x, const Tensor& y, Arithmetic mode, const Tensor& out) {
  if (mode == Arithmetic::Real) return aclnn::Div(x, y, out);
  const Tensor quotient = evaluate(out, at::kDouble, aclnn::Div, x, y);
  if (mode == Arithmetic::Floor) return aclnn::Floor(quotient, out);
  const Tensor is_positive =
      evaluate(out, at::kBool, aclnn::GtTensor, quotient, constant(0, x.options()));
  aclnn::SWhere(is_positive, evaluate(out, at::kDouble, aclnn::Floor, quotient),
                evaluate(out, at::kDouble, aclnn::Ceil, quotient), out);
}

void stock_complex(const Tensor& x, const Tensor& y, Arithmetic, const Tensor& out) {
  aclnn::Div(x, y, out);
}

// For 8 and 16 bits, a float32 quotient never rounds across an integer. MIN / -1 must reach its
// dtype by way of int32, since a cast from float32 would saturate where the contract wraps.
void stock_small_integer(const Tensor& x, const Tensor& y, Arithmetic mode, const Tensor& out) {
  const auto rounding = mode == Arithmetic::Floor ? Arithmetic::Floor : Arithmetic::Trunc;
  const Tensor quotient = evaluate(out, at::kFloat, stock_float, x, y, rounding);
  aclnn::InplaceCopy(out, cast(quotient, at::kInt));
}

// FloorDivide on int64 is the one stock division that does not pass through float32.
void stock_int64(const Tensor& x, const Tensor& y, Arithmetic mode, const Tensor& out) {
  if (mode == Arithmetic::Floor) return aclnn::FloorDivide(x, y, out);
  const Tensor floor = evaluate(out, at::kLong, aclnn::FloorDivide, x, y);
  const Tensor product = evaluate(out, at::kLong, aclnn::Mul, floor, y);
  const Tensor is_inexact = evaluate(out, at::kBool, aclnn::NeTensor, product, x);
  const Tensor is_negative =
      evaluate(out, at::kBool, aclnn::GtTensor, constant(0, x.options()), floor);
  const Tensor is_one_short = evaluate(out, at::kBool, aclnn::LogicalAnd, is_inexact, is_negative);
  aclnn::Add(floor, is_one_short, 1, out);
}

// Without negative numbers, truncating is flooring.
void stock_non_negative(const Tensor& x, const Tensor& y, Arithmetic, const Tensor& out) {
  aclnn::FloorDivide(x, y, out);
}

// Unsigned division from signed (Hacker's Delight, 9-3): 2 * ((x / 2) / y), or 0 if y has its top
// bit set, is the quotient or one less, and the remainder tells which.
void stock_uint64(const Tensor& x, const Tensor& y, Arithmetic, const Tensor& out) {
  const Tensor dividend = as_signed(x), divisor = as_signed(y);
  const auto number = [&](int64_t value) { return constant(value, dividend.options()); };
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
  const Tensor is_right = evaluate(out, at::kBool, aclnn::GtTensor, y, remainder.view(at::kUInt64));
  aclnn::SWhere(is_right, estimate, int64(out, aclnn::Add, estimate, number(1), 1), as_signed(out));
}

void divide_widened(at::ScalarType dtype, Divide* divide, const Tensor& x, const Tensor& y,
                    Arithmetic mode, const Tensor& out) {
  aclnn::InplaceCopy(out, evaluate(out, dtype, divide, cast(x, dtype), cast(y, dtype), mode));
}

template <at::ScalarType dtype, Divide* divide>
void widened(const Tensor& x, const Tensor& y, Arithmetic mode, const Tensor& out) {
  divide_widened(dtype, divide, x, y, mode, out);
}

constexpr Route kDivV3{"DivV3", div_v3};
// DivV3 takes int16 too, but saturates MIN / -1.
constexpr Route kDivV3AsInt32{"DivV3 in int32", widened<at::kInt, div_v3>};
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

// DivV3's kernel indexes with 32 bits.
constexpr int64_t kMostDivV3Elements = std::numeric_limits<int32_t>::max();

bool wants_native_int32() {
  const std::string choice = c10::utils::get_env("TORCH_DIVV3_NPU_INT32").value_or("");
  TORCH_CHECK(choice.empty() || choice == "native", "TORCH_DIVV3_NPU_INT32 is '", choice,
              "', but must be 'native' or unset");
  return choice == "native";
}

}  // namespace

const Route& choose_route(at::ScalarType dtype, int64_t element_count) {
  const bool has_div_v3 = aclnn::DivV3.is_installed() && element_count <= kMostDivV3Elements;
  if (dtype == at::kInt && wants_native_int32() && has_div_v3) return kDivV3;
  const Row* row = std::find_if(std::begin(kRoutes), std::end(kRoutes),
                                [&](const Row& candidate) { return candidate.dtype == dtype; });
  TORCH_CHECK(row != std::end(kRoutes), "torch_divv3: dtype ", dtype, " has no route on the NPU");
  return has_div_v3 ? row->with_div_v3 : row->stock;
}

void divide_as(at::ScalarType dtype, const Tensor& x, const Tensor& y, Arithmetic mode,
               const Tensor& out) {
  Divide* divide = choose_route(dtype, out.numel()).divide;
  if (dtype == out.scalar_type()) return divide(x, y, mode, out);
  divide_widened(dtype, divide, x, y, mode, out);
}

}  // namespace divv3::npu
