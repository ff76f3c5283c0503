#include "ops/backend.h"

#include "ops/one_launch.h"

namespace divv3 {
namespace {

bool has_value(const Operand& operand) {
  return operand.is_held() && !operand.tensor_argument()->is_meta();
}

Results serve_with_values(const Backend& backend, const Invocation& given) {
  const auto read = [](const Operand& operand) {
    return has_value(operand) ? operand.tensor_argument()->item() : at::Scalar();
  };
  const at::Scalar left = read(given.self), right = read(given.other);
  return serve(backend, given.functional(has_value(given.self) ? left : given.self,
                                         has_value(given.other) ? right : given.other));
}

Results compute(const Backend& backend, const Call& call) {
  if (auto results = compute_in_one_launch(call, nullptr)) return std::move(*results);
  return backend.compute(call);
}

}  // namespace

Results serve(const Backend& backend, const Invocation& invocation) {
  if (has_value(invocation.self) || has_value(invocation.other))
    return serve_with_values(backend, invocation);
  const Rules& rules = invocation.op.rules;
  const Call call = rules.check(invocation);
  const at::Tensor* const destination = invocation.destination;
  const bool writes_directly =
      destination && rules.check_destination(call, *destination, invocation.form);
  check_host_operands(call);
  if (!destination) return compute(backend, call);
  if (!writes_directly) {
    backend.store(call, compute(backend, call)[0], *destination);
  } else if (!compute_in_one_launch(call, destination)) {
    backend.compute_into(call, *destination);
  }
  return {};
}

}  // namespace divv3
