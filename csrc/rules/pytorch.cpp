// PyTorch's rules: type promotion, any rank, and an `out` that is cast and resized. Unlike PyTorch,
// they take the operands as written.
#include <ATen/ops/result_type_native.h>
#include <c10/core/DefaultDtype.h>

#include "rules/operands.h"
#include "rules/overlap.h"
#include "rules/pytorch_bits.h"
#include "rules/rules.h"
#include "rules/scalars.h"
#include "rules/working_dtype.h"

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

[[gnu::flatten]] Call check(const Invocation& given) {
  Call call = promoted_call(given);
  choose_working_dtype(call);
  return call;
}

template <bool refuses_overlap>
bool check_destination(const Call& call, const at::Tensor& out, Form) {
  check_strided(call.op.name, "out", out);
  check_device(call, "out", out);
  TORCH_CHECK(c10::canCast(call.dtype, out.scalar_type()), "result type ", call.dtype,
              " can't be cast to the desired output type ", out.scalar_type());
  if (refuses_overlap) check_no_overlap(call, "out", out);
  const bool has_dtype = out.scalar_type() == call.dtype;
  if (has_result_shape(call, out)) return has_dtype && (refuses_overlap || !has_overlap(call, out));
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

Call promoted_call(const Invocation& given) {
  const char* name = given.op.name;
  const Mode& mode = given.op.mode(given.mode);
  if (given.self.tensor()) check_strided(name, "input", *given.self.tensor());
  if (given.other.tensor()) check_strided(name, "other", *given.other.tensor());
  const at::ScalarType dtype = promoted_dtype(mode.kind, given.self, given.other);
  TORCH_CHECK_NOT_IMPLEMENTED(is_supported(dtype) && (!c10::isComplexType(dtype) ||
                                                      traits_of(mode.kind).is_true_division()),
                              name, ": ", mode.name, given.op.modes.size() > 1 ? " division" : "",
                              " is not implemented for dtype ", dtype_name(dtype));
  return {given.op,
          mode.kind,
          given.self,
          given.other,
          dtype,
          broadcast_shape(given),
          common_device(given)};
}

const Rules kPyTorchRules{pytorch_rules::check,
                          pytorch_rules::check_destination<true>,
                          /*max_rank=*/INT64_MAX,
                          /*follows_pytorch=*/true,
                          /*takes_operands_as_written=*/true,
                          /*refuses_overflow=*/true};

// A switch must not break a program. So an integer result wraps, and where the destination overlaps
// an operand, the result is computed apart.
const Rules kExactRules{pytorch_rules::check,
                        pytorch_rules::check_destination<false>,
                        /*max_rank=*/INT64_MAX,
                        /*follows_pytorch=*/true,
                        /*takes_operands_as_written=*/true,
                        /*refuses_overflow=*/false};

const Rules kAccelerateRules{call_with_pytorchs_bits, pytorch_rules::check_destination<true>,
                             /*max_rank=*/INT64_MAX, /*follows_pytorch=*/true};

}  // namespace divv3
