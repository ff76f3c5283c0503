// Cuts a loop of any rank into tiles that fit the cache. It is planned once for a call.
//
// A tile has rows and columns. The columns are the innermost dimension, or where that and its
// neighbours are small, several dimensions together. The rows are a piece of the next dimension.
#pragma once

#include <ATen/core/Tensor.h>

#include <algorithm>

#include "cpu/kernels/kernels.h"

namespace divv3::cpu {

inline constexpr int kMostOperands = 3 + kMostOutputs;  // the backward pass has three inputs
inline constexpr int64_t kBufferBytes = 32 << 10;

// A loop's dimensions, innermost first, and each operand's strides along them in bytes.
struct LoopNest {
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

  // Whether one stride leads from each of the operand's columns to the next.
  bool is_regular(int operand) const;
  int64_t column_stride(int operand) const { return nest_.strides[operand][0]; }
  int64_t row_stride(int operand) const { return nest_.strides[operand][row_dim_]; }
  bool is_contiguous(int operand, int64_t size) const { return has_stride(operand, size); }
  bool is_repeated(int operand) const { return has_stride(operand, 0); }
  // A row is one or more runs along the innermost dimension. These are their offsets, in bytes.
  std::vector<int64_t> runs_of(int operand) const;
  // They come in groups of so many, within which they lie evenly apart.
  int64_t even_runs() const { return nest_.sizes[1]; }

  // For loops that buffer nothing: lets a tile have up to this many elements.
  void enlarge_tiles(int64_t elements);

  int64_t tile_elements() const { return tile_columns_ * tile_rows_; }
  int64_t tile_count() const;
  Tile tile(int64_t index) const;
  // A slab is the consecutive tiles that share a piece of the outermost dimension.
  int64_t slab_count() const;
  int64_t outermost_stride(int operand) const;

 private:
  bool has_stride(int operand, int64_t stride) const;
  void bring_a_transposed_dimension_inside();

  LoopNest nest_;
  size_t row_dim_ = 1;  // the dimensions before it make up the columns
  int64_t columns_;
  bool merges_rows_;
  int64_t tile_columns_, tile_rows_;
};

}  // namespace divv3::cpu
