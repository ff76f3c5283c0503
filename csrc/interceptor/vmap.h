// Under vmap, PyTorch converts both operands if one is 0-dim in each sample, before they reach a
// device. So exact() takes such a call at the key above, and gives it to our own batching rule.
#pragma once

#include <torch/library.h>

namespace divv3::interceptor {

// The kernels stay registered while the library lives.
torch::Library* intercept_under_vmap();

}  // namespace divv3::interceptor
