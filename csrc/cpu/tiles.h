// Cuts the two innermost dimensions into tiles, and hands any layout to the kernels as contiguous
// rows: in place where it can, and otherwise through a buffer that stays in the cache.
#pragma once

#include <algorithm>
#include <initializer_list>

#include "cpu/capability.h"

namespace divv3::cpu {

using kernels::Block;

inline constexpr int64_t kBufferBytes = 32 << 10;

struct Tile {
  int64_t column, row, columns, rows;
};

inline Block at_tile(const Block& block, const Tile& tile) {
  return {block.data + tile.column * block.column_stride + tile.row * block.row_stride,
          block.column_stride, block.row_stride};
}

// Operand `index` of `operands` in the arguments of a TensorIterator loop.
inline Block block_of(char** data, const int64_t* strides, int index, int operands) {
  return {data[index], strides[index], strides[operands + index]};
}

class Tiling {
 public:
  // `size` is that of the widest element that will be buffered.
  Tiling(int64_t columns, int64_t rows, int64_t size, std::initializer_list<Block> operands,
         bool short_rows_are_cheap = false)
      : columns_(columns),
        rows_(rows),
        merged_(rows > 1 && columns * size < kShortRowBytes && !short_rows_are_cheap),
        transposed_(std::any_of(operands.begin(), operands.end(), [rows](const Block& block) {
          return rows > 1 && block.row_stride != 0 && block.row_stride < block.column_stride;
        })) {
    if (transposed_ && !merged_) {
      tile_rows_ = std::min(rows, kTransposedBytes / size);
      tile_columns_ = std::min(columns, kBufferBytes / size / tile_rows_);
    } else {
      tile_columns_ = std::min(columns, kTileBytes / size);
      tile_rows_ = kTileBytes / size / tile_columns_;
    }
  }

  // Whether going along the rows, one after another, suits every operand.
  bool is_plain() const { return !merged_ && !transposed_; }

  bool is_contiguous(const Block& block, int64_t size) const {
    return block.column_stride == size && (!merged_ || block.row_stride == columns_ * size);
  }
  bool is_repeated(const Block& block) const {
    return block.column_stride == 0 && (!merged_ || block.row_stride == 0);
  }

  template <class Function>
  void for_each_tile(Function function) const {
    for (int64_t row = 0; row < rows_; row += tile_rows_) {
      for (int64_t column = 0; column < columns_; column += tile_columns_) {
        function(Tile{column, row, std::min(tile_columns_, columns_ - column),
                      std::min(tile_rows_, rows_ - row)});
      }
    }
  }

  // The tile as a kernel sees it.
  Tile runs_of(const Tile& tile) const {
    return merged_ ? Tile{0, 0, tile.columns * tile.rows, 1} : tile;
  }

 private:
  static constexpr int64_t kShortRowBytes = 256;
  static constexpr int64_t kTileBytes = 4 << 10;
  static constexpr int64_t kTransposedBytes = 256;  // read at a time from each strided line

  int64_t columns_, rows_;
  bool merged_;  // short rows are run together as one, so that vectors reach across them
  bool transposed_;
  int64_t tile_columns_, tile_rows_;
};

// What turns a lazy view's memory into its values, and back.
struct Flips {
  bool negate = false;
  bool conjugate = false;
  bool any() const { return negate || conjugate; }
};

// One operand's tiles, where they lie or in a buffer.
class Staged {
 public:
  Staged(const Block& block, int size, bool in_place, Flips flips = {},
         kernels::Element element = {})
      : block_(block), size_(size), in_place_(in_place), flips_(flips), element_(element) {}

  // Where to write a tile before write_back().
  Block target(const Tile& tile) {
    return in_place_ ? at_tile(block_, tile) : Block{buffer_, size_, tile.columns * size_};
  }

  Block read(const Tile& tile) {
    const Block source = at_tile(block_, tile);
    // A broadcast operand shows tile after tile the same elements.
    const bool held =
        source.data == held_data_ && tile.columns == held_.columns && tile.rows <= held_.rows;
    if (!in_place_ && !held) {
      active_kernels().gather(buffer_, source, tile.columns, tile.rows, size_);
      flip(tile);
      held_data_ = source.data;
      held_ = tile;
    }
    return target(tile);
  }

  void write_back(const Tile& tile) {
    if (in_place_) return;
    flip(tile);
    active_kernels().scatter(at_tile(block_, tile), buffer_, tile.columns, tile.rows, size_);
  }

 private:
  void flip(const Tile& tile) {
    if (!flips_.any()) return;
    active_kernels().flip_signs(buffer_, tile.columns * tile.rows, element_, flips_.negate,
                                flips_.conjugate);
  }

  Block block_;
  int size_;
  bool in_place_;
  Flips flips_;
  kernels::Element element_;
  const char* held_data_ = nullptr;
  Tile held_{};
  alignas(64) char buffer_[kBufferBytes + kernels::kGatherSlack];
};

}  // namespace divv3::cpu
