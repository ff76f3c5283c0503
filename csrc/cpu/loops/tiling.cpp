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
  const bool is_transposed =
      rows * size >= kFewestTransposedBytes &&
      std::any_of(nest_.strides.begin(), nest_.strides.end(),
                  [](const auto& strides) { return strides[1] != 0 && strides[1] < strides[0]; });
  if (is_transposed && !merges_rows_) {
    tile_rows_ = std::min(rows, kTransposedBytes / size);
    tile_columns_ = std::min(columns_, kBufferBytes / size / tile_rows_);
  } else {
    tile_columns_ = std::min(columns_, kTileBytes / size);
    tile_rows_ = std::min(rows, kTileBytes / size / tile_columns_);
  }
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

void Tiling::enlarge_tiles(int64_t elements) {
  if (elements <= tile_elements()) return;
  tile_columns_ = std::min(columns_, elements);
  tile_rows_ = std::min(nest_.sizes[row_dim_], elements / tile_columns_);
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

std::vector<int64_t> Tiling::runs_of(int operand) const {
  std::vector<int64_t> offsets(columns_ / nest_.sizes[0]);
  for (size_t dim = 1, inner = 1; dim < row_dim_; inner *= nest_.sizes[dim++]) {
    for (size_t i = inner; i < inner * nest_.sizes[dim]; ++i)
      offsets[i] = offsets[i - inner] + nest_.strides[operand][dim];
  }
  return offsets;
}

int64_t Tiling::tile_count() const {
  return pieces_of(columns_, tile_columns_) * pieces_of(nest_.sizes[row_dim_], tile_rows_) *
         c10::multiply_integers(nest_.sizes.begin() + row_dim_ + 1, nest_.sizes.end());
}

int64_t Tiling::slab_count() const {
  const size_t outermost = nest_.sizes.size() - 1;
  if (nest_.sizes[outermost] == 1) return tile_count();
  return pieces_of(nest_.sizes[outermost], outermost == row_dim_ ? tile_rows_ : 1);
}

int64_t Tiling::outermost_stride(int operand) const {
  return nest_.sizes.back() == 1 ? column_stride(operand) : nest_.strides[operand].back();
}

Tile Tiling::tile(int64_t index) const {
  Tile tile{};
  // Takes one digit off the index, and gives the length of that piece of the dimension.
  const auto take_piece = [&](size_t dim, int64_t extent, int64_t piece) {
    if (index == 0 || piece == extent) return piece;
    const int64_t pieces = pieces_of(extent, piece), first = index % pieces * piece;
    index /= pieces;
    for (size_t i = 0; i < nest_.strides.size(); ++i)
      tile.offsets[i] += first * nest_.strides[i][dim];
    return std::min(piece, extent - first);
  };
  tile.columns = take_piece(0, columns_, tile_columns_);
  tile.rows = take_piece(row_dim_, nest_.sizes[row_dim_], tile_rows_);
  for (size_t dim = row_dim_ + 1; index != 0; ++dim) take_piece(dim, nest_.sizes[dim], 1);
  return tile;
}

}  // namespace divv3::cpu
