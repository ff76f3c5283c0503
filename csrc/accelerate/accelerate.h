// Runs PyTorch's own division and remainder on our CPU kernels.
#pragma once

#include "accelerate/observation.h"

namespace divv3::accelerate {

// The first time that it goes on, it registers with the dispatcher, which no other thread may be
// using.
void set_enabled(bool enabled);
bool is_enabled();

// Shows `observer` each of PyTorch's divisions, on any device. Once in a process, at its start.
void start_observing(const Observer& observer);
void stop_observing();

// Since the process began.
int64_t calls_taken();

}  // namespace divv3::accelerate
