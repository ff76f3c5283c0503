// CANN's rules: one dtype, rank 8 at most, and a destination that fits exactly.
#include "rules/operands.h"
#include "rules/overlap.h"
#include "rules/rules.h"
#include "rules/scalars.h"
#include "rules/working_dtype.h"

namespace divv3 {
namespace cann_rules {
namespace {

constexpr int64_t kMaxRank = 8;

void check_tensor(const char* name, const char* argument, const at::Tensor& tensor) {
  check_strided(name, argument, tensor);
  TORCH_CHECK(tensor.dim() <= kMaxRank, name, ": ", argument, " has rank ", tensor.dim(),
              ", but at most ", kMaxRank, " is supported");
}

void check_dtype(const Invocation& given, const Traits& traits, at::ScalarType dtype) {
  const char* name = given.op.name;
  TORCH_CHECK(is_supported(dtype), name, ": self has dtype ", dtype_name(dtype),
              ", which is not supported");
  if (!c10::isComplexType(dtype)) return;
  TORCH_CHECK(traits.divides(), name, ": self has dtype ", dtype_name(dtype),
              ", which has no order");
  TORCH_CHECK(traits.is_true_division(), name, ": mode must be 0 (real) for dtype ",
              dtype_name(dtype), ", but is ", given.mode);
}

void check_scalar(Call& call) {
  const char* name = call.op.name;
  const Operand& scalar = call.other;
  if (!c10::isIntegralType(call.dtype, false)) {
    TORCH_CHECK(c10::isComplexType(call.dtype) || !c10::isComplexType(scalar.dtype()), name,
                ": other must be real for dtype ", dtype_name(call.dtype), ", but is ",
                scalar_text(scalar));
    if (call.traits().divides()) choose_working_dtype(call);
    return;
  }
  TORCH_CHECK(c10::isIntegralType(scalar.dtype(), true), name,
              ": other must be an integer for dtype ", dtype_name(call.dtype), ", but is ",
              scalar_text(scalar));
  if (call.traits().divides()) {
    check_scalar_fits(name, "other", scalar, call.dtype);
  } else if (scalar.value() && !scalar_fits(*scalar.value(), call.dtype)) {
    call.known_answer = scalar.value()->toDouble() < 0;
  }
}

[[gnu::flatten]] Call check(const Invocation& given) {
  const char* name = given.op.name;
  const DivisionKind kind = given.kind();
  TORCH_CHECK(given.self.tensor(), name, ": self must be a tensor, but is a scalar");
  check_tensor(name, "self", *given.self.tensor());
  const at::ScalarType dtype = given.self.dtype();
  check_dtype(given, traits_of(kind), dtype);
  if (const at::Tensor* other = given.other.tensor()) {
    check_tensor(name, "other", *other);
    TORCH_CHECK(other->scalar_type() == dtype, name, ": self has dtype ", dtype_name(dtype),
                ", but other has ", dtype_name(other->scalar_type()), "; convert one of them");
  }
  Call call{
      given.op, kind, given.self, given.other, dtype, broadcast_shape(given), common_device(given)};
  if (given.other.is_scalar()) check_scalar(call);
  return call;
}

bool check_destination(const Call& call, const at::Tensor& destination, Form form) {
  const char* name = call.op.name;
  const char* argument = form == Form::Out ? "out" : "self";
  TORCH_CHECK(destination.scalar_type() == call.result_dtype(), name, ": out must have dtype ",
              dtype_name(call.result_dtype()), ", but has ", dtype_name(destination.scalar_type()));
  check_strided(name, argument, destination);
  check_device(call, argument, destination);
  if (has_result_shape(call, destination)) {
    check_no_overlap(call, argument, destination);
    return true;
  }
  TORCH_CHECK(form == Form::Out && is_empty(destination), name, ": ", argument, " has shape ",
              destination.sym_sizes(), ", but the result has shape ",
              c10::SymIntArrayRef(call.shape));
  // Once it has grown, it could cover or move an input's elements.
  const auto is_shared = [&](const at::Tensor& input) {
    return shares_storage(destination, input);
  };
  TORCH_CHECK(!any_tensor(call, is_shared), name, ": out of shape ", destination.sym_sizes(),
              " cannot be resized, because it shares memory with an input");
  return true;
}

}  // namespace
}  // namespace cann_rules

const Rules kCannRules{cann_rules::check, cann_rules::check_destination, cann_rules::kMaxRank,
                       /*follows_pytorch=*/false};

}  // namespace divv3
