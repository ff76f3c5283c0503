#include "accelerate/bits.h"

#include <ATen/Version.h>

#include "rules/operands.h"
#include "rules/rules.h"
#include "rules/scalars.h"

namespace divv3::accelerate {
namespace {

// PyTorch's kernels ask this of the divisor once it is converted, which writes an expanded one out.
bool is_one_value(const Operand& divisor, at::ScalarType dtype) {
  const at::Tensor* tensor = divisor.tensor();
  if (!tensor || tensor->numel() == 1) return true;
  for (int64_t dim = 0; dim < tensor->dim(); ++dim) {
    if (tensor->size(dim) != 1 && tensor->stride(dim) != 0) return false;
  }
  return tensor->scalar_type() == dtype;
}

// Its SVE kernels round 16-bit floats at other steps than all its others.
bool pytorch_uses_sve() {
  static const bool answer = at::get_cpu_capability().rfind("SVE", 0) == 0;
  return answer;
}

void round_as_pytorch_does_to_16_bits(Call& call) {
  if (call.traits().yield == Yield::Remainder) {
    call.other_dtype = call.dtype;
  } else if (!call.traits().is_true_division() && !is_one_value(call.other, call.dtype)) {
    const bool truncates = call.traits().rounding == Rounding::Trunc;
    call.kind = truncates ? DivisionKind::StepwiseTrunc : DivisionKind::StepwiseFloor;
  }
}

}  // namespace

Decision with_pytorchs_bits(const Invocation& given) {
  const at::ScalarType dtype = promoted_dtype(given.kind(), given.self, given.other);
  if (c10::isComplexType(dtype)) return "complex numbers";
  if (!is_supported(dtype)) return "an unsupported dtype";
  if (c10::isReducedFloatingType(dtype) && pytorch_uses_sve()) return "16-bit floats with SVE";
  // PyTorch promotes a Python integer of 2^63 or more as a uint64, and mostly refuses that.
  if (dtype != at::kUInt64 &&
      (given.self.dtype() == at::kUInt64 || given.other.dtype() == at::kUInt64))
    return "uint64 with another dtype";
  for (const Operand* operand : {&given.self, &given.other}) {
    if (operand->value() && c10::isIntegralType(dtype, false) &&
        !scalar_fits(*operand->value(), dtype))
      return "a scalar that would wrap";
  }
  Call call = given.op.rules.check(given);
  if (call.kind == DivisionKind::ExactFloor && c10::isFloatingType(dtype))
    call.kind = DivisionKind::PyTorchFloor;
  if (c10::isReducedFloatingType(dtype)) round_as_pytorch_does_to_16_bits(call);
  return call;
}

}  // namespace divv3::accelerate
