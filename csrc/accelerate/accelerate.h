// Runs PyTorch's own division and remainder on our kernels.
#pragma once

#include "accelerate/observation.h"

namespace divv3::accelerate {

// accelerate() gives PyTorch's results, sooner. exact() gives ours, and comes first.
enum class Switch { Accelerate, Exact };

// The first time that either goes on, it registers with the dispatcher, which no other thread may
// be using.
void set_enabled(Switch which, bool enabled);
bool is_enabled(Switch which);

// Since the process began.
int64_t calls_taken(Switch which);

// Shows `observer` each of PyTorch's divisions, on any device. Once in a process, at its start.
void start_observing(const Observer& observer);
void stop_observing();

}  // namespace divv3::accelerate
