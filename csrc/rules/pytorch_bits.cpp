#include "rules/pytorch_bits.h"

#include <ATen/Version.h>

#include "rules/operands.h"
#include "rules/rules.h"
#include "rules/scalars.h"
#include "rules/sizes.h"
#include "rules/working_dtype.h"

namespace divv3 {
namespace {

bool is_single(const Operand& divisor) {
  return !divisor.tensor() || known_equal(divisor.tensor()->sym_numel(), 1);
}

// PyTorch's kernels ask this of the divisor once it is converted, which writes an expanded one out.
bool is_one_value(const Operand& divisor, at::ScalarType dtype) {
  if (is_single(divisor)) return true;
  const at::Tensor& tensor = *divisor.tensor();
  for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
    if (!known_equal(tensor.sym_size(dim), 1) && !known_equal(tensor.sym_stride(dim), 0))
      return false;
  }
  return tensor.scalar_type() == dtype;
}

// Its SVE kernels round 16-bit floats at other steps than all its others.
bool pytorch_uses_sve() {
  static const bool answer = at::get_cpu_capability().rfind("SVE", 0) == 0;
  return answer;
}

// PyTorch divides 16-bit floats by a single value as it was given, without narrowing it.
bool keeps_divisor_in_float32(const Invocation& given, at::ScalarType dtype) {
  return c10::isReducedFloatingType(dtype) && traits_of(given.kind()).yield == Yield::Quotient &&
         given.other.dtype() != dtype && is_single(given.other);
}

}  // namespace

const char* obstacle_to_pytorchs_bits(const Invocation& given) {
  const at::ScalarType dtype = promoted_dtype(given.kind(), given.self, given.other);
  if (c10::isComplexType(dtype)) return "complex numbers";
  if (!is_supported(dtype)) return "an unsupported dtype";
  if (c10::isReducedFloatingType(dtype) && pytorch_uses_sve()) return "16-bit floats with SVE";
  if (keeps_divisor_in_float32(given, dtype) && given.self.dtype() != dtype)
    return "a 16-bit default dtype";
  // PyTorch promotes a Python integer of 2^63 or more as a uint64, and mostly refuses that.
  if (dtype != at::kUInt64 &&
      (given.self.dtype() == at::kUInt64 || given.other.dtype() == at::kUInt64))
    return "uint64 with another dtype";
  if (!c10::isIntegralType(dtype, false)) return nullptr;
  for (const Operand* operand : {&given.self, &given.other}) {
    // PyTorch cannot divide the "barebones" dtypes, so there is no wrapping of its own to follow.
    const bool must_fit = operand->value() || c10::isBarebonesUnsignedType(dtype);
    if (must_fit && !is_held_by(dtype, *operand)) return "a scalar that would wrap";
  }
  return nullptr;
}

Call call_with_pytorchs_bits(const Invocation& given) {
  const char* obstacle = obstacle_to_pytorchs_bits(given);
  TORCH_CHECK(!obstacle, given.op.name, " cannot give PyTorch's bits for ", obstacle);
  Call call = promoted_call(given);
  if (call.kind == DivisionKind::ExactFloor && c10::isFloatingType(call.dtype))
    call.kind = DivisionKind::PyTorchFloor;
  if (keeps_divisor_in_float32(given, call.dtype)) call.working_dtype = at::kFloat;
  const Traits& traits = call.traits();
  if (c10::isReducedFloatingType(call.dtype) && traits.yield == Yield::Quotient &&
      !traits.is_true_division() && !is_one_value(call.other, call.dtype)) {
    const bool truncates = traits.rounding == Rounding::Trunc;
    call.kind = truncates ? DivisionKind::StepwiseTrunc : DivisionKind::StepwiseFloor;
  }
  return call;
}

}  // namespace divv3
