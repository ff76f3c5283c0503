// Takes over PyTorch's own rounding division on the CPU.
#pragma once

#include <cstdint>

namespace divv3::cpu {

// These nest. The first start registers with the dispatcher, which no other thread may be using.
void start_accelerating();
void stop_accelerating();

// Since the process began.
int64_t accelerated_calls();

}  // namespace divv3::cpu
