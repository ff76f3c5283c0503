// Both gradients of a real float division in one pass, summed over broadcast dimensions on the way.
#include <ATen/TensorIterator.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/zeros.h>
#include <torch/library.h>

#include "cpu/huge_pages.h"
#include "cpu/number.h"
#include "cpu/threads.h"
#include "cpu/tiles.h"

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

  Block for_piece(Block block, int64_t piece) const {
    if (!piece_sums_.defined()) return block;
    const int64_t offset = block.data - static_cast<const char*>(values_.const_data_ptr());
    block.data =
        static_cast<char*>(piece_sums_.mutable_data_ptr()) + piece * values_.nbytes() + offset;
    return block;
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
  Sink(const Gradient& gradient, const Block& block, const Tiling& tiling, int size)
      : gradient_(gradient),
        block_(block),
        staged_(block, gradient.summed() ? sizeof(float) : size,
                !gradient.summed() && tiling.is_contiguous(block, size)) {}

  kernels::GradientRow::Target target(const Tile& tile, int64_t row) {
    return {gradient_.wanted() ? row_of(staged_.target(tile), row) : nullptr, gradient_.summed()};
  }

  void finish(const Tile& tile) {
    if (gradient_.summed()) {
      const auto* terms = reinterpret_cast<const float*>(staged_.target(tile).data);
      active_kernels().accumulate(at_tile(block_, tile), terms, tile.columns, tile.rows);
    } else if (gradient_.wanted()) {
      staged_.write_back(tile);
    }
  }

 private:
  const Gradient& gradient_;
  Block block_;
  Staged staged_;
};

enum Operand { kDividend, kDivisor, kGrad, kForDividend, kForDivisor, kOperands };

// The count depends on the shapes alone, so the sums are the same with any number of threads.
int64_t count_pieces(const at::TensorIterator& iterator, int64_t shared_sums) {
  const int64_t by_work = iterator.numel() / grain_size(2 * iterator.element_size(kGrad));
  const int64_t by_memory = iterator.numel() / (32 * std::max<int64_t>(shared_sums, 1));
  return std::max<int64_t>(std::min({kMostPieces, iterator.shape().back(), by_work, by_memory}), 1);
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
  const bool first_shared = first.is_shared(iterator.strides(kForDividend).back());
  const bool second_shared = second.is_shared(iterator.strides(kForDivisor).back());
  const int64_t pieces =
      count_pieces(iterator, first_shared * dividend.numel() + second_shared * divisor.numel());
  if (pieces > 1 && first_shared) first.give_each_piece_its_sums(pieces);
  if (pieces > 1 && second_shared) second.give_each_piece_its_sums(pieces);

  const auto run_block = [&](int64_t piece, char** data, const int64_t* strides, int64_t columns,
                             int64_t rows) {
    const auto block = [&](Operand operand) { return block_of(data, strides, operand, kOperands); };
    const Tiling tiling(columns, rows, std::max<int>(size, sizeof(float)),
                        {block(kDivisor), block(kGrad)});
    const auto staged = [&](Operand operand) {
      return Staged(block(operand), size, tiling.is_contiguous(block(operand), size));
    };
    const bool divisor_repeats = tiling.is_repeated(block(kDivisor));
    Staged grads = staged(kGrad), dividends = staged(kDividend);
    Staged divisors = divisor_repeats ? Staged(block(kDivisor), size, true) : staged(kDivisor);
    Sink first_sink(first, first.for_piece(block(kForDividend), piece), tiling, size);
    const Block for_divisor = second.for_piece(block(kForDivisor), piece);
    Sink second_sink(second, for_divisor, tiling, size);
    const bool kernel_sums = element == kernels::Element::Float && divisor_repeats &&
                             second.summed() && tiling.is_repeated(for_divisor);
    tiling.for_each_tile([&](const Tile& tile) {
      const Block g = grads.read(tile), x = dividends.read(tile), y = divisors.read(tile);
      const Tile runs = tiling.runs_of(tile);
      for (int64_t row = 0; row < runs.rows; ++row) {
        active_kernels().gradients(
            element, {row_of(g, row), row_of(x, row), row_of(y, row), first_sink.target(tile, row),
                      second_sink.target(tile, row), runs.columns, divisor_repeats,
                      kernel_sums ? row_of(at_tile(for_divisor, tile), row) : nullptr});
      }
      first_sink.finish(tile);
      if (!kernel_sums) second_sink.finish(tile);
    });
  };
  const int64_t outer = iterator.shape().back(), inner = iterator.numel() / outer;
  at::parallel_for(0, pieces, 1, [&](int64_t begin, int64_t end) {
    for (int64_t piece = begin; piece < end; ++piece) {
      iterator.serial_for_each(
          [&](char** data, const int64_t* strides, int64_t columns, int64_t rows) {
            run_block(piece, data, strides, columns, rows);
          },
          {outer * piece / pieces * inner, outer * (piece + 1) / pieces * inner});
    }
  });
  return {first.result(false), second.result(true)};
}

}  // namespace

TORCH_LIBRARY_IMPL(torch_divv3, CPU, library) {
  library.impl("quotient_gradients", quotient_gradients);
}

}  // namespace divv3::cpu
