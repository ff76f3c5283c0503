#include "cpu/loops/tiling.h"

namespace divv3::cpu {
namespace {

constexpr int64_t kShortRowBytes = 256;
constexpr int64_t kSmallBlockBytes = 1 << 10;  // less does not repay a call of the kernel
constexpr int64_t kTileBytes = 8 << 10;
constexpr int64_t kFewestTransposedBytes = 32;
constexpr int64_t kTransposedBytes = 256;  // read at a time from each strided line

int64_t pieces_of(int64_t total, int64_t piece) { return (total + piece - 1) / piece; }

}  // namespace

LoopNest::LoopNest(const at::TensorIteratorBase& iterator) : sizes(iterator.shape()) {
  for (int i = 0; i < iterator.ntensors(); ++i) strides.emplace_back(iterator.strides(i));
}

LoopNest::LoopNest(c10::ArrayRef<const at::Tensor*> operands, const at::Tensor& out)
    : strides(operands.size()) {
  const c10::IntArrayRef shape = out.sizes(), layout = out.strides();
  c10::DimVector order;
  for (int64_t dim = shape.size(); dim-- > 0;) {
    if (shape[dim] > 1) order.push_back(dim);
  }
  std::sort(order.begin(), order.end(),
            [&](int64_t left, int64_t right) { return layout[left] < layout[right]; });
  for (const int64_t dim : order) {
    int64_t steps[kMostOperands];
    bool continues = !sizes.empty();  // the dimension before it, in every operand
    for (size_t i = 0; i < operands.size(); ++i) {
      const at::Tensor* tensor = operands[i];
      const int64_t own = tensor ? dim + tensor->dim() - static_cast<int64_t>(shape.size()) : -1;
      steps[i] = own < 0 || tensor->sizes()[own] == 1
                     ? 0
                     : tensor->strides()[own] * tensor->element_size();
      continues = continues && steps[i] == strides[i].back() * sizes.back();
    }
    if (continues) {
      sizes.back() *= shape[dim];
    } else {
      sizes.push_back(shape[dim]);
      for (size_t i = 0; i < operands.size(); ++i) strides[i].push_back(steps[i]);
    }
  }
}

Tiling::Tiling(LoopNest&& nest, int64_t size, bool cheap_rows) : nest_(std::move(nest)) {
  const size_t rank = std::max<size_t>(nest_.sizes.size(), 2);
  nest_.sizes.resize(rank, 1);
  for (c10::DimVector& strides : nest_.strides) strides.resize(rank, 0);

  columns_ = nest_.sizes[0];
  const bool has_short_rows = columns_ * size < kShortRowBytes && nest_.sizes[1] > 1;
  if (!has_short_rows) bring_a_transposed_dimension_inside();
  while (has_short_rows && row_dim_ + 1 < rank &&
         columns_ * nest_.sizes[row_dim_] * size < kSmallBlockBytes) {
    columns_ *= nest_.sizes[row_dim_++];
  }
  const int64_t rows = nest_.sizes[row_dim_];
  merges_rows_ = row_dim_ > 1 || (has_short_rows && !cheap_rows);
  // With fewer rows, a pass for each is quicker than transposing.
  transposed_ = rows * size >= kFewestTransposedBytes &&
                std::any_of(nest_.strides.begin(), nest_.strides.end(), [](const auto& strides) {
                  return strides[1] != 0 && strides[1] < strides[0];
                });
  if (transposed_ && !merges_rows_) {
    tile_rows_ = std::min(rows, kTransposedBytes / size);
    tile_columns_ = std::min(columns_, kBufferBytes / size / tile_rows_);
  } else {
    tile_columns_ = std::min(columns_, kTileBytes / size);
    tile_rows_ = std::min(rows, kTileBytes / size / tile_columns_);
  }
  lay_out_axes();
}

// An operand's cache lines are only used up if its densest dimension is one of the tile's two.
void Tiling::bring_a_transposed_dimension_inside() {
  for (const c10::DimVector& own : nest_.strides) {
    size_t densest = 0;
    for (size_t dim = 1; dim < own.size(); ++dim) {
      if (own[dim] != 0 && own[dim] < own[densest]) densest = dim;
    }
    if (densest == 0 || own[1] == 0) continue;  // a row that repeats is read only once
    const auto move_inside = [densest](c10::DimVector& values) {
      std::rotate(values.begin() + 1, values.begin() + densest, values.begin() + densest + 1);
    };
    move_inside(nest_.sizes);
    for (c10::DimVector& strides : nest_.strides) move_inside(strides);
    return;
  }
}

void Tiling::lay_out_axes() {
  axes_.clear();
  const auto add = [&](size_t dim, int64_t extent, int64_t piece) {
    Axis axis{pieces_of(extent, piece), {}};
    for (size_t i = 0; i < nest_.strides.size(); ++i) axis.steps[i] = piece * nest_.strides[i][dim];
    axes_.push_back(axis);
  };
  add(0, columns_, tile_columns_);
  add(row_dim_, nest_.sizes[row_dim_], tile_rows_);
  for (size_t dim = row_dim_ + 1; dim < nest_.sizes.size(); ++dim) add(dim, nest_.sizes[dim], 1);
}

void Tiling::enlarge_tiles(int64_t elements) {
  if (elements <= tile_elements()) return;
  tile_columns_ = std::min(columns_, elements);
  tile_rows_ = std::min(nest_.sizes[row_dim_], elements / tile_columns_);
  lay_out_axes();
}

bool Tiling::is_regular(int operand) const {
  const c10::DimVector& strides = nest_.strides[operand];
  for (size_t dim = 1; dim < row_dim_; ++dim) {
    if (strides[dim] != strides[dim - 1] * nest_.sizes[dim - 1]) return false;
  }
  return true;
}

bool Tiling::has_stride(int operand, int64_t step) const {
  return column_stride(operand) == step && is_regular(operand) &&
         (!merges_rows_ || row_stride(operand) == columns_ * step);
}

kernels::Runs Tiling::runs_of(int operand, int64_t size, std::vector<int64_t>& offsets) const {
  const c10::DimVector& strides = nest_.strides[operand];
  const bool repeats = strides[0] == 0;
  int64_t length = 1;
  size_t dim = 0;
  while (dim < row_dim_ && strides[dim] == (repeats ? 0 : length * size))
    length *= nest_.sizes[dim++];
  offsets.reserve(columns_ / length);
  offsets.assign(1, 0);
  for (; dim < row_dim_; ++dim) {
    const size_t inner = offsets.size();
    for (size_t i = inner; i < inner * nest_.sizes[dim]; ++i)
      offsets.push_back(offsets[i - inner] + strides[dim]);
  }
  return {nullptr, offsets.data(), columns_ / length, length, repeats, row_stride(operand)};
}

int64_t Tiling::tile_count() const {
  int64_t count = 1;
  for (const Axis& axis : axes_) count *= axis.count;
  return count;
}

// A loop of rank 1 has been given a second dimension of size 1, which does not count.
int64_t Tiling::tiles_per_slab() const {
  return nest_.sizes.back() == 1 ? 1 : tile_count() / axes_.back().count;
}

int64_t Tiling::outermost_stride(int operand) const {
  return nest_.sizes.back() == 1 ? column_stride(operand) : nest_.strides[operand].back();
}

c10::DimVector Tiling::position_of(int64_t index) const {
  c10::DimVector position(axes_.size());
  for (size_t digit = 0; index != 0; index /= axes_[digit++].count)
    position[digit] = index % axes_[digit].count;
  return position;
}

Tile Tiling::tile_at(const c10::DimVector& position) const {
  Tile tile{};
  for (size_t digit = 0; digit < axes_.size(); ++digit) {
    for (int i = 0; i < kMostOperands; ++i)
      tile.offsets[i] += position[digit] * axes_[digit].steps[i];
  }
  cut_to_the_edges(position, tile);
  return tile;
}

}  // namespace divv3::cpu
