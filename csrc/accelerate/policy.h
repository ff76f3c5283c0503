// Which of PyTorch's calls accelerate() takes: those to which we give PyTorch's bits, and sooner.
#pragma once

#include "accelerate/bits.h"

namespace divv3::accelerate {

// A call that our rules refuse is left to PyTorch, to refuse in its own words.
Decision decide(c10::DispatchKey device, const Invocation& given);

}  // namespace divv3::accelerate
