#include "cpu/loops/elementwise.h"

#include <atomic>
#include <optional>

#include "cpu/loops/huge_pages.h"
#include "cpu/loops/threads.h"
#include "cpu/loops/tile_access.h"

namespace divv3::cpu {
namespace {

// A result this large pushes itself out of the cache, so reading it in before writing is waste.
constexpr size_t kStreamedResultBytes = 16 << 20;
constexpr int64_t kStreamedRowBytes = 16 << 10;  // each row ends in a fence

// Whether both hold their elements in one run and in the same order.
bool runs_with(const at::Tensor& out, const at::Tensor& input) {
  if (input.numel() != out.numel()) return false;
  if (out.is_contiguous() && input.is_contiguous()) return true;
  return input.sizes() == out.sizes() && input.strides() == out.strides() &&
         out.is_non_overlapping_and_dense();
}

// 4K aliasing: a load waits for a recent store whose address has the same lowest 12 bits. Going
// forward, that happens at every step if the output starts a little later in its page than an
// input, as the next allocation often does. Small blocks that each ran backward would defeat
// prefetching.
bool should_run_backward(const kernels::Rows& rows) {
  const Block& out = rows.out[0];
  const auto trails_out = [&](const Block& input) {
    const uintptr_t lead =
        reinterpret_cast<uintptr_t>(out.data) - reinterpret_cast<uintptr_t>(input.data);
    return input.column_stride == out.column_stride &&
           (rows.rows == 1 || input.row_stride == out.row_stride) && (lead - 1) % 4096 < 512;
  };
  return rows.rows * rows.columns * out.column_stride >= 64 << 10 &&
         (trails_out(rows.left) || trails_out(rows.right));
}

// The loop's operands are the two inputs and then the outputs.
enum LoopOperand { kLeft, kRight, kFirstOutput };

class Job {
 public:
  Job(const Elementwise& work, c10::ArrayRef<at::Tensor> outputs, Destination destination)
      : work_(work),
        outputs_(outputs),
        tensors_{work.left.tensor, work.right.tensor},
        operands_(kFirstOutput + outputs.size()),
        count_(outputs[0].numel()),
        kernel_(active_kernels().row_kernel(element_of(work.dtype), work.kind)),
        divides_integers_(traits_of(work.kind).divides() && c10::isIntegralType(work.dtype, false)),
        in_size_(c10::elementSize(work.dtype)),
        out_size_(outputs[0].element_size()) {
    // The outputs come first: asking to write can move a copy-on-write tensor.
    for (int i = kFirstOutput; i < operands_; ++i) {
      tensors_[i] = &outputs[i - kFirstOutput];
      memory_[i] = Memory::to_write(*tensors_[i]);
    }
    memory_[kLeft] = memory_of(work.left);
    memory_[kRight] = memory_of(work.right);
    const char* const out = memory_[kFirstOutput].data;
    // A mask is too small a share of a wide comparison's bytes to gain from streaming.
    stream_ = destination == Destination::Existing && in_size_ == out_size_ &&
              outputs[0].nbytes() >= kStreamedResultBytes && out != memory_[kLeft].data &&
              out != memory_[kRight].data;
    const bool uses_divider =
        traits_of(work.kind).divides() && !(divides_integers_ && !work.right.tensor);
    grain_ = uses_divider ? divider_grain_size(in_size_) : grain_size(in_size_);
    // There PyTorch is about as quick on one thread, so it must not have more threads than we do.
    const Traits& traits = traits_of(work.kind);
    if ((traits.is_true_division() || traits.is_truncated_quotient()) && !divides_integers_)
      grain_ = std::min(grain_, kPyTorchGrain);
  }

  bool run() {
    if (run_flat()) return no_zero_;
    LoopNest nest(c10::ArrayRef(tensors_, operands_), outputs_[0]);
    if (!run_few_rows(nest)) run_tiles(std::move(nest));
    return no_zero_;
  }

 private:
  Memory memory_of(const Input& input) const {
    if (input.tensor) return Memory::to_read(*input.tensor, work_.dtype);
    return {const_cast<char*>(input.scalar.bytes), work_.dtype};
  }

  bool is_single(int operand) const {
    return !tensors_[operand] || tensors_[operand]->numel() == 1;
  }

  // Operands that lie in one run need no tiles, unless they must pass through a buffer.
  bool run_flat() {
    int64_t byte_strides[kMostOperands];
    bool holds_values = true;
    for (int i = 0; i < operands_; ++i) {
      const bool repeats = i < kFirstOutput && is_single(i) && (i == kRight || count_ > 1);
      if (!repeats && tensors_[i] && !runs_with(outputs_[0], *tensors_[i])) return false;
      byte_strides[i] = repeats ? 0 : memory_[i].size;
      holds_values &= memory_[i].holds_values();
    }
    if (const kernels::RowKernel converting =
            holds_values ? nullptr : converting_divider(byte_strides)) {
      kernel_ = converting;
    } else if (!holds_values || (byte_strides[kLeft] == 0 && byte_strides[kRight] == 0)) {
      return false;
    }
    share_out(count_, grain_, [&](int64_t begin, int64_t end) {
      run_kernel(
          [&](int i) {
            return Block{memory_[i].data + begin * byte_strides[i], byte_strides[i], 0};
          },
          end - begin, 1, stream_);
    });
    return true;
  }

  // For flat operands such as uint8 / 255.
  kernels::RowKernel converting_divider(const int64_t* byte_strides) const {
    const Memory &left = memory_[kLeft], &right = memory_[kRight];
    const bool suits = work_.kind == DivisionKind::Real && work_.dtype == at::kFloat &&
                       memory_[kFirstOutput].holds_values() && byte_strides[kLeft] != 0 &&
                       !left.is_neg && !right.is_neg &&
                       right.dtype == (byte_strides[kRight] == 0 ? at::kFloat : left.dtype);
    return suits ? active_kernels().converting_divider(element_of(left.dtype)) : nullptr;
  }

  // Planning tiles would take longer than a small call does, and gain nothing on these.
  bool run_few_rows(const LoopNest& nest) {
    constexpr int64_t kFewRows = 4, kLongRow = 64;
    if (nest.sizes.size() != 2 || count_ > grain_ ||
        (nest.sizes[1] > kFewRows && nest.sizes[0] < kLongRow))
      return false;
    for (int i = 0; i < operands_; ++i) {
      const int64_t stride = nest.strides[i][0];
      if (!memory_[i].holds_values() || (stride != memory_[i].size && (stride != 0 || i != kRight)))
        return false;
    }
    run_kernel(
        [&](int i) { return Block{memory_[i].data, nest.strides[i][0], nest.strides[i][1]}; },
        nest.sizes[0], nest.sizes[1], false);
    return true;
  }

  Access access_for(const Tiling& tiling, int operand, bool sets_up) const {
    const Memory& memory = memory_[operand];
    if (memory.holds_values() && tiling.is_contiguous(operand, memory.size)) return Access::InPlace;
    if (operand >= kFirstOutput) return Access::Buffered;
    // A kernel repeats only one of its inputs.
    if (tiling.is_repeated(operand) && (operand == kRight || !tiling.is_repeated(kRight))) {
      if (memory.holds_values()) return Access::InPlace;
      return tiling.merges_rows() ? Access::Buffered : Access::OneColumn;
    }
    if (!tiling.merges_rows() && tiling.row_stride(operand) == 0 && tiling.has_several_rows())
      return Access::OneRow;
    const bool reads_strided =
        in_size_ >= kernels::kNarrowestStrided && !sets_up && tiling.is_plain();
    return reads_strided && memory.holds_values() && tiling.column_stride(operand) != 0
               ? Access::InPlace
               : Access::Buffered;
  }

  bool has_non_contiguous_rows(const LoopNest& nest) const {
    for (int i = 0; i < operands_ && nest.sizes.size() > 1; ++i) {
      const int64_t size = memory_[i].size;
      if (memory_[i].holds_values() && nest.strides[i][0] == size &&
          nest.strides[i][1] > nest.sizes[0] * size)
        return true;
    }
    return false;
  }

  C10_NOINLINE void run_tiles(LoopNest&& nest) {
    // A repeated integer divisor takes a set-up in each row, which then makes it cheap.
    const bool sets_up = divides_integers_ && !nest.sizes.empty() && nest.strides[kRight][0] == 0;
    // A row of whole vectors needs no tail, and the shortest have a loop only for true division.
    const int64_t row_bytes = nest.sizes.empty() ? 0 : nest.sizes[0] * out_size_;
    const bool has_short_loop = traits_of(work_.kind).is_true_division() &&
                                (work_.dtype == at::kFloat || work_.dtype == at::kDouble);
    const int vector_bytes = active_kernels().vector_bytes;
    const bool has_whole_vectors =
        row_bytes % vector_bytes == 0 && (row_bytes > 64 || has_short_loop);
    // Merging non-contiguous rows takes a copy, which costs more than their tails.
    const bool saves_a_copy = row_bytes > vector_bytes && has_non_contiguous_rows(nest);
    const bool cheap_rows = (has_whole_vectors || saves_a_copy) && !sets_up;
    const int widest = std::max({in_size_, memory_[kLeft].size, memory_[kRight].size});
    Tiling tiling(std::move(nest), widest, cheap_rows);

    Access ways[kFirstOutput + kMostOutputs];
    for (int i = 0; i < operands_; ++i) ways[i] = access_for(tiling, i, sets_up);
    if (std::all_of(ways, ways + operands_, [](Access way) { return way == Access::InPlace; })) {
      // Several tiles for each thread even out their shares.
      const int64_t threads = count_ > grain_ ? at::get_num_threads() : 1;
      tiling.enlarge_tiles(threads == 1 ? count_ : count_ / (8 * threads));
    } else {
      grain_ =
          std::min(grain_, kPyTorchGrain);  // copying an element takes longer than its bytes say
    }

    const int64_t tiles = tiling.tile_count();
    const int64_t grain =
        count_ <= grain_ ? tiles : std::max<int64_t>(grain_ / (count_ / tiles), 1);
    share_out(tiles, grain, [&](int64_t begin, int64_t end) {
      std::optional<TileAccess> access[kFirstOutput + kMostOutputs];
      for (int i = 0; i < operands_; ++i) access[i].emplace(tiling, i, memory_[i], ways[i]);
      tiling.for_each_tile(begin, end, [&](const Tile& tile) {
        const int64_t rows = tiling.merges_rows() ? 1 : tile.rows;
        const int64_t columns = tiling.merges_rows() ? tile.columns * tile.rows : tile.columns;
        run_kernel(
            [&](int i) {
              return i < kFirstOutput ? access[i]->read(tile) : access[i]->target(tile);
            },
            columns, rows,
            stream_ && ways[kFirstOutput] == Access::InPlace &&
                columns * out_size_ >= kStreamedRowBytes);
        for (int i = kFirstOutput; i < operands_; ++i) access[i]->write_back(tile);
      });
    });
  }

  template <class BlockOf>
  void run_kernel(BlockOf block_of, int64_t columns, int64_t rows, bool stream) {
    const Block first = block_of(kFirstOutput);
    static_assert(kMostOutputs == 2);
    kernels::Rows work{{first, outputs_.size() > 1 ? block_of(kFirstOutput + 1) : first},
                       block_of(kLeft),
                       block_of(kRight),
                       columns,
                       rows,
                       work_.right_is_float,
                       stream};
    work.backward = !stream && should_run_backward(work);
    if (!kernel_(work)) no_zero_.store(false, std::memory_order_relaxed);
  }

  const Elementwise& work_;
  const c10::ArrayRef<at::Tensor> outputs_;
  const at::Tensor* tensors_[kFirstOutput + kMostOutputs];  // null for a scalar
  Memory memory_[kFirstOutput + kMostOutputs];
  const int operands_;
  const int64_t count_;
  kernels::RowKernel kernel_;
  const bool divides_integers_;
  const int in_size_, out_size_;
  bool stream_;
  int64_t grain_;
  std::atomic<bool> no_zero_{true};
};

static_assert(kFirstOutput + kMostOutputs <= kMostOperands);

}  // namespace

[[gnu::flatten]] bool run_elementwise(const Elementwise& work, c10::ArrayRef<at::Tensor> outputs,
                                      Destination destination) {
  if (outputs[0].numel() == 0) return true;
  if (destination == Destination::Fresh) {
    for (const at::Tensor& output : outputs) advise_huge_pages(output);
  }
  return Job(work, outputs, destination).run();
}

}  // namespace divv3::cpu
