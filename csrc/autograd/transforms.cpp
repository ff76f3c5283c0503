// vmap, functionalization and autocast: each rewrites a call and re-enters the dispatcher.
#include <ATen/functorch/PlumbingHelper.h>
#include <ATen/ops/result_type_native.h>

#include "ops/checks.h"
#include "ops/handles.h"

namespace divv3::autograd {
namespace {

using at::Tensor;
using c10::DispatchKey;

int64_t rank_of(const Tensor& tensor) { return tensor.dim(); }
int64_t rank_of(const at::Scalar&) { return 0; }

// Unwraps one level of vmap, with the batch dimension in front of all that a sample broadcasts
// over.
class Batch {
 public:
  template <class Other>
  Batch(const Tensor& self, const Other& other) : rank_(std::max(self.dim(), rank_of(other))) {
    const auto layer = at::functorch::maybeCurrentDynamicLayer();
    TORCH_CHECK(layer, "a batched tensor was used outside of its vmap");
    level_ = layer->layerId();
  }

  bool holds(const Tensor& tensor) const { return at::functorch::isBatchedAtLevel(tensor, level_); }
  bool holds(const at::Scalar&) const { return false; }

  const at::Scalar& unwrap(const at::Scalar& number) const { return number; }
  Tensor unwrap(const Tensor& tensor) const {
    auto [value, batch_dim] = at::functorch::unwrapTensorAtLevel(tensor, level_);
    if (!batch_dim) return value;
    value = value.movedim(*batch_dim, 0);
    while (value.dim() <= rank_) value = value.unsqueeze(1);
    return value;
  }

  Tensor wrap(const Tensor& result) const { return at::functorch::makeBatched(result, 0, level_); }
  bool exceeds_max_rank() const { return rank_ == kMaxRank; }

 private:
  int64_t rank_, level_;
};

template <class Op, class Other, class... Options>
struct Batched : Serves<true, false> {
  using Next = Handles<Op, Other, Options...>;

  static Tensor functional(const Tensor& self, const Other& other, Options... options) {
    const c10::impl::ExcludeDispatchKeyGuard guard(DispatchKey::FuncTorchBatched);
    const Batch batch(self, other);
    if (!batch.holds(self) && !batch.holds(other))
      return Next::functional().call(self, other, options...);
    Tensor left = batch.unwrap(self);
    Other right = batch.unwrap(other);
    if constexpr (Op::kFollowsPyTorch) {
      // Promotion ranks 0-dim tensors lower, and a batch of them is no longer one.
      if (self.dim() == 0 || (kIsTensor<Other> && rank_of(other) == 0)) {
        const at::ScalarType dtype = at::native::result_type(self, other);
        left = left.to(dtype);
        if constexpr (kIsTensor<Other>) {
          if (batch.holds(other)) right = right.to(dtype);
        }
      }
    } else {
      const Call sample = check_call(Op::operation(options...), self, other);
      if (batch.exceeds_max_rank()) {
        c10::SymDimVector shape = sample.shape;
        if constexpr (kIsTensor<Other>) {
          shape.insert(shape.begin(), (batch.holds(self) ? left : right).sym_size(0));
          right = right.expand_symint(shape).flatten(0, 1);
        } else {
          shape.insert(shape.begin(), left.sym_size(0));
        }
        left = left.expand_symint(shape).flatten(0, 1);
        return batch.wrap(Next::functional().call(left, right, options...).reshape_symint(shape));
      }
    }
    return batch.wrap(Next::functional().call(left, right, options...));
  }

  static Tensor& in_place(Tensor& self, const Other& other, Options... options) {
    const Batch batch(self, other);
    check_in_place(check_call(Op::operation(options...), self, other));
    TORCH_CHECK(batch.holds(self) || !batch.holds(other), Op::kName,
                ": under vmap, self must be batched to be divided in place by a batched other");
    if (batch.exceeds_max_rank())
      return self.copy_(Next::functional().call(self, other, options...));
    const c10::impl::ExcludeDispatchKeyGuard guard(DispatchKey::FuncTorchBatched);
    Tensor values = batch.unwrap(self);
    Next::in_place().call(values, batch.unwrap(other), options...);
    return self;
  }
};

// PyTorch cannot functionalize a custom operator whose output aliases an input.
template <class Op, class Other, class... Options>
struct Functionalized : Serves<false> {
  using Next = Handles<Op, Other, Options...>;

  static Tensor& out(const Tensor& self, const Other& other, Options... options, Tensor& out) {
    if constexpr (!Op::kFollowsPyTorch)
      check_out(check_call(Op::operation(options...), self, other), out);
    const Tensor result = Next::functional().call(self, other, options...);
    TORCH_CHECK(c10::canCast(result.scalar_type(), out.scalar_type()), "result type ",
                result.scalar_type(), " can't be cast to the desired output type ",
                out.scalar_type());
    if (out.sym_sizes() != result.sym_sizes()) out.resize__symint(result.sym_sizes());
    return out.copy_(result);
  }

  static Tensor& in_place(Tensor& self, const Other& other, Options... options) {
    check_in_place(check_call(Op::operation(options...), self, other));
    return self.copy_(Next::functional().call(self, other, options...));
  }
};

// Autocast hands out 16-bit and 32-bit floats as it sees fit, so there they may be mixed.
template <class Op, class Other, class... Options>
struct Autocast : Serves<kIsTensor<Other>, false, false> {
  static Tensor functional(const Tensor& self, const Tensor& other, Options... options) {
    const c10::impl::ExcludeDispatchKeyGuard guard(c10::autocast_dispatch_keyset);
    const auto& next = Handles<Op, Other, Options...>::functional();
    if (!self.is_floating_point() || !other.is_floating_point())
      return next.call(self, other, options...);
    const at::ScalarType dtype = c10::promoteTypes(self.scalar_type(), other.scalar_type());
    return next.call(self.to(dtype), other.to(dtype), options...);
  }
};

}  // namespace

TORCH_LIBRARY_IMPL(cann, FuncTorchBatched, library) { register_cann_operators<Batched>(library); }
TORCH_LIBRARY_IMPL(torch_divv3, FuncTorchBatched, library) {
  register_operator<Batched, TorchDiv>(library);
}

TORCH_LIBRARY_IMPL(cann, Functionalize, library) {
  register_cann_operators<Functionalized>(library);
}
TORCH_LIBRARY_IMPL(torch_divv3, Functionalize, library) {
  register_operator<Functionalized, TorchDiv>(library);
}

TORCH_LIBRARY_IMPL(cann, AutocastCPU, library) { register_cann_operators<Autocast>(library); }
TORCH_LIBRARY_IMPL(cann, AutocastCUDA, library) { register_cann_operators<Autocast>(library); }
TORCH_LIBRARY_IMPL(cann, AutocastMPS, library) { register_cann_operators<Autocast>(library); }
TORCH_LIBRARY_IMPL(cann, AutocastXPU, library) { register_cann_operators<Autocast>(library); }
TORCH_LIBRARY_IMPL(cann, AutocastPrivateUse1, library) {
  register_cann_operators<Autocast>(library);
}

}  // namespace divv3::autograd
