#include "cpu/pytorchs_loop.h"

#include <ATen/ops/div_cpu_dispatch.h>

#include "cpu/loops/threads.h"
#include "cpu/loops/tiling.h"
#include "rules/operands.h"
#include "rules/scalars.h"

namespace divv3::cpu {
namespace {

// Below these, our quicker start decides.
constexpr int64_t kFewestElements = 4096, kFewestInLongRows = 16384;
constexpr int64_t kPyTorchStepBytes = 64;  // it takes a shorter row one element at a time
// Lines that lie a multiple of this apart evict each other, unless they are read in tiles.
constexpr int64_t kConflictingBytes = 256;

// One division for each element hides no copying, so tiles pay only where PyTorch's loop is at its
// worst: on short rows, and on transposed operands.
bool is_as_quick(const at::Tensor* x, const at::Tensor* y, const at::Tensor* out,
                 const at::Tensor& leading) {
  const at::Tensor* const operands[] = {x, y, out};
  const LoopNest nest(operands, leading);
  const int64_t size = leading.itemsize();
  const int64_t step = std::max({nest.strides[0][0], nest.strides[1][0], nest.strides[2][0]});
  if (step == size && nest.sizes.size() == 1) return false;
  if (step == size && nest.sizes[0] * size >= kPyTorchStepBytes)
    return leading.numel() >= kFewestInLongRows;
  // A float64 takes twice the copying.
  const bool is_wide = size == sizeof(double);
  const bool has_gaps = std::any_of(operands, operands + 3, [](const at::Tensor* tensor) {
    return tensor && !tensor->is_non_overlapping_and_dense();
  });
  if (has_gaps) return step > size || nest.sizes.size() <= 2 || is_wide;
  return is_wide && step > size && step % kConflictingBytes != 0;
}

}  // namespace

bool suits_pytorchs_loop(const Call& call, const at::Tensor* out) {
  if ((call.kind != DivisionKind::Real && call.kind != DivisionKind::Trunc) ||
      (call.dtype != at::kFloat && call.dtype != at::kDouble))
    return false;
  const at::Tensor *x = call.self.tensor(), *y = call.other.tensor();
  // The loop follows the layout of the result, which follows that of an operand of its shape.
  const at::Tensor* leading = out ? out : x && (!y || x->numel() >= y->numel()) ? x : y;
  if (!leading || leading->numel() < kFewestElements ||
      leading->sizes() != c10::asIntArrayRefUnchecked(call.shape))
    return false;
  for (const at::Tensor* tensor : {x, y}) {
    if (tensor && (tensor->scalar_type() != call.dtype || is_lazy(*tensor))) return false;
  }
  // PyTorch's threads do not follow the caller's floating-point environment.
  return is_as_quick(x, y, out, *leading) && has_default_float_environment(leading->numel());
}

at::Tensor divide_in_pytorchs_loop(const Call& call, const at::Tensor* out) {
  const auto as_tensor = [&](const Operand& operand) {
    return operand.tensor() ? *operand.tensor() : scalar_as_tensor(*operand.value(), call.dtype);
  };
  const at::Tensor x = as_tensor(call.self), y = as_tensor(call.other);
  std::optional<std::string_view> rounding;
  if (call.kind == DivisionKind::Trunc) rounding = "trunc";
  return out ? at::cpu::div_outf(x, y, rounding, const_cast<at::Tensor&>(*out))
             : at::cpu::div(x, y, rounding);
}

}  // namespace divv3::cpu
