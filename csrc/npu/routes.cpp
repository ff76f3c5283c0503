#include "npu/routes.h"

#include "npu/div_v3.h"
#include "npu/steps.h"

namespace divv3::npu {
namespace {

using at::Tensor;

// As DivMod numbers it.
constexpr int kTruncMode = 1;

at::ScalarType wider(at::ScalarType dtype, const Tensor& tensor) {
  return tensor.itemsize() > c10::elementSize(dtype) ? tensor.scalar_type() : dtype;
}

// A cast that the operator makes itself is still a kernel, but saves a call.
bool widens_dividend(Operation operation, const Tensor& x, const Tensor& y) {
  // A 0-dim dividend would be broadcast before the cast, and int16 on the AI CPU.
  if (is_wide_unsigned(x.scalar_type()) || x.dim() == 0) return false;
  // aclnn_remainder.cpp:526, 584
  if (operation == Operation::Remainder) return !y.is_cpu();
  // aclnn_floor_divide.cpp:136-151, 245. The others have kernels for mixed floats, which are not
  // public, or refuse int16.
  return operation == Operation::Floor &&
         (!y.is_cpu() || x.is_floating_point() || chip() == Chip::Ascend910B);
}

// The 950 multiplies by the reciprocal of a float scalar (aclnn_div.cpp:747,
// truncate_div_dag.h:281), and another chip may.
// That is exact for a power of two.
bool misuses_scalar(Operation operation, at::ScalarType dtype, const Division& division) {
  const double power = std::abs(division.power_of_two().value_or(0));
  if (dtype == at::kFloat && 0x1p-126 <= power && power <= 0x1p126) return false;
  return (operation == Operation::Real || operation == Operation::Trunc) &&
         c10::isFloatingType(dtype) && dtype != at::kDouble && chip() != Chip::Ascend910B;
}

// It does divide by an integer scalar (aclnn_div.cpp:658), which spares a Fill kernel.
bool divides_by_as_an_integer(const Division& division, at::ScalarType dtype) {
  if (chip() != Chip::Ascend950 || dtype != at::kFloat) return false;
  const double divisor = division.ordinary_float().value_or(0.5);
  return divisor == std::floor(divisor) && std::abs(divisor) < 0x1p63;
}

void launch(Operation operation, const Tensor& x, const Tensor& y, const Tensor& out) {
  switch (operation) {
    case Operation::Real: return aclnn::Div(x, y, out);
    case Operation::Trunc: return aclnn::DivMod(x, y, kTruncMode, out);
    case Operation::Floor: return aclnn::FloorDivide(x, y, out);
    case Operation::Remainder: return aclnn::Remainder(x, y, out);
    case Operation::Fmod: return aclnn::Fmod(x, y, out);
  }
}

// DivMod casts the integers to float32 itself. A cast from there may saturate MIN / -1.
void truncate_in_float32(const Division& division, const Tensor& out) {
  const auto& [x, y, dtype] = division.operands();
  if (division.quotient_fits(out)) return launch(Operation::Trunc, x, y, out);
  wrap_into(out, evaluate(out, at::kInt, launch, Operation::Trunc, x, y));
}

void by_stock_operator(Operation operation, at::ScalarType exact, const Division& division,
                       const Tensor& out) {
  const auto& [x, y, dtype] = division.operands();
  if (c10::isFloatingType(exact) && !x.is_floating_point())
    return truncate_in_float32(division, out);

  const bool is_quotient = operation != Operation::Remainder && operation != Operation::Fmod;
  const bool fits = !is_quotient || division.quotient_fits(out);
  // The 910B's int8 floor needs int32 only to wrap MIN / -1.
  if (dtype == at::kChar && is_quotient && fits && chip() == Chip::Ascend910B) exact = dtype;
  const at::ScalarType computed = wider(exact, y);

  // The 910B divides 16-bit floats by a float32 scalar in one kernel (aclnn_div.cpp:443, 701).
  if (operation == Operation::Real && y.is_cpu() && chip() == Chip::Ascend910B &&
      x.is_floating_point() && x.scalar_type() == out.scalar_type())
    return launch(operation, x, y, out);

  Tensor divisor = cast(y, computed);
  if (divisor.is_cpu() && operation == Operation::Real &&
      divides_by_as_an_integer(division, computed)) {
    divisor = divisor.to(at::kLong);
  } else if (divisor.is_cpu() && misuses_scalar(operation, computed, division)) {
    // DivMod would spend a kernel on giving it a dimension (aclnn_div.cpp:821).
    divisor = on_device(divisor, out.device()).view(c10::DimVector(out.dim() > 0, 1));
  }
  const Tensor dividend = widens_dividend(operation, x, divisor) ? x : cast(x, computed);
  if (out.scalar_type() == computed) return launch(operation, dividend, divisor, out);
  // Fmod takes no int16, not even as its result (aclnn_fmod_tensor.cpp:70).
  if (operation == Operation::Fmod && out.scalar_type() == at::kShort) {
    wrap_into(out, evaluate(out, computed, launch, operation, dividend, divisor));
  } else {
    finish(out, computed, fits, launch, operation, dividend, divisor);
  }
}

}  // namespace

bool by_one_operator(Operation operation, const Division& division, const Tensor& out) {
  if (div_v3_pays(operation, division, out)) {
    div_v3(operation, division, out);
    return true;
  }
  const std::optional<at::ScalarType> exact = exact_dtype(operation, division.dtype);
  if (exact) by_stock_operator(operation, *exact, division, out);
  return exact.has_value();
}

std::string describe_route(at::ScalarType dtype) {
  if (div_v3_serves(dtype)) return "DivV3";
  if (c10::isComplexType(dtype)) return "Div";
  if (const auto exact = exact_dtype(Operation::Floor, dtype))
    return c10::str("FloorDivide in ", c10::getDtypeNames(*exact).first);
  return c10::isFloatingType(dtype) ? "Div, then Floor" : "FloorDivide in int64, by halves";
}

}  // namespace divv3::npu
