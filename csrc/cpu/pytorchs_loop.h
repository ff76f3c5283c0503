// The layouts on which PyTorch's own loop divides floats as quickly as ours, or more so.
#pragma once

#include "rules/call.h"

namespace divv3::cpu {

// Whether that loop suits the call, and has our bits. `out` is null for a new result.
bool suits_pytorchs_loop(const Call& call, const at::Tensor* out);

at::Tensor divide_in_pytorchs_loop(const Call& call, const at::Tensor* out);

}  // namespace divv3::cpu
