#pragma once

#include <ATen/Parallel.h>

namespace divv3::cpu {

// The fewest elements worth sharing between threads. The kernels run near the speed of the cache,
// so it is bytes that count, and waking a thread costs what some 100 KiB do.
inline int64_t grain_size(int64_t element_size) { return (256 << 10) / element_size; }

// The divider takes as long over a narrow element as over a float.
inline int64_t divider_grain_size(int64_t element_size) {
  return grain_size(std::max<int64_t>(element_size, sizeof(float)));
}

}  // namespace divv3::cpu
