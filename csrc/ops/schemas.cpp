// Exported programs hold these schemas: one may only gain arguments with defaults.
#include "ops/operators.h"

namespace divv3 {
namespace {

// The commonest overload comes first: torch.ops tries them in this order, and a miss is slow.
template <class Op>
void define(torch::Library& library, const std::string& options = "") {
  const std::string name = Op::kName;
  const auto def = [&](const std::string& schema) {
    // No `inplace` or `out` tag: with one, PyTorch trips over the argument name `mode`.
    library.def(schema.c_str(), {at::Tag::pointwise, at::Tag::pt2_compliant_tag});
    if constexpr (!Op::kFollowsPyTorch) {
      // PyTorch's fallbacks for these keys would copy a lazily conjugated or negated input.
      const std::string overload = schema.substr(0, schema.find('('));
      for (const auto key : {c10::DispatchKey::Conjugate, c10::DispatchKey::Negative}) {
        library.impl(overload.c_str(), torch::dispatch(key, torch::CppFunction::makeFallthrough()));
      }
    }
  };
  const std::string tensor = " self, Tensor other" + options;
  const std::string scalar = " self, Scalar other" + options;
  const std::string out = ", *, Tensor(a!) out) -> Tensor(a!)";
  def(name + "(Tensor" + tensor + ") -> Tensor");
  def(name + ".Scalar(Tensor" + scalar + ") -> Tensor");
  def(name + ".out(Tensor" + tensor + out);
  def(name + ".Scalar_out(Tensor" + scalar + out);
  if constexpr (Op::kHasInPlace) {
    def(name + "_(Tensor(a!)" + tensor + ") -> Tensor(a!)");
    def(name + "_.Scalar(Tensor(a!)" + scalar + ") -> Tensor(a!)");
  }
}

}  // namespace

// A fragment, so that other packages can also bring CANN operators to this namespace.
TORCH_LIBRARY_FRAGMENT(cann, library) {
  define<DivV3>(library, ", int mode=0");
  define<RealDiv>(library);
  define<Greater>(library);
  library.def("reshape(Tensor(a) self, SymInt[] shape) -> Tensor(a)", {at::Tag::pt2_compliant_tag});
}

// Private: traced graphs of the drop-in hold `div`, so it is as stable as the schemas above.
TORCH_LIBRARY_FRAGMENT(torch_divv3, library) {
  define<TorchDiv>(library, ", int mode");
  library.def(
      "quotient_gradients(Tensor grad, Tensor dividend, Tensor divisor, bool for_dividend) -> "
      "(Tensor, Tensor)");
}

}  // namespace divv3
