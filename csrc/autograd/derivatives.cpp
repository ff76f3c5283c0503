#include "autograd/derivatives.h"

#include <ATen/TensorSubclassLikeUtils.h>
#include <ATen/core/grad_mode.h>
#include <ATen/ops/zeros_like.h>

#include "ops/handles.h"

namespace divv3::autograd {
namespace {

using at::Tensor;

Tensor widened(Rule rule, const Tensor& tensor) {
  const bool widens =
      rule == Rule::Cann && tensor.defined() && c10::isReducedFloatingType(tensor.scalar_type());
  return widens ? tensor.to(at::kFloat) : tensor;
}

template <class Other>
Tensor divide(Rule rule, const Tensor& left, const Other& right) {
  if (rule == Rule::PyTorch) return left.div(right);
  return Handles<DivV3, Other, int64_t>::functional().call(left, right, 0);
}

// The one-pass kernel is invisible to autograd and to every transform, so none may be watching.
bool runs_in_one_pass(const Division& division, const Tensor& grad) {
  if (division.rule != Rule::Cann || at::GradMode::is_enabled() || !grad.is_floating_point())
    return false;
  for (const Tensor* tensor : {&grad, &division.dividend, &division.divisor}) {
    if (!tensor->is_cpu() || at::isTensorSubclassLike(*tensor) || tensor->_fw_grad(0).defined())
      return false;
  }
  return grad.numel() > 1;
}

}  // namespace

std::array<Tensor, 2> gradients(const Division& division, const Tensor& grad,
                                std::array<bool, 2> needed) {
  const Rule rule = division.rule;
  if (!division.divisor.defined()) return {divide(rule, grad, division.number.conj()), {}};
  // With nothing to sum, the kernel's own rounding from float32 is the only one.
  if (!needed[1] && !division.sums_dividend)
    return {divide(rule, grad, division.divisor.conj()), {}};
  if (needed[1] && runs_in_one_pass(division, grad)) {
    static const auto one_pass = find_operator<std::tuple<Tensor, Tensor>(
        const Tensor&, const Tensor&, const Tensor&, bool)>("torch_divv3::quotient_gradients", "");
    auto [for_dividend, for_divisor] =
        one_pass.call(grad, division.dividend, division.divisor, needed[0]);
    return {for_dividend, for_divisor};
  }
  const Tensor g = widened(rule, grad), y = widened(rule, division.divisor).conj();
  std::array<Tensor, 2> result;
  if (needed[0]) result[0] = divide(rule, g, y);
  if (needed[1]) {
    const Tensor quotient = divide(rule, widened(rule, division.dividend).conj(), y);
    result[1] = rule == Rule::PyTorch ? g.neg().mul(quotient.div(y))
                                      : divide(rule, g.neg().mul(quotient), y);
  }
  return result;
}

Tensor tangent(const Division& division, const Tensor& result, const Tensor& dividend_tangent,
               const Tensor& divisor_tangent) {
  const Rule rule = division.rule;
  if (rule == Rule::Zero) return at::zeros_like(result);
  const Tensor y = widened(rule, division.divisor);
  Tensor change = widened(rule, dividend_tangent);
  if (divisor_tangent.defined()) {
    const Tensor quotient = y.dtype() == division.divisor.dtype()
                                ? result
                                : divide(rule, widened(rule, division.dividend), y);
    const Tensor pull = widened(rule, divisor_tangent).mul(quotient);
    change = change.defined() ? change.sub(pull) : pull.neg();
  }
  change = change.to(widened(rule, result).scalar_type());
  return (y.defined() ? divide(rule, change, y) : divide(rule, change, division.number))
      .to(result.scalar_type());
}

}  // namespace divv3::autograd
