#include "cpu/loops/elementwise.h"

#include <atomic>
#include <optional>

#include "cpu/loops/threads.h"
#include "cpu/loops/tile_access.h"
#include "rules/scalars.h"

namespace divv3::cpu {
namespace {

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

kernels::MagnitudeDivision magnitude_division(const Call& call, const Input& left,
                                              const Input& right) {
  using kernels::MagnitudeDivision;
  const auto sign_of = [](const Input& input) {
    if (input.dtype == at::kLong) return MagnitudeDivision::Sign::OfInt64;
    return input.is_negated ? MagnitudeDivision::Sign::Negative : MagnitudeDivision::Sign::Positive;
  };
  MagnitudeDivision division{
      call.kind, sign_of(left), sign_of(right), MagnitudeDivision::Result::Integer, 0, 0};
  if (call.divides_integers()) {
    const IntegerRange range(call.dtype);
    division.largest_negative = -static_cast<uint64_t>(range.lowest);
    division.largest_positive = range.highest;
  } else {
    division.result = call.dtype == at::kDouble ? MagnitudeDivision::Result::Double
                                                : MagnitudeDivision::Result::DoubleToOdd;
  }
  return division;
}

// The dtype of what the kernel writes.
at::ScalarType computed_dtype(const Call& call, const Input& left) {
  if (!call.by_magnitudes) return call.traits().divides() ? left.dtype : at::kBool;
  if (!call.divides_integers()) return at::kDouble;
  return call.dtype == at::kUInt64 ? at::kUInt64 : at::kLong;
}

// The loop's operands are the two inputs and then the outputs.
enum LoopOperand { kLeft, kRight, kFirstOutput };

class Job {
 public:
  Job(const Call& call, const Input& left, const Input& right, c10::ArrayRef<at::Tensor> outputs)
      : call_(call),
        tensors_{left.tensor, right.tensor},
        operands_(kFirstOutput + outputs.size()),
        count_(outputs[0].numel()),
        kernel_(active_kernels().row_kernel(element_of(left.dtype), call.kind)),
        right_is_float_(right.dtype == at::kFloat && left.dtype != at::kFloat) {
    if (call.by_magnitudes) by_magnitudes_ = magnitude_division(call, left, right);
    // The outputs come first: asking to write can move a copy-on-write tensor.
    for (int i = kFirstOutput; i < operands_; ++i) {
      tensors_[i] = &outputs[i - kFirstOutput];
      memory_[i] = Memory::to_write(*tensors_[i], computed_dtype(call, left));
    }
    memory_[kLeft] = memory_of(left);
    memory_[kRight] = memory_of(right);
    const Traits& traits = call.traits();
    const int size = memory_[kLeft].value_size;
    const bool uses_divider = traits.divides() && (right.tensor || !call.divides_integers());
    grain_ = uses_divider ? divider_grain_size(size) : grain_size(size);
    // There PyTorch is about as quick on one thread, so it must not have more threads than we do.
    if ((traits.is_true_division() || traits.is_truncated_quotient()) && !call.divides_integers())
      grain_ = std::min(grain_, kPyTorchGrain);
  }

  Outcome run() {
    if (!run_flat()) {
      LoopNest nest(c10::ArrayRef(tensors_, operands_), *tensors_[kFirstOutput]);
      if (!run_few_rows(nest)) run_tiles(std::move(nest));
    }
    if (!no_zero_) return Outcome::ZeroDivisor;
    return call_.checks_range && !fits_ ? Outcome::Overflow : Outcome::Done;
  }

 private:
  static Memory memory_of(const Input& input) {
    if (input.tensor) return Memory::to_read(*input.tensor, input.dtype);
    return {const_cast<char*>(input.scalar.bytes), static_cast<int>(c10::elementSize(input.dtype))};
  }

  // Operands that lie in one run need no tiles, unless they must pass through a buffer.
  bool run_flat() {
    if (memory_[kFirstOutput].needs_buffer()) return false;
    int64_t strides[kMostOperands];
    for (int i = 0; i < operands_; ++i) {
      const at::Tensor* tensor = tensors_[i];
      const bool is_single = !tensor || tensor->numel() == 1;
      const bool repeats = i < kFirstOutput && is_single && (i == kRight || count_ > 1);
      if (!is_single && !runs_with(*tensors_[kFirstOutput], *tensor)) return false;
      strides[i] = repeats ? 0 : memory_[i].size;
    }
    if (memory_[kLeft].convert || memory_[kRight].convert) {
      const kernels::RowKernel converting = converting_divider();
      if (!converting) return false;
      kernel_ = converting;
    }
    share_out(count_, grain_, [&](int64_t begin, int64_t end) {
      run_kernel([&](int i) { return Block{memory_[i].data + begin * strides[i], strides[i], 0}; },
                 end - begin, 1);
    });
    return true;
  }

  // For flat operands such as uint8 / 255.
  kernels::RowKernel converting_divider() const {
    const at::Tensor *left = tensors_[kLeft], *right = tensors_[kRight];
    const bool suits = call_.kind == DivisionKind::Real && call_.dtype == at::kFloat &&
                       memory_[kLeft].convert && left->scalar_type() != at::kBool &&
                       (!right || right->dtype() == left->dtype());
    return suits ? active_kernels().converting_divider(element_of(left->scalar_type())) : nullptr;
  }

  // Planning tiles would take longer than a small call does, and gain nothing on these.
  bool run_few_rows(const LoopNest& nest) {
    constexpr int64_t kFewRows = 4, kLongRow = 64;
    if (nest.sizes.size() != 2 || count_ > grain_ ||
        (nest.sizes[1] > kFewRows && nest.sizes[0] < kLongRow))
      return false;
    for (int i = 0; i < operands_; ++i) {
      const int64_t stride = nest.strides[i][0];
      if (memory_[i].needs_buffer() || (stride != memory_[i].size && (stride != 0 || i != kRight)))
        return false;
    }
    run_kernel(
        [&](int i) { return Block{memory_[i].data, nest.strides[i][0], nest.strides[i][1]}; },
        nest.sizes[0], nest.sizes[1]);
    return true;
  }

  Access access_for(const Tiling& tiling, int operand) const {
    const Memory& memory = memory_[operand];
    if (!memory.needs_buffer() && tiling.is_contiguous(operand, memory.size))
      return Access::InPlace;
    if (operand >= kFirstOutput) return Access::Buffered;
    // A kernel repeats only one of its inputs.
    if (tiling.is_repeated(operand) && (operand == kRight || !tiling.is_repeated(kRight))) {
      if (!memory.convert) return Access::InPlace;
      return tiling.merges_rows() ? Access::Buffered : Access::OneColumn;
    }
    const bool repeats_a_row =
        !tiling.merges_rows() && tiling.row_stride(operand) == 0 && tiling.has_several_rows();
    return repeats_a_row ? Access::OneRow : Access::Buffered;
  }

  bool has_non_contiguous_rows(const LoopNest& nest) const {
    for (int i = 0; i < operands_ && nest.sizes.size() > 1; ++i) {
      const int64_t size = memory_[i].size;
      if (!memory_[i].needs_buffer() && nest.strides[i][0] == size &&
          nest.strides[i][1] > nest.sizes[0] * size)
        return true;
    }
    return false;
  }

  C10_NOINLINE void run_tiles(LoopNest&& nest) {
    // A repeated integer divisor takes a set-up in each row, which then makes it cheap.
    const bool sets_up =
        call_.divides_integers() && !nest.sizes.empty() && nest.strides[kRight][0] == 0;
    // A row of whole vectors needs no tail, and the shortest have a loop only for true division.
    const int64_t row_bytes =
        nest.sizes.empty() ? 0 : nest.sizes[0] * memory_[kFirstOutput].value_size;
    const bool has_short_loop = call_.traits().is_true_division() &&
                                (call_.dtype == at::kFloat || call_.dtype == at::kDouble);
    const int vector_bytes = active_kernels().vector_bytes;
    const bool has_whole_vectors =
        row_bytes % vector_bytes == 0 && (row_bytes > 64 || has_short_loop);
    // Merging non-contiguous rows takes a copy, which costs more than their tails.
    const int vectors_worth_a_tail = call_.divides_integers() ? 4 : 1;
    const bool saves_a_copy =
        row_bytes > vectors_worth_a_tail * vector_bytes && has_non_contiguous_rows(nest);
    const bool cheap_rows = (has_whole_vectors || saves_a_copy) && !sets_up;
    const int widest = std::max({memory_[kLeft].value_size, memory_[kLeft].size,
                                 right_is_float_ ? 0 : memory_[kRight].size});
    Tiling tiling(std::move(nest), widest, cheap_rows);

    Access ways[kMostOperands];
    for (int i = 0; i < operands_; ++i) ways[i] = access_for(tiling, i);
    if (std::all_of(ways, ways + operands_, [](Access way) { return way == Access::InPlace; })) {
      // Several tiles for each thread even out their shares.
      const int64_t threads = count_ > grain_ ? at::get_num_threads() : 1;
      tiling.enlarge_tiles(threads == 1 ? count_ : count_ / (8 * threads));
    } else {
      // Copying an element takes longer than its bytes say.
      grain_ = std::min(grain_, kPyTorchGrain);
    }

    const int64_t tiles = tiling.tile_count();
    const int64_t grain =
        count_ <= grain_ ? tiles : std::max<int64_t>(grain_ / (count_ / tiles), 1);
    share_out(tiles, grain, [&](int64_t begin, int64_t end) {
      std::optional<TileAccess> access[kMostOperands];
      for (int i = 0; i < operands_; ++i) access[i].emplace(tiling, i, memory_[i], ways[i]);
      for (int64_t index = begin; index < end; ++index) {
        const Tile tile = tiling.tile(index);
        const int64_t rows = tiling.merges_rows() ? 1 : tile.rows;
        const int64_t columns = tiling.merges_rows() ? tile.columns * tile.rows : tile.columns;
        run_kernel(
            [&](int i) {
              return i < kFirstOutput ? access[i]->read(tile) : access[i]->target(tile);
            },
            columns, rows);
        for (int i = kFirstOutput; i < operands_; ++i) {
          if (!access[i]->write_back(tile)) fits_.store(false, std::memory_order_relaxed);
        }
      }
    });
  }

  template <class BlockOf>
  void run_kernel(BlockOf block_of, int64_t columns, int64_t rows) {
    static_assert(kMostOutputs == 2);
    kernels::Rows work{{block_of(kFirstOutput), block_of(operands_ - 1)},
                       block_of(kLeft),
                       block_of(kRight),
                       columns,
                       rows,
                       right_is_float_};
    work.backward = should_run_backward(work);
    bool fits = true;
    if (!(by_magnitudes_ ? active_kernels().divide_magnitudes(work, *by_magnitudes_, fits)
                         : kernel_(work)))
      no_zero_.store(false, std::memory_order_relaxed);
    if (!fits) fits_.store(false, std::memory_order_relaxed);
  }

  const Call& call_;
  const at::Tensor* tensors_[kMostOperands];  // null for a scalar
  Memory memory_[kMostOperands] = {};
  const int operands_;
  const int64_t count_;
  kernels::RowKernel kernel_;
  const bool right_is_float_;
  std::optional<kernels::MagnitudeDivision> by_magnitudes_;
  int64_t grain_;
  std::atomic<bool> no_zero_{true}, fits_{true};
};

}  // namespace

[[gnu::flatten]] Outcome run_elementwise(const Call& call, const Input& left, const Input& right,
                                         c10::ArrayRef<at::Tensor> outputs) {
  return outputs[0].numel() == 0 ? Outcome::Done : Job(call, left, right, outputs).run();
}

}  // namespace divv3::cpu
