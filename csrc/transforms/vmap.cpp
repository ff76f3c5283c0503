// vmap: the rules see one sample, and then the whole batch is one call.
// torch.library.register_vmap could not do that, nor serve an operator that mutates.
#include <ATen/functorch/PlumbingHelper.h>
#include <ATen/ops/_assert_async.h>

#include "ops/layer.h"
#include "rules/operands.h"
#include "rules/rules.h"
#include "rules/scalars.h"

namespace divv3::transforms {
namespace {

using at::Tensor;

// One level of vmap, with the batch dimension in front of all that a sample broadcasts over.
class Batch {
 public:
  explicit Batch(const Invocation& given)
      : rank_(std::max(given.self.sizes().size(), given.other.sizes().size())) {
    const auto layer = at::functorch::maybeCurrentDynamicLayer();
    TORCH_CHECK(layer, "a batched tensor was used outside of its vmap");
    level_ = layer->layerId();
  }

  bool holds(const Operand& operand) const {
    return operand.tensor() && at::functorch::isBatchedAtLevel(*operand.tensor(), level_);
  }

  // Undefined for a scalar.
  Tensor unwrap(const Operand& operand) const {
    if (!operand.tensor()) return {};
    auto [value, batch_dim] = at::functorch::unwrapTensorAtLevel(*operand.tensor(), level_);
    if (!batch_dim) return value;
    value = value.movedim(*batch_dim, 0);
    while (value.dim() <= rank_) value = value.unsqueeze(1);
    return value;
  }

  Tensor wrap(const Tensor& result) const { return at::functorch::makeBatched(result, 0, level_); }
  bool exceeds(const Rules& rules) const { return rank_ == rules.max_rank; }

 private:
  int64_t rank_, level_;
};

Operand tensor_or(const Tensor& tensor, const Operand& scalar) {
  return tensor.defined() ? tensor : scalar;
}

// As check_host_operands, for each sample of a 0-dim tensor.
void check_samples_fit(const Call& sample, const Operand& operand, const Tensor& samples) {
  if (!sample.divides_integers() || !operand.tensor() || !is_host_scalar(*operand.tensor()) ||
      operand.dtype() == sample.dtype)
    return;
  const Tensor bits = samples.to(at::kLong);
  const bool has_uint64 = sample.dtype == at::kUInt64 || operand.dtype() == at::kUInt64;
  const Tensor fits = bits.to(sample.dtype).to(at::kLong).eq(has_uint64 ? bits.clamp_min(0) : bits);
  at::_assert_async(
      fits._is_all_true(),
      c10::str(sample.op.name, ": an operand does not fit dtype ", dtype_name(sample.dtype)));
}

// A batch of 0-dim tensors would promote differently, and a batch of single divisors is no longer
// single. So the operands get the sample's dtypes, and the rules have nothing left to decide.
void convert_as_sample(const Call& sample, Tensor& left, Tensor& right) {
  check_samples_fit(sample, sample.self, left);
  check_samples_fit(sample, sample.other, right);
  if (right.defined() && sample.other_dtype != sample.dtype) {
    if (!left.defined()) left = scalar_as_tensor(*sample.self.scalar(), sample.dtype);
    left = left.to(sample.dtype).to(sample.other_dtype);
  } else if (left.defined()) {
    left = left.to(sample.dtype);
  }
  if (right.defined()) right = right.to(sample.other_dtype);
}

Results call_on_batch(const Invocation& given, const Batch& batch, const Call& sample) {
  Tensor left = batch.unwrap(given.self), right = batch.unwrap(given.other);
  c10::SymDimVector shape = sample.shape;
  shape.insert(shape.begin(), (batch.holds(given.self) ? left : right).sym_size(0));
  if (given.op.rules.follows_pytorch) convert_as_sample(sample, left, right);
  const bool flattens = batch.exceeds(given.op.rules);
  for (Tensor* operand : {&left, &right}) {
    if (flattens && operand->defined()) *operand = operand->expand_symint(shape).flatten(0, 1);
  }
  Results results =
      given.functional(tensor_or(left, given.self), tensor_or(right, given.other)).call();
  for (Tensor& result : results) {
    if (flattens) result = result.reshape_symint(shape);
    result = batch.wrap(result.to(sample.result_dtype()));
  }
  return results;
}

void call_in_place(const Invocation& given, const Batch& batch, const Call& sample) {
  given.op.rules.check_destination(sample, *given.destination, given.form);
  TORCH_CHECK(batch.holds(given.self) || !batch.holds(given.other), given.op.name,
              ": under vmap, self must be batched to be divided in place by a batched other");
  if (batch.exceeds(given.op.rules)) {
    given.destination->copy_(given.functional().call()[0]);
    return;
  }
  const c10::impl::ExcludeDispatchKeyGuard guard(c10::DispatchKey::FuncTorchBatched);
  const Tensor values = batch.unwrap(given.self), other = batch.unwrap(given.other);
  Invocation{given.op, values, tensor_or(other, given.other), given.mode, given.form, &values}
      .call();
}

Results run_batched(c10::DispatchKeySet, const Invocation& given) {
  const Batch batch(given);
  const Call sample = given.op.rules.check(given);
  if (given.form == Form::InPlace) {
    call_in_place(given, batch, sample);
    return {};
  }
  const c10::impl::ExcludeDispatchKeyGuard guard(c10::DispatchKey::FuncTorchBatched);
  if (!batch.holds(given.self) && !batch.holds(given.other)) return given.call();
  return call_on_batch(given, batch, sample);
}

// vmap has no out= for any operator.
const Layer vmap_layer({c10::DispatchKey::FuncTorchBatched}, run_batched,
                       [](const Overload& overload) { return overload.form != Form::Out; });

}  // namespace
}  // namespace divv3::transforms
