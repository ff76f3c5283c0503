#include "npu/kernel_count.h"

#include "npu/chip.h"
#include "rules/scalars.h"

namespace divv3::npu {
namespace {

bool is_one_operator_of_integers(Operation operation, at::ScalarType dtype,
                                 std::optional<int64_t> scalar) {
  if (dtype == at::kByte) {
    const bool is_quotient = operation == Operation::Trunc || operation == Operation::Floor;
    operation = is_quotient ? Operation::Floor : Operation::Fmod;
  }
  if (operation == Operation::Remainder && scalar) {
    const bool is_a_mask = *scalar > 0 && (*scalar & (*scalar - 1)) == 0;
    if (is_a_mask && dtype != at::kChar) return true;
    if (chip() == Chip::Ascend910B) return false;  // a kernel broadcasts the scalar
  }
  if (dtype == at::kChar && operation == Operation::Floor && chip() == Chip::Ascend910B)
    return scalar.value_or(-1) != -1;
  return exact_dtype(operation, dtype) == dtype;
}

bool is_one_operator(const Call& call, Operation operation) {
  const Traits& traits = call.traits();
  if (traits.outputs() > 1 || traits.rounding == Rounding::Ceil ||
      traits.rounding == Rounding::Nearest || call.is_widened())
    return false;
  const std::optional<at::Scalar> scalar = host_value(call.other);
  if (host_value(call.self) || call.self.dtype() != call.dtype ||
      (!scalar && call.other.dtype() != call.dtype))
    return false;
  if (!call.divides_integers())
    return traits.yield == Yield::Remainder && exact_dtype(operation, call.dtype) == call.dtype;
  return is_one_operator_of_integers(operation, call.dtype,
                                     scalar ? std::optional(scalar->toLong()) : std::nullopt);
}

}  // namespace

KernelCount kernel_count(const Call& call, const at::Tensor* out) {
  check_chip_has(call);
  const Operation operation =
      call.traits().is_true_division() ? Operation::Trunc : operation_of(call.traits());
  if (!is_one_operator(call, operation)) return KernelCount::Several;
  // Only the 910B's Remainder broadcasts with a kernel of its own.
  const bool copies_broadcasts =
      operation == Operation::Remainder && chip() == Chip::Ascend910B && call.dtype != at::kByte;
  for (const at::Tensor* tensor : {call.self.tensor(), call.other.tensor(), out}) {
    if (!tensor || tensor->is_cpu()) continue;
    const bool is_broadcast =
        tensor != out && tensor->sym_sizes() != c10::SymIntArrayRef(call.shape);
    if (!tensor->is_contiguous() || (is_broadcast && copies_broadcasts))
      return KernelCount::OneAndCopies;
  }
  return KernelCount::One;
}

}  // namespace divv3::npu
