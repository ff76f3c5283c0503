#include "npu/faults.h"

#include <cmath>

#include "npu/steps.h"
#include "rules/scalars.h"
#include "rules/working_dtype.h"

namespace divv3::npu {
namespace {

constexpr char kAbove24Bits[] = "is wrong above 2^24";
constexpr char kReciprocal[] = "multiplies by the reciprocal";
constexpr char kNarrowsScalar[] = "rounds the scalar to 16 bits";

const char* fault_on_910b(Operation operation, at::ScalarType dtype, const Operand* scalar) {
  const bool is_short = c10::isReducedFloatingType(dtype), by_scalar = scalar;
  switch (operation) {
    case Operation::Real:
      if (!is_short || !scalar || is_held_by(dtype, *scalar)) return nullptr;
      // Only bfloat16 has a kernel for a Python float (aclnn_div.cpp:443, 701).
      return dtype == at::kBFloat16 && c10::isFloatingType(scalar->dtype()) ? nullptr
                                                                            : kNarrowsScalar;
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

const char* fault_on_950(Operation operation, at::ScalarType dtype, const Operand* scalar) {
  if (!scalar || !c10::isFloatingType(dtype) || dtype == at::kDouble) return nullptr;
  // `/` does divide by an integer scalar (aclnn_div.cpp:658).
  if (operation == Operation::Real && !c10::isFloatingType(scalar->dtype())) return nullptr;
  if (operation == Operation::Real || operation == Operation::Trunc)
    return has_exact_reciprocal(*scalar) ? nullptr : kReciprocal;
  return dtype == at::kFloat || is_held_by(dtype, *scalar) ? nullptr : kNarrowsScalar;
}

}  // namespace

bool has_exact_reciprocal(const Operand& scalar) {
  const std::optional<at::Scalar> value = host_value(scalar);
  int exponent = 0;
  return value && !value->isComplex() &&
         std::abs(std::frexp(value->toDouble(), &exponent)) == 0.5 && std::abs(exponent) < 126;
}

// floordiv.cpp:30 and mod.cpp:30. On a 910B, a Python integer widens the tensor to int64.
bool uses_ai_cpu(Operation operation, at::ScalarType dtype, bool by_scalar) {
  const bool is_910b = chip() == Chip::Ascend910B;
  if (operation == Operation::Floor) return dtype == at::kShort && !(is_910b && by_scalar);
  return operation == Operation::Fmod && is_910b && (dtype == at::kLong || by_scalar);
}

const char* torch_npu_fault(Operation operation, at::ScalarType dtype, const Operand* scalar) {
  const bool is_narrow = c10::isIntegralType(dtype, false) && c10::elementSize(dtype) <= 2;
  if (is_wide_unsigned(dtype) || (operation == Operation::Remainder && is_narrow) ||
      (operation == Operation::Fmod && dtype == at::kShort))
    return kRefused;
  if (operation == Operation::Floor && c10::isFloatingType(dtype))
    return "floors the rounded quotient";
  switch (kernels_for(operation)) {
    case Chip::Ascend910B: return fault_on_910b(operation, dtype, scalar);
    case Chip::Ascend950: return fault_on_950(operation, dtype, scalar);
    case Chip::Other: break;
  }
  // By a tensor, our `/` is the same kernel.
  const bool is_plain_division =
      !scalar || (has_exact_reciprocal(*scalar) && is_held_by(dtype, *scalar));
  return operation == Operation::Real && is_plain_division ? nullptr : kUnknown;
}

}  // namespace divv3::npu
