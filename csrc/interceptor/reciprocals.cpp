#include "interceptor/reciprocals.h"

#include <ATen/ops/_local_scalar_dense_native.h>
#include <ATen/ops/mul_ops.h>
#include <ATen/ops/reciprocal_ops.h>
#include <torch/library.h>

#include "interceptor/interceptor.h"
#include "rules/operands.h"

namespace divv3::interceptor {
namespace {

using WeakTensor = c10::weak_intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>;

struct Reciprocal {
  WeakTensor divisor, result;
};

thread_local std::optional<Reciprocal> latest_reciprocal;

at::Tensor take_reciprocal(c10::DispatchKeySet keys, const at::Tensor& divisor) {
  at::Tensor result = at::_ops::reciprocal::redispatch(keys & kDeviceKeys, divisor);
  if (current_observer())
    latest_reciprocal = {WeakTensor(divisor.getIntrusivePtr()),
                         WeakTensor(result.getIntrusivePtr())};
  return result;
}

at::Tensor multiply(c10::DispatchKeySet keys, const at::Tensor& self, const at::Tensor& other) {
  at::Tensor product = at::_ops::mul_Tensor::redispatch(keys & kDeviceKeys, self, other);
  const std::optional<Reciprocal> latest = std::exchange(latest_reciprocal, std::nullopt);
  const Observer* const observer = latest ? current_observer() : nullptr;
  if (!observer || latest->result.lock() != self.getIntrusivePtr()) return product;
  const at::Tensor divisor(latest->divisor.lock());
  if (!divisor.defined() || !other.unsafeGetTensorImpl()->is_wrapped_number() || !other.is_cpu())
    return product;
  Observation seen{traits_of(DivisionKind::Real).name, at::native::_local_scalar_dense_cpu(other),
                   without_names(divisor), without_names(product)};
  seen.fault = "multiplies by the reciprocal";
  seen.is_product = true;
  seen.reason = "it is a product with a reciprocal";
  unobserved([&] { observer->record(seen); });
  return product;
}

}  // namespace

void observe_products_with_reciprocals() {
  static auto* const library = new torch::Library(
      torch::Library::IMPL, "aten", c10::DispatchKey::BackendSelect, __FILE__, __LINE__);
  library->impl("reciprocal", TORCH_FN(take_reciprocal));
  library->impl("mul.Tensor", TORCH_FN(multiply));
}

}  // namespace divv3::interceptor
