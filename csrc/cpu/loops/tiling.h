// Cuts a loop of any rank into tiles that fit the cache. It is planned once for a call.
//
// A tile has rows and columns. The columns are the innermost dimension, or where that and its
// neighbours are small, several dimensions together. The rows are a piece of the next dimension.
#pragma once

#include <ATen/TensorIterator.h>
#include <ATen/core/Tensor.h>

#include <algorithm>

#include "cpu/kernels/kernels.h"

namespace divv3::cpu {

inline constexpr int kMostOperands = 5;
inline constexpr int64_t kBufferBytes = 32 << 10;

// A loop's dimensions, innermost first, and each operand's strides along them in bytes.
struct LoopNest {
  LoopNest() = default;
  explicit LoopNest(const at::TensorIteratorBase& iterator);
  // In the order of `out`, to which the operands broadcast. A null operand is a single value.
  // TensorIterator would do, but building one takes as long as dividing several thousand elements.
  LoopNest(c10::ArrayRef<const at::Tensor*> operands, const at::Tensor& out);

  c10::DimVector sizes;
  c10::SmallVector<c10::DimVector, kMostOperands> strides;
};

struct Tile {
  int64_t columns, rows;
  int64_t offsets[kMostOperands];  // of its first element in each operand, in bytes
};

class Tiling {
 public:
  // `size` is that of the widest element that will be buffered. `cheap_rows` says that the kernel
  // is quick on rows of the innermost dimension, however short they are.
  Tiling(LoopNest&& nest, int64_t size, bool cheap_rows = false);

  // Whether the kernel sees the rows of a tile as one, so that vectors reach across short rows.
  bool merges_rows() const { return merges_rows_; }
  bool has_several_rows() const { return tile_rows_ > 1; }
  // Whether going along the rows, one after another, suits every operand.
  bool is_plain() const { return !merges_rows_ && !transposed_; }

  // Whether one stride leads from each of the operand's columns to the next.
  bool is_regular(int operand) const;
  int64_t column_stride(int operand) const { return nest_.strides[operand][0]; }
  int64_t row_stride(int operand) const { return nest_.strides[operand][row_dim_]; }
  bool is_contiguous(int operand, int64_t size) const { return has_stride(operand, size); }
  bool is_repeated(int operand) const { return has_stride(operand, 0); }
  // For an operand that is not regular. The result points into `offsets`.
  kernels::Runs runs_of(int operand, int64_t size, std::vector<int64_t>& offsets) const;

  // For loops that buffer nothing: lets a tile have up to this many elements.
  void enlarge_tiles(int64_t elements);

  int64_t tile_elements() const { return tile_columns_ * tile_rows_; }
  int64_t tile_count() const;
  // Consecutive tiles that cover the same piece of the outermost dimension.
  int64_t tiles_per_slab() const;
  int64_t outermost_stride(int operand) const;

  template <class Function>
  void for_each_tile(int64_t begin, int64_t end, Function function) const {
    c10::DimVector position = position_of(begin);
    Tile tile = tile_at(position);
    for (int64_t index = begin; index < end; ++index) {
      function(tile);
      advance(position, tile);
    }
  }

 private:
  // One digit of a tile's position: the columns, the rows or an outer dimension.
  struct Axis {
    int64_t count;
    int64_t steps[kMostOperands];  // in bytes
  };

  bool has_stride(int operand, int64_t stride) const;
  void bring_a_transposed_dimension_inside();
  void lay_out_axes();
  c10::DimVector position_of(int64_t index) const;
  Tile tile_at(const c10::DimVector& position) const;

  void cut_to_the_edges(const c10::DimVector& position, Tile& tile) const {
    tile.columns = std::min(tile_columns_, columns_ - position[0] * tile_columns_);
    tile.rows = std::min(tile_rows_, nest_.sizes[row_dim_] - position[1] * tile_rows_);
  }

  void advance(c10::DimVector& position, Tile& tile) const {
    for (size_t digit = 0; digit < axes_.size(); ++digit) {
      const Axis& axis = axes_[digit];
      if (axis.count == 1) continue;
      const bool carries = ++position[digit] == axis.count;
      const int64_t moves = carries ? 1 - axis.count : 1;
      for (int i = 0; i < kMostOperands; ++i) tile.offsets[i] += moves * axis.steps[i];
      if (!carries) break;
      position[digit] = 0;
    }
    cut_to_the_edges(position, tile);
  }

  LoopNest nest_;
  size_t row_dim_ = 1;  // the dimensions before it make up the columns
  int64_t columns_;
  bool merges_rows_, transposed_;
  int64_t tile_columns_, tile_rows_;
  c10::SmallVector<Axis, 5> axes_;
};

}  // namespace divv3::cpu
