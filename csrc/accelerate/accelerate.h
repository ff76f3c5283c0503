// Runs PyTorch's own division and remainder on our CPU kernels.
#pragma once

#include <cstdint>

namespace divv3::accelerate {

// The first time that it goes on, it registers with the dispatcher, which no other thread may be
// using.
void set_enabled(bool enabled);
bool is_enabled();

// Since the process began.
int64_t calls_taken();

}  // namespace divv3::accelerate
