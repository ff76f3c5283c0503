// Shows one of PyTorch's calls to the profiler, with its time and that of our kernel.
#pragma once

#include <c10/util/FunctionRef.h>

#include <functional>

#include "accelerate/policy.h"

namespace divv3::accelerate {

struct Observation {
  at::Tensor self, other, result;  // if `fault` is set, the operands are as before the call
  const char* reason;              // why accelerate() would hand the call on, or null
  const char* fault;               // why an NPU's result may be wrong, or null
  double pytorchs_seconds, our_seconds;
  double spent_seconds;  // on measuring, which the program would not have taken
};

using Observer = std::function<void(const Mode&, const Observation&)>;

struct Switches {
  bool accelerates, is_exact;
};

// Gives the result of `run`. Our kernel writes to a tensor of its own, so no result changes.
at::Tensor observe(const Observer& observer, Intercepted given, Switches switches,
                   c10::function_ref<at::Tensor()> run);

}  // namespace divv3::accelerate
