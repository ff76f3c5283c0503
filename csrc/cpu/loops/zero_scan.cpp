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
  LoopNest nest({&integers}, integers);
  if (nest.strides[0][0] == 0) {  // the expanded dimensions, whose elements need only one look
    nest.sizes.erase(nest.sizes.begin());
    nest.strides[0].erase(nest.strides[0].begin());
  }
  const Tiling tiling(std::move(nest), memory.size);
  share_out(tiling.tile_count(), grain / tiling.tile_elements(), [&](int64_t begin, int64_t end) {
    TileAccess access(tiling, 0, memory, Access::Buffered);
    for (int64_t index = begin; index < end; ++index) {
      const Tile tile = tiling.tile(index);
      scan(access.read(tile).data, tile.columns * tile.rows);
    }
  });
  return found;
}

}  // namespace divv3::cpu
