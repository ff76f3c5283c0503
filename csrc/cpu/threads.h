#pragma once

#include <ATen/Parallel.h>

namespace divv3::cpu {

// The fewest elements worth sharing between threads. The kernels run near the speed of the cache,
// so it is bytes that count, and waking a thread costs what some 100 KiB do.
inline int64_t grain_size(int64_t element_size) { return (256 << 10) / element_size; }

}  // namespace divv3::cpu
