#include "ops/backend.h"

#include "ops/one_launch.h"
#include "rules/working_dtype.h"

namespace divv3 {
namespace {

Results compute(const Backend& backend, const Call& call) {
  if (auto results = compute_in_one_launch(backend, call, nullptr)) return std::move(*results);
  return backend.compute(call);
}

}  // namespace

Results serve(const Backend& backend, const Invocation& invocation) {
  const Rules& rules = invocation.op.rules;
  Call call = rules.check(invocation);
  choose_by_host_values(call, invocation.kind());
  const at::Tensor* const destination = invocation.destination;
  const bool writes_directly =
      destination && rules.check_destination(call, *destination, invocation.form);
  check_host_divisor(call);
  if (!destination) return compute(backend, call);
  if (!writes_directly) {
    backend.store(call, compute(backend, call)[0], *destination);
  } else if (!compute_in_one_launch(backend, call, destination)) {
    backend.compute_into(call, *destination);
  }
  return {};
}

}  // namespace divv3
