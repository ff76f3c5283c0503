#include "npu/faults.h"

#include "npu/steps.h"

namespace divv3::npu {
namespace {

constexpr char kAbove24Bits[] = "is wrong above 2^24";
constexpr char kReciprocal[] = "multiplies by the reciprocal";
constexpr char kNarrowsScalar[] = "rounds the scalar to 16 bits";

const char* fault_on_910b(Operation operation, at::ScalarType dtype, bool by_scalar) {
  const bool is_short = c10::isReducedFloatingType(dtype);
  switch (operation) {
    case Operation::Real: return is_short && by_scalar ? kNarrowsScalar : nullptr;
    case Operation::Trunc:
      if (dtype == at::kInt && !by_scalar) return kUnknown;  // its kernel is closed
      if (is_short) return "rounds the quotient to 16 bits first";
      return dtype == at::kInt || c10::elementSize(dtype) == 8 ? kAbove24Bits : nullptr;
    case Operation::Floor:
    case Operation::Fmod:
    case Operation::Remainder:
      if (is_short || dtype == at::kFloat) return "rounds the product of quotient and divisor";
      // For // and fmod, a Python integer widens the tensor to int64.
      return dtype == at::kInt && (!by_scalar || operation == Operation::Remainder) ? kAbove24Bits
                                                                                    : nullptr;
  }
  __builtin_unreachable();
}

const char* fault_on_950(Operation operation, at::ScalarType dtype, bool by_scalar) {
  if (!by_scalar || !c10::isFloatingType(dtype) || dtype == at::kDouble) return nullptr;
  if (operation == Operation::Real || operation == Operation::Trunc) return kReciprocal;
  return dtype == at::kFloat ? nullptr : kNarrowsScalar;
}

}  // namespace

const char* torch_npu_fault(Operation operation, at::ScalarType dtype, bool by_scalar) {
  const bool is_narrow = c10::isIntegralType(dtype, false) && c10::elementSize(dtype) <= 2;
  if (is_wide_unsigned(dtype) || (operation == Operation::Remainder && is_narrow) ||
      (operation == Operation::Fmod && dtype == at::kShort))
    return kRefused;
  if (operation == Operation::Floor && c10::isFloatingType(dtype))
    return "floors the rounded quotient";
  switch (kernels_for(operation)) {
    case Chip::Ascend910B: return fault_on_910b(operation, dtype, by_scalar);
    case Chip::Ascend950: return fault_on_950(operation, dtype, by_scalar);
    case Chip::Other: break;
  }
  return kUnknown;
}

}  // namespace divv3::npu
