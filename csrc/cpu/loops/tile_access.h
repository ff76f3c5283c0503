// Hands one operand's tiles to a kernel: where they lie if it can read them there, and otherwise
// through a buffer that stays in the cache.
#pragma once

#include <ATen/core/Tensor.h>

#include "cpu/capability.h"
#include "cpu/loops/tiling.h"

namespace divv3::cpu {

using kernels::Block;

// An operand's memory, and what turns that into the values that a kernel takes.
struct Memory {
  Memory() = default;
  Memory(char* data, at::ScalarType dtype);
  static Memory to_read(const at::Tensor& tensor, at::ScalarType wanted);
  static Memory to_write(const at::Tensor& tensor);

  bool holds_values() const { return !convert && !is_neg && !is_conj; }

  char* data;
  kernels::Converter convert;  // or null
  int size;                    // of an element in memory
  int value_size;              // of an element in the kernel
  at::ScalarType dtype;
  bool is_neg, is_conj;  // of a lazy view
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

  // Where the tile lies, for a regular operand.
  Block place_of(const Tile& tile) const {
    return {memory_.data + tile.offsets[operand_], column_stride_, row_stride_};
  }

  // Where to write a tile before write_back().
  Block target(const Tile& tile) const {
    if (!buffer_) return place_of(tile);
    const int64_t size = memory_.value_size;
    if (access_ == Access::OneColumn) return {buffer_, 0, size};
    return {buffer_, size, access_ == Access::OneRow ? 0 : tile.columns * size};
  }

  Block read(const Tile& tile) {
    if (buffer_) fill_buffer(tile);
    return target(tile);
  }

  void write_back(const Tile& tile) {
    if (buffer_) empty_buffer(tile);
  }

  // Adds the buffer's floats to the operand's doubles, whose zero strides say what is summed.
  void accumulate(const Tile& tile);

 private:
  kernels::Runs runs_of(const Tile& tile) const;
  void fill_buffer(Tile tile);
  void empty_buffer(const Tile& tile);
  void resolve_lazy_view(char* elements, const Tile& tile) const;

  Memory memory_;
  int operand_;
  Access access_;
  int64_t column_stride_, row_stride_;
  char* buffer_ = nullptr;
  std::vector<int64_t> offsets_;  // empty for a regular operand
  kernels::Runs runs_{};
  // A broadcast operand shows tile after tile the same elements.
  int64_t buffered_offset_ = -1, buffered_columns_ = 0, buffered_rows_ = 0;
};

}  // namespace divv3::cpu
