// cann::reshape: CANN's checks, then a view. Being composite, it is differentiable and traceable.
#include "ops/reshape.h"

#include <c10/util/safe_numerics.h>
#include <torch/library.h>

#include <optional>

#include "rules/sizes.h"

namespace divv3 {
namespace {

constexpr const char* kName = "cann::reshape";

c10::SymInt multiply_sizes(const c10::SymInt& product, const c10::SymInt& size,
                           c10::SymIntArrayRef shape) {
  const auto left = product.maybe_as_int(), right = size.maybe_as_int();
  int64_t unused;
  TORCH_CHECK(!left || !right || !c10::mul_overflows(*left, *right, &unused), kName, ": shape ",
              shape, " has more elements than 64 bits can count");
  return product * size;
}

void check_shape(const at::Tensor& self, c10::SymIntArrayRef shape) {
  c10::SymInt product = 1;
  bool inferred = false;
  for (const c10::SymInt& size : shape) {
    if (known_equal(size, -1)) {
      TORCH_CHECK(!inferred, kName, ": shape ", shape, " has more than one -1");
      inferred = true;
    } else {
      TORCH_CHECK(!known_less(size, 1), kName, ": shape ", shape, " has the size ", size,
                  ", but each must be positive or -1");
      product = multiply_sizes(product, size, shape);
    }
  }
  const c10::SymInt count = self.sym_numel();
  TORCH_CHECK(inferred ? expect_equal(count % product, 0) : expect_equal(count, product), kName,
              ": shape ", shape, " does not fit the ", count, " elements of self of shape ",
              self.sym_sizes());
}

}  // namespace

at::Tensor reshape(const at::Tensor& self, c10::SymIntArrayRef shape) {
  TORCH_CHECK(self.layout() == at::kStrided, kName,
              ": self must be a strided tensor, but has layout ", self.layout());
  TORCH_CHECK(self.is_contiguous(), kName, ": self of shape ", self.sym_sizes(), " and strides ",
              self.sym_strides(), " is not contiguous; call .contiguous() first");
  check_shape(self, shape);
  return self.view_symint(shape);
}

TORCH_LIBRARY_FRAGMENT(cann, library) {
  library.def("reshape(Tensor(a) self, SymInt[] shape) -> Tensor(a)", {at::Tag::pt2_compliant_tag});
}

TORCH_LIBRARY_IMPL(cann, CompositeImplicitAutograd, library) { library.impl("reshape", reshape); }
TORCH_LIBRARY_IMPL(cann, Functionalize, library) { library.impl("reshape", reshape); }
// On a batched tensor the checks see one sample, and `view` has a batching rule.
TORCH_LIBRARY_IMPL(cann, FuncTorchBatched, library) { library.impl("reshape", reshape); }

}  // namespace divv3
