// The one statement of how we get the bits of eager PyTorch on the CPU. Compiled code asks it too.
#pragma once

#include "rules/call.h"

namespace divv3::accelerate {

// A call for our kernels, or else a few words on why it is left to PyTorch.
struct Decision {
  Decision(Call call) : call(std::move(call)) {}
  Decision(const char* reason) : reason(reason) {}

  std::optional<Call> call;
  const char* reason = nullptr;
};

// `given` is the drop-in's form of one of PyTorch's calls. This looks at no element, and throws
// what the rules throw.
Decision with_pytorchs_bits(const Invocation& given);

}  // namespace divv3::accelerate
