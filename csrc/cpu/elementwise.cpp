#include "cpu/elementwise.h"

#include <ATen/TensorIterator.h>

#include <atomic>

#include "cpu/huge_pages.h"
#include "cpu/threads.h"
#include "cpu/tiles.h"

namespace divv3::cpu {
namespace {

using kernels::Repeated;

// A result this large pushes itself out of the cache, so reading it in before writing is waste.
constexpr size_t kStreamedResultBytes = 16 << 20;
constexpr int64_t kStreamedRowBytes = 16 << 10;  // each row ends in a fence

Flips flips_of(const at::Tensor& tensor) { return {tensor.is_neg(), tensor.is_conj()}; }

char* address(const at::Tensor& tensor) {
  return const_cast<char*>(static_cast<const char*>(tensor.const_data_ptr()));
}

// Whether both hold their elements in one run and in the same order.
bool runs_with(const at::Tensor& out, const at::Tensor& input) {
  if (input.numel() != out.numel()) return false;
  if (out.is_contiguous() && input.is_contiguous()) return true;
  return input.sizes() == out.sizes() && input.strides() == out.strides() &&
         out.is_non_overlapping_and_dense();
}

class Job {
 public:
  Job(Arithmetic arithmetic, const Operands& operands, Destination destination)
      : operands_(operands),
        element_(element_of(operands.left.scalar_type())),
        kernel_(active_kernels().row_kernel(element_, arithmetic)),
        in_size_(operands.left.element_size()),
        out_size_(operands.out.element_size()),
        out_flips_(flips_of(operands.out)),
        left_flips_(flips_of(operands.left)),
        right_flips_(operands.right ? flips_of(*operands.right) : Flips{}),
        // This comes first: asking to write can move a copy-on-write tensor.
        out_(static_cast<char*>(operands.out.mutable_data_ptr())),
        left_(address(operands.left)),
        right_(operands.right ? address(*operands.right)
                              : const_cast<char*>(operands.number->bytes)),
        right_repeated_(operands.right ? Repeated::Right : operands.number->repeated),
        stream_(destination == Destination::Existing &&
                operands.out.nbytes() >= kStreamedResultBytes && out_ != left_ && out_ != right_) {}

  bool run() {
    if (!run_flat()) run_strided();
    return no_zero_;
  }

 private:
  // Setting up a TensorIterator takes longer than dividing a thousand elements.
  bool run_flat() {
    if (out_flips_.any() || left_flips_.any() || right_flips_.any()) return false;
    const at::Tensor& out = operands_.out;
    const bool right_repeats = !operands_.right || operands_.right->numel() == 1;
    const bool left_repeats = !right_repeats && operands_.left.numel() == 1;
    if (!left_repeats && !runs_with(out, operands_.left)) return false;
    if (!right_repeats && !runs_with(out, *operands_.right)) return false;
    const Repeated repeated = repetition(left_repeats, right_repeats);
    at::parallel_for(0, out.numel(), grain_size(in_size_), [&](int64_t begin, int64_t end) {
      run_row({out_ + begin * out_size_, left_ + (left_repeats ? 0 : begin * in_size_),
               right_ + (right_repeats ? 0 : begin * in_size_), end - begin, repeated, stream_});
    });
    return true;
  }

  void run_strided() {
    at::TensorIteratorConfig config;
    config.set_check_mem_overlap(false).check_all_same_dtype(false).resize_outputs(false);
    config.add_output(operands_.out).add_const_input(operands_.left);
    if (operands_.right) config.add_const_input(*operands_.right);
    const int count = operands_.right ? 3 : 2;
    config.build().for_each(
        [&](char** data, const int64_t* strides, int64_t columns, int64_t rows) {
          run_block(block_of(data, strides, 0, count), block_of(data, strides, 1, count),
                    operands_.right ? block_of(data, strides, 2, count) : Block{right_, 0, 0},
                    columns, rows);
        },
        grain_size(in_size_) / 2);
  }

  void run_block(const Block& out, const Block& left, const Block& right, int64_t columns,
                 int64_t rows) {
    const Tiling tiling(columns, rows, in_size_, {left, right});
    const bool right_repeats = !right_flips_.any() && tiling.is_repeated(right);
    const bool left_repeats = !right_repeats && !left_flips_.any() && tiling.is_repeated(left);
    const bool out_in_place = !out_flips_.any() && tiling.is_contiguous(out, out_size_);
    const bool left_in_place =
        left_repeats || (!left_flips_.any() && tiling.is_contiguous(left, in_size_));
    const bool right_in_place =
        right_repeats || (!right_flips_.any() && tiling.is_contiguous(right, in_size_));
    const Repeated repeated = repetition(left_repeats, right_repeats);

    Staged outs(out, out_size_, out_in_place, out_flips_, element_);
    Staged lefts(left, in_size_, left_in_place, left_flips_, element_);
    Staged rights(right, in_size_, right_in_place, right_flips_, element_);
    const auto run_tile = [&](const Tile& tile) {
      const Block to = outs.target(tile), first = lefts.read(tile), second = rights.read(tile);
      const bool stream = stream_ && out_in_place && tile.columns * out_size_ >= kStreamedRowBytes;
      tiling.for_each_run(tile, [&](int64_t row, int64_t count) {
        run_row(
            {row_of(to, row), row_of(first, row), row_of(second, row), count, repeated, stream});
      });
      outs.write_back(tile);
    };
    if (out_in_place && left_in_place && right_in_place) {
      run_tile({0, 0, columns, rows});
    } else {
      tiling.for_each_tile(run_tile);
    }
  }

  Repeated repetition(bool left, bool right) const {
    return right ? right_repeated_ : left ? Repeated::Left : Repeated::Neither;
  }

  void run_row(const kernels::Row& row) {
    if (!kernel_(row)) no_zero_.store(false, std::memory_order_relaxed);
  }

  const Operands& operands_;
  const kernels::Element element_;
  const kernels::RowKernel kernel_;
  const int in_size_, out_size_;
  const Flips out_flips_, left_flips_, right_flips_;
  char *const out_, *const left_, *const right_;
  const Repeated right_repeated_;
  const bool stream_;
  std::atomic<bool> no_zero_{true};
};

}  // namespace

bool run_elementwise(Arithmetic arithmetic, const Operands& operands, Destination destination) {
  if (operands.out.numel() == 0) return true;
  if (destination == Destination::Fresh) advise_huge_pages(operands.out);
  return Job(arithmetic, operands, destination).run();
}

bool has_zero(const at::Tensor& integers) {
  const int size = integers.element_size();
  std::atomic<bool> found{false};
  const auto scan = [&](const char* data, int64_t count) {
    if (active_kernels().has_zero(data, count, size)) found.store(true, std::memory_order_relaxed);
  };
  const int64_t grain = 2 * grain_size(size);
  if (integers.is_non_overlapping_and_dense()) {
    const char* data = address(integers);
    at::parallel_for(0, integers.numel(), grain,
                     [&](int64_t begin, int64_t end) { scan(data + begin * size, end - begin); });
    return found;
  }
  at::TensorIteratorConfig().add_const_input(integers).build().for_each(
      [&](char** data, const int64_t* strides, int64_t columns, int64_t rows) {
        const Block block = block_of(data, strides, 0, 1);
        const Tiling tiling(block.column_stride ? columns : 1, block.row_stride ? rows : 1, size,
                            {block});
        Staged staged(block, size, tiling.is_contiguous(block, size));
        tiling.for_each_tile([&](const Tile& tile) {
          const Block values = staged.read(tile);
          tiling.for_each_run(
              tile, [&](int64_t row, int64_t count) { scan(row_of(values, row), count); });
        });
      },
      grain);
  return found;
}

}  // namespace divv3::cpu
