#include "rules/scalars.h"

#include <ATen/ops/_local_scalar_dense_native.h>
#include <ATen/ops/scalar_tensor.h>

#include <cmath>
#include <limits>

#include "rules/operands.h"

namespace divv3 {

IntegerRange::IntegerRange(at::ScalarType dtype) {
  const bool is_signed = c10::isSignedType(dtype);
  highest = std::numeric_limits<uint64_t>::max() >> (64 - 8 * c10::elementSize(dtype) + is_signed);
  lowest = is_signed ? -static_cast<int64_t>(highest) - 1 : 0;
}

uint64_t magnitude_of(const at::Scalar& whole) {
  if (whole.isFloatingPoint()) return static_cast<uint64_t>(std::abs(whole.toDouble()));
  return whole.toDouble() < 0 ? -static_cast<uint64_t>(whole.toLong()) : whole.toUInt64();
}

bool scalar_fits(const at::Scalar& scalar, at::ScalarType dtype) {
  const IntegerRange range(dtype);
  return scalar.toDouble() < 0 ? scalar.toLong() >= range.lowest
                               : scalar.toUInt64() <= range.highest;
}

void check_scalar_fits(const char* name, const char* argument, const Operand& scalar,
                       at::ScalarType dtype) {
  TORCH_CHECK(!scalar.value() || scalar_fits(*scalar.value(), dtype), name, ": ", argument, " is ",
              scalar_text(scalar), ", which does not fit dtype ", dtype_name(dtype), " (",
              IntegerRange(dtype).lowest, " to ", IntegerRange(dtype).highest, ")");
}

std::optional<at::Scalar> host_value(const Operand& operand) {
  if (operand.value()) return *operand.value();
  const at::Tensor* tensor = operand.tensor();
  // A fake tensor has no value to look at.
  if (!tensor || !is_host_scalar(*tensor) || tensor->unsafeGetTensorImpl()->is_python_dispatch())
    return std::nullopt;
  return at::native::_local_scalar_dense_cpu(tensor->resolve_neg());
}

std::string scalar_text(const Operand& scalar) {
  const at::Scalar* value = scalar.value();
  if (!value) return "a " + dtype_name(scalar.dtype()) + " scalar";
  if (value->isComplex()) return c10::str(value->toComplexDouble());
  if (value->isFloatingPoint()) return c10::str("the float ", value->toDouble());
  return value->toDouble() < 0 ? c10::str(value->toLong()) : c10::str(value->toUInt64());
}

at::Tensor scalar_as_tensor(const at::Scalar& scalar, at::ScalarType dtype) {
  return at::scalar_tensor(scalar, scalar.type()).to(dtype);
}

}  // namespace divv3
