// vmap: the rules see one sample, and then the whole batch is one call.
// torch.library.register_vmap could not do that, nor serve an operator that mutates.
#include <ATen/functorch/PlumbingHelper.h>
#include <ATen/ops/_assert_async.h>
#include <ATen/ops/stack.h>

#include "ops/layer.h"
#include "rules/operands.h"
#include "rules/rules.h"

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

  // For a tensor.
  Tensor sample(const Operand& operand, int64_t index) const {
    const auto [value, batch_dim] = at::functorch::unwrapTensorAtLevel(*operand.tensor(), level_);
    return batch_dim ? value.select(*batch_dim, index) : value;
  }

  Tensor wrap(const Tensor& result) const { return at::functorch::makeBatched(result, 0, level_); }
  bool exceeds(const Rules& rules) const { return rank_ == rules.max_rank; }

 private:
  int64_t rank_, level_;
};

Operand tensor_or(const Tensor& tensor, const Operand& scalar) {
  return tensor.defined() ? tensor : scalar;
}

// Promotion heeds a 0-dim tensor less than one with dimensions, which a batch of them has. That
// matters only beside a tensor of its own category. Both then get the sample's working dtype, and
// the results are narrowed here.
bool promotes_differently(const Call& sample, const Batch& batch) {
  const auto category = [](const Operand& operand) {
    return c10::isComplexType(operand.dtype()) || c10::isFloatingType(operand.dtype());
  };
  const auto gains_a_dimension = [&](const Operand& operand) {
    return batch.holds(operand) && operand.sizes().empty();
  };
  return sample.self.tensor() && sample.other.tensor() &&
         category(sample.self) == category(sample.other) &&
         (gains_a_dimension(sample.self) || gains_a_dimension(sample.other));
}

// As the CPU's back end would for each sample. MIN by -1 wraps, so only a sample counts whose
// operands do not fit.
void check_range(const Call& sample, const Tensor& left, const Tensor& right,
                 const Tensor& result) {
  const auto fits = [&](const Tensor& wide) {
    return wide.to(sample.dtype).to(wide.scalar_type()).eq(wide);
  };
  at::_assert_async(
      fits(result).logical_or(fits(left).logical_and(fits(right)))._is_all_true(),
      c10::str(sample.op.name, ": a result does not fit dtype ", dtype_name(sample.dtype)));
}

Results call_for_each_sample(const Invocation& given, const Batch& batch, int64_t samples) {
  std::vector<Tensor> pieces[kMostOutputs];
  for (int64_t index = 0; index < samples; ++index) {
    const Results results =
        given.functional(batch.sample(given.self, index), batch.sample(given.other, index)).call();
    for (size_t i = 0; i < results.size(); ++i) pieces[i].push_back(results[i]);
  }
  Results results;
  for (int i = 0; i < traits_of(given.kind()).outputs(); ++i)
    results.push_back(batch.wrap(at::stack(pieces[i])));
  return results;
}

Results call_on_batch(const Invocation& given, const Batch& batch, const Call& sample) {
  Tensor left = batch.unwrap(given.self), right = batch.unwrap(given.other);
  c10::SymDimVector shape = sample.shape;
  shape.insert(shape.begin(), (batch.holds(given.self) ? left : right).sym_size(0));
  const bool converts = promotes_differently(sample, batch);
  // There narrowing would round a second time, or no dtype holds both operands.
  if (converts && (sample.traits().steps == Steps::ToOdd || sample.by_magnitudes) && shape[0] > 0)
    return call_for_each_sample(given, batch, shape[0].guard_int(__FILE__, __LINE__));
  if (converts) {
    left = left.to(sample.working_dtype);
    right = right.to(sample.working_dtype);
  }
  const bool flattens = batch.exceeds(given.op.rules);
  for (Tensor* operand : {&left, &right}) {
    if (flattens && operand->defined()) *operand = operand->expand_symint(shape).flatten(0, 1);
  }
  Results results =
      given.functional(tensor_or(left, given.self), tensor_or(right, given.other)).call();
  for (Tensor& result : results) {
    if (converts && sample.checks_range && sample.device.is_cpu())
      check_range(sample, left, right, result);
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
