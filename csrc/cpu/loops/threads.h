#pragma once

#include <ATen/Parallel.h>
#include <c10/util/FunctionRef.h>

#include <atomic>

#include "cpu/loops/float_environment.h"

namespace divv3::cpu {

// PyTorch shares more elements than this between threads.
inline constexpr int64_t kPyTorchGrain = 32768;

// The fewest elements worth sharing between threads. The kernels run near the speed of the cache,
// so it is bytes that count, and waking a thread costs what some 100 KiB do.
inline int64_t grain_size(int64_t element_size) { return (256 << 10) / element_size; }

// The divider takes as long over a narrow element as over a float.
inline int64_t divider_grain_size(int64_t element_size) {
  return grain_size(std::max<int64_t>(element_size, sizeof(float)));
}

// Calls `function(begin, end)` for parts of the range from 0 to `count`, on PyTorch's threads.
void parallel_for(int64_t count, int64_t grain, c10::function_ref<void(int64_t, int64_t)> function);

// The same, with this thread's floating-point environment on every thread.
template <class Function>
void share_out(int64_t count, int64_t grain, const Function& function) {
  if (count <= grain || at::get_num_threads() == 1) return function(0, count);
  const uint32_t environment = FloatEnvironment::current();
  parallel_for(count, grain, [&](int64_t begin, int64_t end) {
    const FloatEnvironmentGuard guard(environment);
    function(begin, end);
  });
}

// On every thread that PyTorch would use for so many elements. Its floats follow theirs.
bool has_default_float_environment(int64_t elements);

}  // namespace divv3::cpu
