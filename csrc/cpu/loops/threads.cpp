#include "cpu/loops/threads.h"

#include <ATen/TensorIterator.h>
#include <ATen/ops/from_blob.h>

namespace divv3::cpu {

// at::parallel_for is inline, so it calls the OpenMP runtime of our compiler, and Clang's is not
// the one that PyTorch's wheels load. TensorIterator starts its threads inside libtorch. It is
// given `count` bytes that are never read, and their addresses tell each thread its range.
void parallel_for(int64_t count, int64_t grain,
                  c10::function_ref<void(int64_t, int64_t)> function) {
  char origin = 0;
  const at::Tensor bytes = at::from_blob(&origin, {count}, at::kByte);
  at::TensorIteratorConfig().add_const_input(bytes).build().for_each(
      [&](char** data, const int64_t*, int64_t size, int64_t) {
        const int64_t begin =
            reinterpret_cast<intptr_t>(data[0]) - reinterpret_cast<intptr_t>(&origin);
        function(begin, begin + size);
      },
      grain);
}

bool has_default_float_environment(int64_t elements) {
  if (FloatEnvironment::current() != FloatEnvironment::kDefault) return false;
  if (elements <= kPyTorchGrain || at::get_num_threads() == 1) return true;
  std::atomic<bool> is_default{true};
  parallel_for(at::get_num_threads(), 1, [&](int64_t, int64_t) {
    if (FloatEnvironment::current() != FloatEnvironment::kDefault) is_default = false;
  });
  return is_default;
}

}  // namespace divv3::cpu
