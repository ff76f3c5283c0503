// Hands one operand's tiles to a kernel: where they lie if it can read them there, and otherwise
// through a buffer that stays in the cache.
#pragma once

#include <ATen/core/Tensor.h>

#include "cpu/capability.h"
#include "cpu/loops/tiling.h"

namespace divv3::cpu {

using kernels::Block;

// An operand's memory, and what turns that into the values that a kernel takes, or the reverse.
struct Memory {
  static Memory to_read(const at::Tensor& tensor, at::ScalarType wanted);
  static Memory to_write(const at::Tensor& tensor, at::ScalarType computed);

  bool needs_buffer() const { return convert || narrow || !data; }

  char* data;             // null for an output that is only checked
  int size;               // of an element in memory
  int value_size = size;  // of an element in the kernel
  kernels::Converter convert = nullptr;
  kernels::Narrower narrow = nullptr;
};

enum class Access {
  InPlace,
  Buffered,
  OneRow,     // buffered, and the kernel repeats it
  OneColumn,  // the same
};

// Each thread needs its own, for the buffer.
class TileAccess {
 public:
  TileAccess(const Tiling& tiling, int operand, const Memory& memory, Access access);
  TileAccess(const TileAccess&) = delete;

  Block in_memory(const Tile& tile) const {
    return {memory_.data + tile.offsets[operand_], column_stride_, row_stride_};
  }

  // Where to write a tile before write_back().
  Block target(const Tile& tile) const {
    if (!buffer_) return in_memory(tile);
    const int64_t size = memory_.value_size;
    if (access_ == Access::OneColumn) return {buffer_, 0, size};
    return {buffer_, size, access_ == Access::OneRow ? 0 : tile.columns * size};
  }

  Block read(const Tile& tile) {
    if (buffer_) fill_buffer(tile);
    return target(tile);
  }

  // False if an integer wrapped as it was narrowed.
  [[nodiscard]] bool write_back(const Tile& tile) const { return !buffer_ || empty_buffer(tile); }

  // In its place, where the memory holds doubles: adds the buffer's floats to them.
  void accumulate(const Tile& tile) const;

 private:
  template <class Visit>
  void for_each_run(char* buffer, int64_t size, const Tile& tile, Visit visit) const;
  bool is_one_run(const Tile& tile) const;
  void fill_buffer(Tile tile);
  bool empty_buffer(const Tile& tile) const;
  void copy(char* buffer, const Tile& tile, bool to_buffer) const;

  Memory memory_;
  int operand_;
  Access access_;
  int64_t column_stride_, row_stride_;
  char* buffer_ = nullptr;
  std::vector<int64_t> runs_;  // empty for a regular operand
  int64_t even_runs_ = 1;      // so many runs at a time lie evenly apart
  // A broadcast operand shows tile after tile the same elements.
  int64_t buffered_offset_ = -1, buffered_columns_ = 0, buffered_rows_ = 0;
};

}  // namespace divv3::cpu
