// Autocast hands out 16-bit and 32-bit floats as it sees fit, so there they may be mixed even under
// rules that do not promote.
#include "ops/layer.h"
#include "rules/rules.h"

namespace divv3::transforms {
namespace {

Results promote_floats(c10::DispatchKeySet, const Invocation& given) {
  const c10::impl::ExcludeDispatchKeyGuard guard(c10::autocast_dispatch_keyset);
  const at::Tensor &self = *given.self.tensor(), &other = *given.other.tensor();
  if (!self.is_floating_point() || !other.is_floating_point()) return given.call();
  const at::ScalarType dtype = c10::promoteTypes(self.scalar_type(), other.scalar_type());
  return given.functional(self.to(dtype), other.to(dtype)).call();
}

const Layer autocast_layer({c10::DispatchKey::AutocastCPU, c10::DispatchKey::AutocastCUDA,
                            c10::DispatchKey::AutocastMPS, c10::DispatchKey::AutocastXPU,
                            c10::DispatchKey::AutocastPrivateUse1},
                           promote_floats, [](const Overload& overload) {
                             return !overload.takes_scalar && !writes(overload) &&
                                    !overload.op->rules.follows_pytorch;
                           });

}  // namespace
}  // namespace divv3::transforms
