// Which of PyTorch's calls accelerate() takes: those to which we give PyTorch's bits, and sooner.
#pragma once

#include "rules/call.h"

namespace divv3::interceptor {

// A call for our kernels, or else a few words on why it is left to PyTorch.
struct Decision {
  Decision(Call call) : call(std::move(call)) {}
  Decision(const char* reason) : reason(reason) {}

  std::optional<Call> call;
  const char* reason = nullptr;
};

// `given` is a call of torch_divv3::accelerated. One that our rules refuse is left to PyTorch, to
// refuse in its own words.
Decision decide(c10::DispatchKey device, const Invocation& given);

// Undefined if the call is handed on.
at::Tensor try_accelerated(c10::DispatchKey device, const Invocation& given);

}  // namespace divv3::interceptor
