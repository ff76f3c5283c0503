// PyTorch's rules: type promotion, any rank, and an `out` that is cast and resized. Unlike PyTorch,
// they refuse an integer that would wrap.
#include <ATen/ops/result_type_native.h>
#include <c10/core/DefaultDtype.h>

#include "rules/operands.h"
#include "rules/overlap.h"
#include "rules/rules.h"
#include "rules/scalars.h"
#include "rules/sizes.h"

namespace divv3 {
namespace pytorch_rules {
namespace {

at::ScalarType result_type(const Operand& self, const Operand& other) {
  const at::Tensor *left = self.tensor(), *right = other.tensor();
  if (left && right) {
    return self.dtype() == other.dtype() ? self.dtype() : at::native::result_type(*left, *right);
  }
  if (left) return at::native::result_type(*left, one_of_kind(other.dtype()));
  if (right) return at::native::result_type(*right, one_of_kind(self.dtype()));
  return at::native::result_type(one_of_kind(self.dtype()), one_of_kind(other.dtype()));
}

// PyTorch divides 16-bit floats by a single value as it was given, without narrowing it.
bool keeps_float32(const Operand& divisor, at::ScalarType dtype) {
  return c10::isReducedFloatingType(dtype) &&
         (divisor.is_scalar() ||
          (divisor.dtype() != dtype && known_equal(divisor.tensor()->sym_numel(), 1)));
}

[[gnu::flatten]] Call check(const Invocation& given) {
  const char* name = given.op.name;
  const Mode& mode = given.op.mode(given.mode);
  if (given.self.tensor()) check_strided(name, "input", *given.self.tensor());
  if (given.other.tensor()) check_strided(name, "other", *given.other.tensor());
  const at::ScalarType dtype = promoted_dtype(mode.kind, given.self, given.other);
  TORCH_CHECK_NOT_IMPLEMENTED(is_supported(dtype) && (!c10::isComplexType(dtype) ||
                                                      traits_of(mode.kind).is_true_division()),
                              name, ": ", mode.name, given.op.modes.size() > 1 ? " division" : "",
                              " is not implemented for dtype ", dtype_name(dtype));
  if (c10::isIntegralType(dtype, false)) {
    check_scalar_fits(name, "input", given.self, dtype);
    check_scalar_fits(name, "other", given.other, dtype);
  }
  const at::ScalarType other_dtype = keeps_float32(given.other, dtype) ? at::kFloat : dtype;
  return {given.op,
          mode.kind,
          given.self,
          given.other,
          dtype,
          other_dtype,
          broadcast_shape(given),
          common_device(given)};
}

bool check_destination(const Call& call, const at::Tensor& out, Form) {
  check_strided(call.op.name, "out", out);
  check_device(call, "out", out);
  TORCH_CHECK(c10::canCast(call.dtype, out.scalar_type()), "result type ", call.dtype,
              " can't be cast to the desired output type ", out.scalar_type());
  check_no_overlap(call, "out", out);
  const bool has_dtype = out.scalar_type() == call.dtype;
  if (has_result_shape(call, out)) return has_dtype;
  TORCH_CHECK(!any_tensor(call, [&](const at::Tensor& input) { return out.is_same(input); }),
              call.op.name, ": out is an input of shape ", out.sym_sizes(),
              ", which doesn't match the broadcast shape ", c10::SymIntArrayRef(call.shape));
  // Once resized, it could cover or move an input's elements.
  const auto is_shared = [&](const at::Tensor& input) { return shares_storage(out, input); };
  return has_dtype && is_empty(out) && !any_tensor(call, is_shared);
}

}  // namespace
}  // namespace pytorch_rules

at::ScalarType promoted_dtype(DivisionKind kind, const Operand& self, const Operand& other) {
  const at::ScalarType dtype = pytorch_rules::result_type(self, other);
  const bool to_float = traits_of(kind).is_true_division() && c10::isIntegralType(dtype, true);
  return to_float ? c10::get_default_dtype_as_scalartype() : dtype;
}

const Rules kPyTorchRules{pytorch_rules::check, pytorch_rules::check_destination,
                          /*max_rank=*/INT64_MAX, /*follows_pytorch=*/true};

}  // namespace divv3
