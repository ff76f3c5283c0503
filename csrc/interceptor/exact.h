// Which of PyTorch's calls exact() takes: all whose result is not known to be right.
#pragma once

#include <c10/util/FunctionRef.h>

#include "ops/backend.h"

namespace divv3::interceptor {

// What exact() needs to know of a kind of device.
struct ExactDevice {
  // Why the device's own kernel may be wrong, or null. The call is not checked yet.
  const char* (*fault)(const Invocation&);
  // Whether a call that is right is ours all the same, because its own kernel is a slow one.
  bool (*is_slow)(const Invocation&);
  // Our result, laid out as that kernel's would be. The call has passed its rules.
  Results (*compute)(const Invocation&, const Call&);
};

// The NPU library calls this as it loads.
C10_EXPORT void correct_npu_calls(const ExactDevice& npu);

// Null if the call is right as it is, or on a device that is left alone. It looks at no element but
// that of a 0-dim CPU tensor, so it serves the compiler's fake tensors too.
const char* fault_of(c10::DispatchKey device, const Invocation& given);

// A call that does not is left to PyTorch, to refuse in its own words.
bool passes_the_rules(const Invocation& given);

// Undefined if the call is handed on. `run_pytorchs` makes the call as it was given.
at::Tensor try_exact(c10::DispatchKey device, const Invocation& given,
                     c10::function_ref<at::Tensor()> run_pytorchs);

}  // namespace divv3::interceptor
