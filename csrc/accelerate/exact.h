// Which of PyTorch's calls exact() takes: those whose result may differ from ours.
#pragma once

#include "ops/backend.h"

namespace divv3::accelerate {

// What exact() needs to know of a kind of device.
struct ExactDevice {
  // Why the device's own kernel may differ from ours, or null. The call is not checked yet.
  const char* (*fault)(const Invocation&);
  // Our result, laid out as that kernel's would be. The call has passed its rules.
  Results (*compute)(const Invocation&, const Call&);
};

// The NPU library calls this as it loads.
C10_EXPORT void correct_npu_calls(const ExactDevice& npu);

// Null if the call is right as it is, or on a device that is left alone.
const char* fault_of(c10::DispatchKey device, const Invocation& given);

// False if the call is handed on. With a destination, there are no results.
bool try_exact(c10::DispatchKey device, const Invocation& given, Results& results);

}  // namespace divv3::accelerate
