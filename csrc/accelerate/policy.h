// Which of PyTorch's calls accelerate() takes: those to which we give PyTorch's bits, and sooner.
#pragma once

#include "accelerate/bits.h"

namespace divv3::accelerate {

// `/` is in every model and is mostly handed on, so this looks first, and costs next to nothing.
bool true_division_is_quicker_here(const at::Tensor& self, const at::Tensor& other);

// A call that the rules refuse is left to PyTorch, to refuse in its own words.
Decision decide(const Invocation& invocation);

}  // namespace divv3::accelerate
