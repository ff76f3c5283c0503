#include "cpu/elementwise.h"

#include <atomic>

#include "cpu/huge_pages.h"
#include "cpu/threads.h"
#include "cpu/tiles.h"

namespace divv3::cpu {
namespace {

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

// Whether two shapes agree from these sizes on, until they make up `count` elements.
template <class Sizes>
bool covers(int64_t count, Sizes own, Sizes all) {
  for (int64_t covered = 1; covered != count; covered *= *own++) {
    if (*own != *all++) return false;
  }
  return true;
}

// A load waits for a recent store to the same place in another page. Going forward, that happens at
// every step if `out` starts a little later in its page than an input, as the next allocation often
// does. Small blocks that each ran backward would defeat the processor's prefetching.
bool should_run_backward(const kernels::Rows& rows) {
  const auto trails_out = [&](const Block& input) {
    const uintptr_t lead =
        reinterpret_cast<uintptr_t>(rows.out.data) - reinterpret_cast<uintptr_t>(input.data);
    return input.column_stride == rows.out.column_stride &&
           (rows.rows == 1 || input.row_stride == rows.out.row_stride) && (lead - 1) % 4096 < 512;
  };
  return rows.rows * rows.columns * rows.out.column_stride >= 64 << 10 &&
         (trails_out(rows.left) || trails_out(rows.right));
}

class Job {
 public:
  Job(Arithmetic arithmetic, const Operands& operands, Destination destination)
      : operands_(operands),
        element_(element_of(operands.left.scalar_type())),
        kernel_(active_kernels().row_kernel(element_, arithmetic)),
        divides_integers_(arithmetic != Arithmetic::Greater &&
                          c10::isIntegralType(operands.left.scalar_type(), false)),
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
        // A mask is too small a share of a wide comparison's bytes to gain from streaming.
        stream_(destination == Destination::Existing && in_size_ == out_size_ &&
                operands.out.nbytes() >= kStreamedResultBytes && out_ != left_ && out_ != right_),
        grain_(arithmetic == Arithmetic::Greater || (divides_integers_ && !operands.right)
                   ? grain_size(in_size_)
                   : divider_grain_size(in_size_)) {}

  bool run() {
    if (run_flat() || run_small_broadcast()) return no_zero_;
    if (operands_.iterator) return run_strided(*operands_.iterator);
    at::TensorIteratorConfig config;
    config.set_check_mem_overlap(false).check_all_same_dtype(false).resize_outputs(false);
    config.add_output(operands_.out).add_const_input(operands_.left);
    if (operands_.right) config.add_const_input(*operands_.right);
    at::TensorIterator iterator = config.build();
    return run_strided(iterator);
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
    at::parallel_for(0, out.numel(), grain_, [&](int64_t begin, int64_t end) {
      const auto from_begin = [begin](char* data, int64_t step) {
        return Block{data + begin * step, step, 0};
      };
      run_kernel(from_begin(out_, out_size_), from_begin(left_, left_repeats ? 0 : in_size_),
                 from_begin(right_, right_repeats ? 0 : in_size_), end - begin, 1, stream_);
    });
    return true;
  }

  // The commonest broadcasts: `right` spans the last dimensions of the result, or the first.
  bool run_small_broadcast() {
    const at::Tensor& out = operands_.out;
    const at::Tensor* const right = operands_.right;
    if (!right || out.numel() > grain_ / 2 || operands_.left.numel() != out.numel()) return false;
    if (!out.is_contiguous() || !operands_.left.is_contiguous() || !right->is_contiguous())
      return false;
    const auto own = right->sizes(), all = out.sizes();
    const bool is_row = covers(right->numel(), own.rbegin(), all.rbegin());
    if (!is_row && !(own.size() == all.size() && covers(right->numel(), own.begin(), all.begin())))
      return false;
    const int64_t columns = is_row ? right->numel() : out.numel() / right->numel();
    run_block({out_, out_size_, columns * out_size_}, {left_, in_size_, columns * in_size_},
              is_row ? Block{right_, in_size_, 0} : Block{right_, 0, in_size_}, columns,
              out.numel() / columns);
    return true;
  }

  bool run_strided(at::TensorIterator& iterator) {
    const int count = iterator.ntensors();
    iterator.for_each(
        [&](char** data, const int64_t* strides, int64_t columns, int64_t rows) {
          run_block(block_of(data, strides, 0, count), block_of(data, strides, 1, count),
                    operands_.right ? block_of(data, strides, 2, count) : Block{right_, 0, 0},
                    columns, rows);
        },
        grain_ / 2);
    return no_zero_;
  }

  void run_block(const Block& out, const Block& left, const Block& right, int64_t columns,
                 int64_t rows) {
    // A repeated integer divisor takes a set-up in each row, which then makes it cheap.
    const bool sets_up = divides_integers_ && right.column_stride == 0;
    const bool fills_vectors = columns * out_size_ % active_kernels().vector_bytes == 0;
    const Tiling tiling(columns, rows, in_size_, {left, right}, fills_vectors && !sets_up);
    const bool right_repeats = !right_flips_.any() && tiling.is_repeated(right);
    const bool left_repeats = !right_repeats && !left_flips_.any() && tiling.is_repeated(left);
    const bool reads_gaps = in_size_ >= kernels::kNarrowestStrided && !sets_up && tiling.is_plain();
    const auto is_readable = [&](const Block& block, Flips flips) {
      return !flips.any() &&
             (tiling.is_contiguous(block, in_size_) || (reads_gaps && block.column_stride != 0));
    };
    const bool out_in_place = !out_flips_.any() && tiling.is_contiguous(out, out_size_);
    const bool left_in_place = left_repeats || is_readable(left, left_flips_);
    const bool right_in_place = right_repeats || is_readable(right, right_flips_);

    Staged outs(out, out_size_, out_in_place, out_flips_, element_);
    Staged lefts(left, in_size_, left_in_place, left_flips_, element_);
    Staged rights(right, in_size_, right_in_place, right_flips_, element_);
    const auto run_tile = [&](const Tile& tile) {
      const bool stream = stream_ && out_in_place && tile.columns * out_size_ >= kStreamedRowBytes;
      const Tile runs = tiling.runs_of(tile);
      run_kernel(outs.target(tile), lefts.read(tile), rights.read(tile), runs.columns, runs.rows,
                 stream);
      outs.write_back(tile);
    };
    if (out_in_place && left_in_place && right_in_place) {
      run_tile({0, 0, columns, rows});
    } else {
      tiling.for_each_tile(run_tile);
    }
  }

  void run_kernel(const Block& out, const Block& left, const Block& right, int64_t columns,
                  int64_t rows, bool stream) {
    const bool right_is_float = operands_.number && operands_.number->is_widened;
    kernels::Rows work{out, left, right, columns, rows, right_is_float, stream};
    work.backward = !stream && should_run_backward(work);
    if (!kernel_(work)) no_zero_.store(false, std::memory_order_relaxed);
  }

  const Operands& operands_;
  const kernels::Element element_;
  const kernels::RowKernel kernel_;
  const bool divides_integers_;
  const int in_size_, out_size_;
  const Flips out_flips_, left_flips_, right_flips_;
  char *const out_, *const left_, *const right_;
  const bool stream_;
  const int64_t grain_;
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
          const Tile runs = tiling.runs_of(tile);
          for (int64_t row = 0; row < runs.rows; ++row) scan(row_of(values, row), runs.columns);
        });
      },
      grain);
  return found;
}

}  // namespace divv3::cpu
