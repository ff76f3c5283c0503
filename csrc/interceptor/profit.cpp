#include "interceptor/profit.h"

#include "cpu/loops/threads.h"

namespace divv3::interceptor {
namespace {

constexpr int64_t kFewestElements = 2048;  // that repay the planning of tiles
constexpr int64_t kShortestVectorisedRow = 8;
constexpr int64_t kFewestSearched = 256;
constexpr int64_t kFewestScattered = 1000;  // below that, our quicker start decides

// How many consecutive elements PyTorch's inner loop can compute with vectors, as far as `other`
// has a say. It is 1 where either is transposed or strided.
int64_t vectorised_run(const at::Tensor& large, const at::Tensor* other) {
  const c10::IntArrayRef sizes = large.sizes(), strides = large.strides();
  const c10::IntArrayRef other_sizes = other ? other->sizes() : c10::IntArrayRef();
  int64_t run = 1, other_advances = 0;
  for (size_t dim = sizes.size(); dim-- > 0;) {
    // The search starts over after each dimension, and ends because `run` only grows.
    if (strides[dim] != run || sizes[dim] <= 1) continue;
    const size_t own = dim + other_sizes.size() - sizes.size();
    const int64_t stride =
        own < other_sizes.size() && other_sizes[own] != 1 ? other->strides()[own] : 0;
    if (run == 1) other_advances = stride != 0;
    if (stride != other_advances * run) break;
    run *= sizes[dim];
    dim = sizes.size();
  }
  return run;
}

// How the operands lie. `large` is the input with more elements. `small` is null for a scalar.
struct Layout {
  Layout(const at::Tensor& large, const at::Tensor* small, const at::Tensor* out)
      : elements(large.numel()),
        run(vectorised_run(large, small)),
        is_non_contiguous(!large.is_non_overlapping_and_dense() ||
                          (small && !small->is_non_overlapping_and_dense())) {
    if (!out || out->numel() == 0) return;
    run = std::min(run, vectorised_run(*out, &large));
    is_non_contiguous |= !out->is_non_overlapping_and_dense();
  }

  // We gather such elements into vectors, which can take as long as PyTorch's one by one division.
  bool is_scattered() const { return elements > 1 && (run == 1 || (is_non_contiguous && run < 4)); }

  int64_t elements, run;
  bool is_non_contiguous;
};

// PyTorch vectorises `/` and trunc of floats, and cannot be beaten on rows that fill its vectors.
bool beats_one_float_division(at::ScalarType dtype, const Layout& layout, bool truncates) {
  constexpr int64_t kPyTorchStepBytes = 64;
  const int64_t threads = layout.elements > cpu::kPyTorchGrain ? at::get_num_threads() : 1;
  // With little work for each thread, asking for their float environments costs all that we gain.
  const bool has_small_shares = threads > 1 && layout.elements <= 2 * cpu::kPyTorchGrain * threads;
  if (layout.run == layout.elements && c10::isReducedFloatingType(dtype)) {
    if (dtype == at::kBFloat16) return !has_small_shares;
    return layout.run <= cpu::kPyTorchGrain || (!truncates && threads == 1);
  }
  if (layout.elements < kFewestElements || layout.is_scattered()) return false;
  const int64_t row_bytes = layout.run * c10::elementSize(dtype);
  if (layout.is_non_contiguous || has_small_shares) return row_bytes < kPyTorchStepBytes / 2;
  return dtype == at::kBFloat16 || row_bytes < kPyTorchStepBytes;
}

}  // namespace

bool is_quicker_here(const Invocation& given) {
  const Traits& traits = traits_of(given.kind());
  const at::Tensor *self = given.self.tensor(), *other = given.other.tensor();
  if (!self && !other) return false;
  const bool self_is_large = !other || (self && self->numel() >= other->numel());
  const at::Tensor &large = *(self_is_large ? self : other), *small = self_is_large ? other : self;
  const at::ScalarType dtype = large.scalar_type();
  const bool has_floats =
      c10::isFloatingType(given.self.dtype()) || c10::isFloatingType(given.other.dtype());
  const bool truncates = traits.is_truncated_quotient();
  const auto layout_of_operands = [&] { return Layout(large, small, given.destination); };

  if (!traits.is_true_division() && !(truncates && has_floats)) {
    // We must first search a divisor for zeros if `out` exists, which is slow for a strided one.
    if (given.destination && !has_floats && large.numel() < kFewestSearched &&
        !c10::isBarebonesUnsignedType(dtype) && other && !other->is_non_overlapping_and_dense())
      return false;
    // A recent processor truncates an integer, or divides a wide one, as fast as it gathers one.
    // PyTorch cannot divide the "barebones" dtypes at all.
    const bool is_close = dtype == at::kLong || dtype == at::kInt ||
                          (truncates && !c10::isBarebonesUnsignedType(dtype));
    return has_floats || !is_close || !small || small->numel() == 1 ||
           large.numel() < kFewestScattered || !layout_of_operands().is_scattered();
  }
  const Layout layout = layout_of_operands();
  if (large.is_floating_point()) {
    const bool is_widened = small && small->dim() > 0 && small->is_floating_point() &&
                            small->itemsize() > large.itemsize();
    return beats_one_float_division(is_widened ? small->scalar_type() : dtype, layout, truncates);
  }
  // PyTorch converts integers in a pass of its own. Converting row by row costs us as much.
  if (layout.run >= kShortestVectorisedRow && layout.run < layout.elements) return false;
  return !layout.is_scattered() && !layout.is_non_contiguous;
}

}  // namespace divv3::interceptor
