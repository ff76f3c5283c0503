// The way from a back end to the decompositions in torch_divv3/_decompositions.
#pragma once

#include "rules/call.h"

namespace divv3 {

// The results of a call, from ATen's operators. Their strides are any.
C10_EXPORT std::vector<at::Tensor> decompose(const Call& call);

}  // namespace divv3
