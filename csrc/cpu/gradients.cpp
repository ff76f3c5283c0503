// Both gradients of a real float division in one pass, summed over broadcast dimensions on the way.
#include <ATen/TensorIterator.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/zeros.h>
#include <torch/library.h>

#include "cpu/loops/huge_pages.h"
#include "cpu/loops/number.h"
#include "cpu/loops/threads.h"
#include "cpu/loops/tile_access.h"

namespace divv3::cpu {
namespace {

constexpr int64_t kMostPieces = 64;

// The gradient of one operand: written in full, or summed in double where the operand was
// broadcast.
class Gradient {
 public:
  Gradient(const at::Tensor& operand, const at::Tensor& grad, bool wanted)
      : operand_(operand), wanted_(wanted) {
    const bool broadcast = operand.numel() != grad.numel();
    // There is no wider type to sum float64 in, so that is left to PyTorch's cascade sum.
    summed_ = wanted && broadcast && operand.scalar_type() != at::kDouble;
    if (!wanted) {
      values_ = operand;  // holds its place in the iterator
    } else if (summed_) {
      values_ = at::zeros(operand.sizes(), operand.options().dtype(at::kDouble));
    } else {
      values_ = at::empty_like(broadcast ? grad : operand);
      advise_huge_pages(values_);
    }
  }

  const at::Tensor& values() const { return values_; }
  bool wanted() const { return wanted_; }
  bool summed() const { return summed_; }

  // Pieces of the outermost dimension share their sums if that dimension is summed over.
  bool is_shared(int64_t outer_stride) const { return summed_ && outer_stride == 0; }

  void give_each_piece_its_sums(int64_t pieces) {
    piece_sums_ = at::zeros({pieces, values_.numel()}, values_.options());
  }

  Memory memory_for(int64_t piece) const {
    if (!wanted_) return Memory::to_read(values_, values_.scalar_type());
    Memory memory = Memory::to_write(piece_sums_.defined() ? piece_sums_ : values_);
    if (piece_sums_.defined()) memory.data += piece * values_.nbytes();
    if (summed_) memory.value_size = sizeof(float);
    return memory;
  }

  at::Tensor result(bool is_divisors) const {
    if (!summed_) return wanted_ ? values_ : at::Tensor();
    const at::Tensor sums =
        piece_sums_.defined() ? piece_sums_.sum(0).view(values_.sizes()) : values_;
    return (is_divisors ? sums.div_(operand_) : sums).to(operand_.scalar_type());
  }

 private:
  const at::Tensor& operand_;
  bool wanted_, summed_;
  at::Tensor values_, piece_sums_;
};

// Takes one gradient's terms from the kernel, a tile at a time.
class Sink {
 public:
  Sink(const Gradient& gradient, const Tiling& tiling, int operand, int64_t piece)
      : gradient_(gradient),
        access_(tiling, operand, gradient.memory_for(piece),
                !gradient.summed() && tiling.is_contiguous(operand, gradient.values().itemsize())
                    ? Access::InPlace
                    : Access::Buffered) {}

  kernels::GradientRow::Target target(const Tile& tile, int64_t row) const {
    return {gradient_.wanted() ? row_of(access_.target(tile), row) : nullptr, gradient_.summed()};
  }
  char* sum_of(const Tile& tile, int64_t row) const { return row_of(access_.place_of(tile), row); }

  void finish(const Tile& tile) {
    if (gradient_.summed()) {
      access_.accumulate(tile);
    } else if (gradient_.wanted()) {
      access_.write_back(tile);
    }
  }

 private:
  const Gradient& gradient_;
  TileAccess access_;
};

enum GradientOperand { kDividend, kDivisor, kGrad, kForDividend, kForDivisor };

// The count depends on the shapes alone, so the sums are the same with any number of threads.
int64_t count_pieces(const at::Tensor& grad, int64_t slabs, int64_t shared_sums) {
  const int64_t by_work = grad.numel() / grain_size(2 * grad.element_size());
  const int64_t by_memory = grad.numel() / (32 * std::max<int64_t>(shared_sums, 1));
  return std::max<int64_t>(std::min({kMostPieces, slabs, by_work, by_memory}), 1);
}

std::tuple<at::Tensor, at::Tensor> quotient_gradients(const at::Tensor& grad,
                                                      const at::Tensor& dividend,
                                                      const at::Tensor& divisor,
                                                      bool for_dividend) {
  const kernels::Element element = element_of(grad.scalar_type());
  const int size = grad.element_size();
  TORCH_INTERNAL_ASSERT(grad.is_floating_point() && grad.numel() > 1 &&
                        dividend.dtype() == grad.dtype() && divisor.dtype() == grad.dtype());
  Gradient first(dividend, grad, for_dividend), second(divisor, grad, true);
  // The gradients go in as inputs, because an output cannot be broadcast.
  const at::TensorIterator iterator = at::TensorIteratorConfig()
                                          .check_all_same_dtype(false)
                                          .add_const_input(dividend)
                                          .add_const_input(divisor)
                                          .add_const_input(grad)
                                          .add_const_input(first.values())
                                          .add_const_input(second.values())
                                          .build();
  const Tiling tiling(LoopNest(iterator), std::max<int>(size, sizeof(float)));
  const bool first_shared = first.is_shared(tiling.outermost_stride(kForDividend));
  const bool second_shared = second.is_shared(tiling.outermost_stride(kForDivisor));
  const int64_t slab = tiling.tiles_per_slab(), slabs = tiling.tile_count() / slab;
  const int64_t pieces =
      count_pieces(grad, slabs, first_shared * dividend.numel() + second_shared * divisor.numel());
  if (pieces > 1 && first_shared) first.give_each_piece_its_sums(pieces);
  if (pieces > 1 && second_shared) second.give_each_piece_its_sums(pieces);

  const bool divisor_repeats = tiling.is_repeated(kDivisor) && !divisor.is_neg();
  const bool kernel_sums = element == kernels::Element::Float && divisor_repeats &&
                           second.summed() && tiling.is_repeated(kForDivisor);
  const auto reader = [&](GradientOperand operand, const at::Tensor& tensor, bool repeats = false) {
    const Memory memory = Memory::to_read(tensor, tensor.scalar_type());
    const bool in_place = memory.holds_values() && tiling.is_contiguous(operand, size);
    return TileAccess(tiling, operand, memory,
                      repeats || in_place ? Access::InPlace : Access::Buffered);
  };
  share_out(pieces, 1, [&](int64_t begin, int64_t end) {
    TileAccess grads = reader(kGrad, grad), dividends = reader(kDividend, dividend);
    TileAccess divisors = reader(kDivisor, divisor, divisor_repeats);
    for (int64_t piece = begin; piece < end; ++piece) {
      Sink first_sink(first, tiling, kForDividend, piece),
          second_sink(second, tiling, kForDivisor, piece);
      const auto run_tile = [&](const Tile& tile) {
        const Block g = grads.read(tile), x = dividends.read(tile), y = divisors.read(tile);
        const int64_t rows = tiling.merges_rows() ? 1 : tile.rows;
        const int64_t columns = tiling.merges_rows() ? tile.columns * tile.rows : tile.columns;
        for (int64_t row = 0; row < rows; ++row) {
          active_kernels().gradients(
              element, {row_of(g, row), row_of(x, row), row_of(y, row),
                        first_sink.target(tile, row), second_sink.target(tile, row), columns,
                        divisor_repeats, kernel_sums ? second_sink.sum_of(tile, row) : nullptr});
        }
        first_sink.finish(tile);
        if (!kernel_sums) second_sink.finish(tile);
      };
      tiling.for_each_tile(slabs * piece / pieces * slab, slabs * (piece + 1) / pieces * slab,
                           run_tile);
    }
  });
  return {first.result(false), second.result(true)};
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(torch_divv3, library) {
  library.def(
      "quotient_gradients(Tensor grad, Tensor dividend, Tensor divisor, bool for_dividend) -> "
      "(Tensor, Tensor)");
  library.impl("quotient_gradients", c10::DispatchKey::CPU, TORCH_FN(quotient_gradients));
}

}  // namespace divv3::cpu
