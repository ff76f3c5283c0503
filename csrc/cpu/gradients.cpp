// Both gradients of a real float division in one pass, summed over broadcast dimensions on the way.
// autograd/derivatives.cpp calls it where nothing needs to see the steps.
#include <ATen/ExpandUtils.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/zeros.h>
#include <torch/library.h>

#include "cpu/loops/huge_pages.h"
#include "cpu/loops/scalar_element.h"
#include "cpu/loops/threads.h"
#include "cpu/loops/tile_access.h"

namespace divv3::cpu {
namespace {

// The gradient of one operand: written in full, or summed in float64 if the operand was broadcast.
class Gradient {
 public:
  Gradient(const at::Tensor& operand, const at::Tensor& grad, bool is_wanted) : operand_(operand) {
    if (!is_wanted) return;
    const bool is_broadcast = operand.numel() != grad.numel();
    // No wider type is there to sum float64 in, so that is left to autograd's cascade sum.
    is_summed_ = is_broadcast && operand.scalar_type() != at::kDouble;
    if (is_summed_) {
      values_ = at::empty_like(operand, operand.options().dtype(at::kDouble));
      std::memset(values_.mutable_data_ptr(), 0, values_.nbytes());
    } else {
      values_ = at::empty_like(is_broadcast ? grad : operand);
      advise_huge_pages(values_);
    }
  }

  const at::Tensor* values() const { return values_.defined() ? &values_ : nullptr; }
  bool is_summed() const { return is_summed_; }
  bool is_written() const { return values_.defined() && !is_summed_; }

  void give_each_piece_its_sums(int64_t pieces) {
    sums_of_pieces_ = at::zeros({pieces, values_.numel()}, values_.options());
  }

  Memory memory_for(int64_t piece) const {
    if (!values_.defined()) return {nullptr, 0};
    const at::Tensor& target = sums_of_pieces_.defined() ? sums_of_pieces_ : values_;
    Memory memory = Memory::to_write(target, target.scalar_type());
    if (sums_of_pieces_.defined()) memory.data += piece * values_.nbytes();
    if (is_summed_) memory.value_size = sizeof(float);
    return memory;
  }

  at::Tensor result(bool is_of_the_divisor) const {
    if (!is_summed_) return values_;
    if (sums_of_pieces_.defined()) {
      double* const sums = values_.mutable_data_ptr<double>();
      const double* part = sums_of_pieces_.const_data_ptr<double>();
      for (int64_t piece = 0; piece < sums_of_pieces_.size(0); ++piece) {
        for (int64_t i = 0, count = values_.numel(); i < count; ++i) sums[i] += *part++;
      }
    }
    return (is_of_the_divisor ? values_.div_(operand_) : values_).to(operand_.scalar_type());
  }

 private:
  const at::Tensor& operand_;
  bool is_summed_ = false;
  at::Tensor values_, sums_of_pieces_;
};

// Takes one gradient's values or terms from the kernel, a tile at a time.
class GradientSink {
 public:
  GradientSink(const Gradient& gradient, const Tiling& tiling, int operand, int64_t piece)
      : gradient_(gradient),
        access_(
            tiling, operand, gradient.memory_for(piece),
            gradient.is_written() && tiling.is_contiguous(operand, gradient.values()->itemsize())
                ? Access::InPlace
                : Access::Buffered) {}

  kernels::GradientRow::Target target(const Tile& tile, int64_t row) const {
    return {gradient_.values() ? row_of(access_.target(tile), row) : nullptr,
            gradient_.is_summed()};
  }

  char* sum_of(const Tile& tile, int64_t row) const { return row_of(access_.in_memory(tile), row); }

  void finish(const Tile& tile) const {
    if (gradient_.is_summed()) access_.accumulate(tile);
    if (gradient_.is_written()) std::ignore = access_.write_back(tile);
  }

 private:
  const Gradient& gradient_;
  TileAccess access_;
};

enum GradientOperand { kDividend, kDivisor, kGrad, kForDividend, kForDivisor };

// Each piece goes to one thread, and has its own copy of the sums that it shares with others. The
// count depends on the shapes alone, so the sums are the same with any number of threads.
int64_t count_pieces(int64_t elements, int64_t slabs, int64_t shared_sums) {
  constexpr int64_t kMostPieces = 64;
  const int64_t by_work = (elements + kPyTorchGrain - 1) / kPyTorchGrain;
  const int64_t by_memory = elements / (64 * std::max<int64_t>(shared_sums, 1));
  return std::max<int64_t>(std::min({kMostPieces, slabs, by_work, by_memory}), 1);
}

// The loop follows the layout of what it writes, or else of what it reads.
at::Tensor leading_layout(const Gradient& first, const Gradient& second, const at::Tensor& grad) {
  for (const Gradient* gradient : {&first, &second}) {
    if (gradient->is_written() && gradient->values()->dim() == grad.dim())
      return *gradient->values();
  }
  return grad.is_non_overlapping_and_dense() ? grad : at::empty_like(grad, at::kMeta);
}

std::tuple<at::Tensor, at::Tensor> quotient_gradients(const at::Tensor& grad,
                                                      const at::Tensor& dividend,
                                                      const at::Tensor& divisor,
                                                      bool for_dividend) {
  const int size = grad.element_size();
  TORCH_CHECK(grad.is_floating_point() && size > 1 && grad.numel() > 1 &&
                  dividend.dtype() == grad.dtype() && divisor.dtype() == grad.dtype() &&
                  at::is_expandable_to(dividend.sizes(), grad.sizes()) &&
                  at::is_expandable_to(divisor.sizes(), grad.sizes()),
              "torch_divv3::quotient_gradients takes floats of one dtype that broadcast to grad");
  Gradient first(dividend, grad, for_dividend), second(divisor, grad, true);
  const at::Tensor* const operands[] = {&dividend, &divisor, &grad, first.values(),
                                        second.values()};
  const Tiling tiling(LoopNest(operands, leading_layout(first, second, grad)),
                      std::max<int>(size, sizeof(float)));

  const bool shares_first = first.is_summed() && tiling.outermost_stride(kForDividend) == 0;
  const bool shares_second = second.is_summed() && tiling.outermost_stride(kForDivisor) == 0;
  const int64_t slabs = tiling.slab_count(), tiles_in_slab = tiling.tile_count() / slabs;
  const int64_t pieces = count_pieces(
      grad.numel(), slabs, shares_first * dividend.numel() + shares_second * divisor.numel());
  if (pieces > 1 && shares_first) first.give_each_piece_its_sums(pieces);
  if (pieces > 1 && shares_second) second.give_each_piece_its_sums(pieces);

  const bool divisor_repeats = tiling.is_repeated(kDivisor);
  const auto reader = [&](GradientOperand operand) {
    const bool is_in_place =
        tiling.is_contiguous(operand, size) || (operand == kDivisor && divisor_repeats);
    const bool repeats_a_row = !tiling.merges_rows() && tiling.row_stride(operand) == 0;
    return TileAccess(tiling, operand, Memory::to_read(*operands[operand], grad.scalar_type()),
                      is_in_place     ? Access::InPlace
                      : repeats_a_row ? Access::OneRow
                                      : Access::Buffered);
  };
  const kernels::Element element = element_of(grad.scalar_type());
  const bool kernel_sums = divisor_repeats && !first.is_summed() && second.is_summed() &&
                           tiling.is_repeated(kForDivisor);
  share_out(pieces, 1, [&](int64_t begin, int64_t end) {
    TileAccess grads = reader(kGrad), dividends = reader(kDividend), divisors = reader(kDivisor);
    for (int64_t piece = begin; piece < end; ++piece) {
      const GradientSink to_first(first, tiling, kForDividend, piece);
      const GradientSink to_second(second, tiling, kForDivisor, piece);
      const int64_t last = slabs * (piece + 1) / pieces * tiles_in_slab;
      for (int64_t index = slabs * piece / pieces * tiles_in_slab; index < last; ++index) {
        const Tile tile = tiling.tile(index);
        const Block g = grads.read(tile), x = dividends.read(tile), y = divisors.read(tile);
        const int64_t rows = tiling.merges_rows() ? 1 : tile.rows;
        for (int64_t row = 0; row < rows; ++row) {
          active_kernels().gradients(
              element, {row_of(g, row), row_of(x, row), row_of(y, row), to_first.target(tile, row),
                        to_second.target(tile, row), tile.columns * tile.rows / rows,
                        divisor_repeats, kernel_sums ? to_second.sum_of(tile, row) : nullptr});
        }
        to_first.finish(tile);
        if (!kernel_sums) to_second.finish(tile);
      }
    }
  });
  return {first.result(false), second.result(true)};
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(torch_divv3, library) {
  library.def(
      "quotient_gradients(Tensor grad, Tensor dividend, Tensor divisor, bool for_dividend) "
      "-> (Tensor, Tensor)");
  library.impl("quotient_gradients", c10::DispatchKey::CPU, TORCH_FN(quotient_gradients));
}

}  // namespace divv3::cpu
