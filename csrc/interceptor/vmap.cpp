#include "interceptor/vmap.h"

#include "interceptor/exact.h"
#include "interceptor/overloads.h"

namespace divv3::interceptor {
namespace {

using at::Scalar;
using at::Tensor;
using c10::DispatchKeySet;

template <class... Rounding>
class UnderVmap {
 public:
  UnderVmap(const c10::OperatorHandle& theirs, int64_t mode)
      : theirs_(theirs.typed<Signature>()), mode_(mode) {}

  Tensor operator()(DispatchKeySet keys, const Tensor& self, const Tensor& other,
                    Rounding... rounding) {
    const int64_t mode = mode_for(mode_, rounding...);
    if (is_enabled(Switch::Exact) && mode >= 0 && self.dtype() != other.dtype() &&
        (is_single_in_each_sample(self) || is_single_in_each_sample(other))) {
      Scalar left, right;
      const Invocation given{operator_of(Switch::Exact), unwrapped(self, left),
                             unwrapped(other, right), mode};
      if (passes_the_rules(given)) {
        Tensor result = given.call()[0];
        count_taken_call(Switch::Exact);
        return result;
      }
    }
    constexpr DispatchKeySet kBelow(DispatchKeySet::FULL_AFTER,
                                    c10::DispatchKey::FuncTorchVmapMode);
    return theirs_.redispatch(keys & kBelow, self, other, rounding...);
  }

 private:
  using Signature = Tensor(const Tensor&, const Tensor&, Rounding...);

  static bool is_single_in_each_sample(const Tensor& tensor) {
    return tensor.key_set().has(c10::DispatchKey::FuncTorchBatched) && tensor.dim() == 0 &&
           (tensor.is_cpu() || tensor.is_privateuseone());
  }

  const c10::TypedOperatorHandle<Signature> theirs_;
  const int64_t mode_;
};

}  // namespace

// The overloads for scalars convert nothing.
torch::Library* intercept_under_vmap() {
  auto* library = new torch::Library(torch::Library::IMPL, "aten",
                                     c10::DispatchKey::FuncTorchVmapMode, __FILE__, __LINE__);
  intercept<UnderVmap<>>(*library, "div.Tensor", mode_of(DivisionKind::Real));
  intercept<UnderVmap<RoundingMode>>(*library, "div.Tensor_mode", mode_of(DivisionKind::Real));
  intercept<UnderVmap<>>(*library, "floor_divide", mode_of(DivisionKind::ExactFloor));
  intercept<UnderVmap<>>(*library, "remainder.Tensor", mode_of(DivisionKind::Remainder));
  intercept<UnderVmap<>>(*library, "fmod.Tensor", mode_of(DivisionKind::Fmod));
  return library;
}

}  // namespace divv3::interceptor
