// PyTorch cannot functionalize a custom operator whose output aliases an input.
#include "ops/layer.h"
#include "rules/rules.h"

namespace divv3::transforms {
namespace {

Results compute_and_copy(c10::DispatchKeySet, const Invocation& given) {
  const Call call = given.op.rules.check(given);
  given.op.rules.check_destination(call, *given.destination, given.form);
  store_result(call, given.functional().call()[0], *given.destination);
  return {};
}

const Layer functionalize_layer({c10::DispatchKey::Functionalize}, compute_and_copy, writes);

}  // namespace
}  // namespace divv3::transforms
