// Shows one of PyTorch's calls to the profiler, with its time and that of our kernel.
#pragma once

#include <c10/util/FunctionRef.h>

#include <functional>
#include <variant>

#include "interceptor/accelerate.h"

namespace divv3::interceptor {

struct Observation {
  std::variant<at::Tensor, at::Scalar> self, other;  // if `fault` is set, as before the call
  at::Tensor result = {};
  const char* reason = nullptr;  // why our kernel was not timed
  bool is_taken = false;         // by a switch, so that the call itself ran on our kernel
  const char* fault = nullptr;   // why an NPU's result may be wrong
  double pytorchs_seconds = 0, our_seconds = 0;
  double spent_seconds = 0;  // on measuring, which the program would not have taken
};

using Observer = std::function<void(const Mode&, const Observation&)>;

// Gives the result of `run`. Our kernel writes to a tensor of its own, so no result changes.
at::Tensor observe(const Observer& observer, c10::DispatchKey device, const Invocation& given,
                   c10::function_ref<at::Tensor()> run);

}  // namespace divv3::interceptor
