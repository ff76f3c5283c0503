// Catches PyTorch's own divisions and remainders in eager mode. It offers each to the two switches,
// exact.h and accelerate.h, and shows it to the recorder through observation.h.
#pragma once

#include "interceptor/observation.h"

namespace divv3::interceptor {

// What is left of a call's dispatch keys once it has passed our kernels.
constexpr c10::DispatchKeySet kDeviceKeys(c10::DispatchKeySet::FULL_AFTER,
                                          c10::DispatchKey::BackendSelect);

// accelerate() gives PyTorch's results, sooner. exact() gives ours, and comes first.
enum class Switch { Accelerate, Exact };

// The first time that either goes on, it registers with the dispatcher, which no other thread may
// be using.
void set_enabled(Switch which, bool enabled);
bool is_enabled(Switch which);

// The same call, of the operator that has this switch's rules.
Invocation for_switch(Switch which, const Invocation& given);

// The count runs from the start of the process.
void count_taken_call(Switch which);
int64_t calls_taken(Switch which);

// Shows `observer` each of PyTorch's divisions, on any device. Once in a process, at its start.
void start_observing(const Observer& observer);

}  // namespace divv3::interceptor
