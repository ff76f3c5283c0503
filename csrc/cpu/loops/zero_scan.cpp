#include "cpu/loops/zero_scan.h"

#include <atomic>

#include "cpu/loops/threads.h"
#include "cpu/loops/tile_access.h"

namespace divv3::cpu {

bool has_zero(const at::Tensor& integers) {
  if (integers.numel() == 0) return false;
  const Memory memory = Memory::to_read(integers, integers.scalar_type());
  std::atomic<bool> found{false};
  const auto scan = [&](const char* data, int64_t count) {
    if (active_kernels().has_zero(data, count, memory.size))
      found.store(true, std::memory_order_relaxed);
  };
  const int64_t grain = 2 * grain_size(memory.size);
  if (integers.is_non_overlapping_and_dense()) {
    share_out(integers.numel(), grain, [&](int64_t begin, int64_t end) {
      scan(memory.data + begin * memory.size, end - begin);
    });
    return found;
  }
  LoopNest nest(at::TensorIteratorConfig().add_const_input(integers).build());
  for (size_t dim = 0; dim < nest.sizes.size(); ++dim) {
    if (nest.strides[0][dim] == 0) nest.sizes[dim] = 1;  // an expanded element is seen once
  }
  const Tiling tiling(std::move(nest), memory.size);
  share_out(tiling.tile_count(), grain / tiling.tile_elements(), [&](int64_t begin, int64_t end) {
    TileAccess access(tiling, 0, memory, Access::Buffered);
    tiling.for_each_tile(begin, end, [&](const Tile& tile) {
      scan(access.read(tile).data, tile.columns * tile.rows);
    });
  });
  return found;
}

}  // namespace divv3::cpu
