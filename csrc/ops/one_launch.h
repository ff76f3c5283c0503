// Offers an accelerator's integer divisions to the Triton kernels of torch_divv3/_triton/.
#pragma once

#include <optional>

#include "rules/call.h"

namespace divv3 {

// As a Backend's compute(), or as its compute_into() if there is an `out`. Gives nothing, and has
// written no element, if the kernels are switched off or none fits.
std::optional<Results> compute_in_one_launch(const Call& call, const at::Tensor* out);

}  // namespace divv3
