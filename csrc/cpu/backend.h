#pragma once

#include "ops/backend.h"

namespace divv3::cpu {

const Backend& backend();

// Both return false if they met an integer zero divisor, and leave it to the caller to say so.
// `out` is then untouched. It must not be lazily conjugated or negated.
[[nodiscard]] bool try_compute(const Call& call, Results& results);
[[nodiscard]] bool try_compute_into(const Call& call, const at::Tensor& out);

}  // namespace divv3::cpu
