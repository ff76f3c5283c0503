// Offers an accelerator's divisions to the Triton kernels of torch_divv3/_triton/.
#pragma once

#include <optional>

#include "ops/backend.h"

namespace divv3 {

// Whether torch_divv3/_triton/switch.py has registered its kernels for this kind of device.
C10_EXPORT bool offers_one_launch(c10::DispatchKey device);

// Gives nothing if the call is left to `backend`. With an `out`, which has the result's dtype, it
// writes there and gives no results.
std::optional<Results> compute_in_one_launch(const Backend& backend, const Call& call,
                                             const at::Tensor* out);

}  // namespace divv3
