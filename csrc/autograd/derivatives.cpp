#include "autograd/derivatives.h"

#include <ATen/OpMathType.h>
#include <ATen/TensorSubclassLikeUtils.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/core/grad_mode.h>
#include <ATen/ops/scalar_tensor.h>
#include <ATen/ops/where.h>
#include <ATen/ops/zeros_like.h>

#include "rules/rules.h"
#include "rules/sizes.h"

namespace divv3::autograd {
namespace {

using at::Tensor;

Tensor drop_in_divide(const Value& left, const Value& right,
                      DivisionKind kind = DivisionKind::Real) {
  static const Operator& div = find_operator("torch_divv3::div");
  return Invocation{div, left.operand(), right.operand(), div.mode_number(kind)}.call()[0];
}

Value conjugate(const Value& value) {
  return value.tensor.defined() ? Value(value.tensor.conj()) : value.scalar.conj();
}

// Our formula and kernels, in float32 for 16-bit floats: g / y and -g * (x / y) / y.
struct CannQuotient {
  static Tensor divide(const Tensor& left, const Value& right) {
    static const Operator& div_v3 = find_operator("cann::div_v3");
    return Invocation{div_v3, left, right.operand()}.call()[0];
  }

  static Tensor widened(const Tensor& tensor) {
    return tensor.defined() && c10::isReducedFloatingType(tensor.scalar_type())
               ? tensor.to(at::kFloat)
               : tensor;
  }

  // The one-pass kernel is invisible to autograd and to every transform, so none may be watching.
  static bool runs_in_one_pass(const Tensor& grad, const Tensor& x, const Tensor& y) {
    if (at::GradMode::is_enabled() || !grad.is_floating_point()) return false;
    for (const Tensor* tensor : {&grad, &x, &y}) {
      if (!tensor->is_cpu() || at::isTensorSubclassLike(*tensor) || tensor->_fw_grad(0).defined())
        return false;
    }
    return grad.numel() > 1;
  }

  static Both<Tensor> in_one_pass(const Tensor& grad, const Tensor& x, const Tensor& y,
                                  bool for_dividend) {
    using Kernel = std::tuple<Tensor, Tensor>(const Tensor&, const Tensor&, const Tensor&, bool);
    static const auto kernel = c10::Dispatcher::singleton()
                                   .findSchemaOrThrow("torch_divv3::quotient_gradients", "")
                                   .typed<Kernel>();
    auto [first, second] = kernel.call(grad, x, y, for_dividend);
    return {std::move(first), std::move(second)};
  }

  // On an NPU each conversion is a kernel and a temporary. Both factors of -(g / y) * (x / y) are
  // results in their own right, so no step overflows 16 bits before one of those does.
  static Both<Tensor> without_widening(const Tensor& grad, const Tensor& x, const Tensor& y,
                                       bool for_dividend) {
    const Tensor first = divide(grad, y), opposite = divide(x, y.neg());
    return {for_dividend ? first : Tensor(), first.mul(opposite)};
  }

  static Both<Tensor> gradients(const Primals& primals, const Tensor& grad, Both<bool> needed) {
    if (primals.divisor.is_scalar()) return {divide(grad, conjugate(primals.divisor)), {}};
    // Hooks may give a saved tensor back in another dtype.
    const auto restored = [&](const Value& saved) {
      return saved.tensor.to(grad.scalar_type()).conj();
    };
    const Tensor y = restored(primals.divisor);
    const bool stays_narrow =
        grad.is_privateuseone() && c10::isReducedFloatingType(grad.scalar_type());
    if (!needed[1]) {
      // With nothing to sum, the kernel's own rounding from float32 is the only one.
      const bool widens = primals.sums_dividend && !stays_narrow;
      return {widens ? divide(widened(grad), widened(y)) : divide(grad, y), {}};
    }
    const Tensor x = restored(primals.dividend);
    if (runs_in_one_pass(grad, x, y)) return in_one_pass(grad, x, y, needed[0]);
    if (stays_narrow) return without_widening(grad, x, y, needed[0]);
    const Tensor g = widened(grad), wide_y = widened(y);
    Tensor products = g.mul(divide(widened(x), wide_y));
    // All terms of a sum share the last division. An empty sum is 0 even for a zero divisor.
    if (!products.is_nested() && !known_equal(y.sym_numel(), products.sym_numel()) &&
        !known_equal(products.sym_numel(), 0))
      products = products.sum_to_size_symint(y.sym_sizes());
    // The sign goes to the divisor, which is often the smaller tensor.
    const Tensor second = divide(products, wide_y.neg());
    return {needed[0] ? divide(g, wide_y) : Tensor(), second};
  }
};

// ATen would round it to 16 bits first.
bool narrows_an_operand(const Value& left, const Value& right) {
  const at::ScalarType dtype = promoted_dtype(DivisionKind::Real, left.operand(), right.operand());
  return c10::isReducedFloatingType(dtype) &&
         (left.tensor.scalar_type() != dtype ||
          (!right.is_scalar() && right.tensor.scalar_type() != dtype));
}

// torch.div's own formula and roundings: g / y and -g * ((x / y) / y).
struct PyTorchQuotient {
  // ATen's division where it has the same bits, since Inductor fuses it on every device.
  static Tensor divide(const Value& left, const Value& right) {
    if (left.is_scalar() || left.tensor.is_complex() || narrows_an_operand(left, right))
      return drop_in_divide(left, right);
    return right.is_scalar() ? left.tensor.div(right.scalar) : left.tensor.div(right.tensor);
  }

  static Tensor widened(const Tensor& tensor) { return tensor; }

  static Both<Tensor> gradients(const Primals& primals, const Tensor& grad, Both<bool> needed) {
    const Value y = conjugate(primals.divisor);
    return {
        needed[0] ? divide(grad, y) : Tensor(),
        needed[1] ? grad.neg().mul(divide(divide(conjugate(primals.dividend), y), y)) : Tensor()};
  }
};

// (dx - dy * (x / y)) / y
template <class Formula>
Tensor quotient_tangent(const Primals& primals, const Tensor& result,
                        const Both<Tensor>& tangents) {
  const Value y =
      primals.divisor.is_scalar() ? primals.divisor : Formula::widened(primals.divisor.tensor);
  Tensor change = Formula::widened(tangents[0]);
  if (tangents[1].defined()) {
    const Tensor quotient = y.tensor.dtype() == primals.divisor.tensor.dtype()
                                ? result
                                : Formula::divide(Formula::widened(primals.dividend.tensor), y);
    const Tensor pull = Formula::widened(tangents[1]).mul(quotient);
    change = change.defined() ? change.sub(pull) : pull.neg();
  }
  return Formula::divide(change.to(Formula::widened(result).scalar_type()), y)
      .to(result.scalar_type());
}

// A remainder is x - q * y, where the rounded quotient q is flat. This gives q. For fmod it is the
// trunc of the exact quotient, which the trunc of the rounded one can exceed.
Tensor quotient_taken_away(Derivative derivative, const Primals& primals) {
  const auto floor = [&](const Tensor& divisor) {
    return derivative == Derivative::FmodInAten
               ? primals.dividend.tensor.div(divisor, "floor")
               : drop_in_divide(primals.dividend, divisor, DivisionKind::ExactFloor);
  };
  const Tensor& y = primals.divisor.tensor;
  const Tensor floored = floor(y);
  if (derivative == Derivative::Remainder) return floored;
  return at::where(floored.lt(0), floor(y.neg()).neg(), floored);
}

Both<Tensor> remainder_gradients(Derivative derivative, const Primals& primals, const Tensor& grad,
                                 Both<bool> needed) {
  if (!needed[1]) return {grad, {}};
  return {needed[0] ? grad : Tensor(), grad.neg().mul(quotient_taken_away(derivative, primals))};
}

Tensor remainder_tangent(Derivative derivative, const Primals& primals, const Tensor& result,
                         const Both<Tensor>& tangents) {
  Tensor change = tangents[0];
  if (tangents[1].defined()) {
    const Tensor pull = tangents[1].mul(quotient_taken_away(derivative, primals));
    change = change.defined() ? change.sub(pull) : pull.neg();
  }
  return change.expand_as(result).to(result.scalar_type(), /*non_blocking=*/false, /*copy=*/true);
}

// A sparse gradient stays sparse where PyTorch can divide it: by a single value.
template <class Formula>
Both<Tensor> quotient_gradients(const Primals& primals, const Tensor& grad, Both<bool> needed) {
  if (grad.layout() == at::kStrided) return Formula::gradients(primals, grad, needed);
  const Value y = conjugate(primals.divisor);
  if (needed[1] || (y.tensor.defined() && y.tensor.dim() > 0))
    return Formula::gradients(primals, grad.to_dense(), needed);
  return {y.tensor.defined() ? grad.div(y.tensor.resolve_conj()) : grad.div(y.scalar), {}};
}

// div_no_nan's derivatives are those of 0 / 1 wherever the divisor is zero. `where` selects and
// does not multiply, so no infinity or NaN passes there in any derivative of any order.
class ZeroDivisors {
 public:
  ZeroDivisors(const Primals& primals, at::ScalarType dtype) : primals_(primals), dtype_(dtype) {
    const Tensor& y = primals.divisor.tensor;
    if (!primals.divisor.is_scalar())
      mask_ = (y.dim() == 0 ? y.to(at::toOpMathType(dtype)) : y).eq(0);
  }

  Both<Tensor> gradients(const Tensor& sparse_or_dense, Both<bool> needed) const {
    const Tensor grad =
        sparse_or_dense.layout() == at::kStrided ? sparse_or_dense : sparse_or_dense.to_dense();
    if (!mask_.defined()) return {by_scalar(grad, conjugate(primals_.divisor)), {}};
    return PyTorchQuotient::gradients(harmless_primals(), zeroed(grad), needed);
  }

  Tensor tangent(const Tensor& result, const Both<Tensor>& tangents) const {
    if (!mask_.defined()) return by_scalar(tangents[0].to(result.scalar_type()), primals_.divisor);
    return quotient_tangent<PyTorchQuotient>(harmless_primals(), result,
                                             {zeroed(tangents[0]), zeroed(tangents[1])});
  }

 private:
  static Tensor by_scalar(const Tensor& left, const Value& scalar) {
    static const Operator& div_no_nan = find_operator("torch_divv3::div_no_nan");
    return Invocation{div_no_nan, left, scalar.operand()}.call()[0];
  }

  Tensor zeroed(const Tensor& tensor) const {
    return tensor.defined() ? at::where(mask_, false, tensor) : tensor;
  }

  Primals harmless_primals() const {
    const Value& x = primals_.dividend;
    const Tensor dividend =
        x.tensor.defined() ? x.tensor : at::scalar_tensor(x.scalar, x.scalar.type());
    return {zeroed(dividend.to(dtype_)), at::where(mask_, true, primals_.divisor.tensor)};
  }

  const Primals& primals_;
  at::ScalarType dtype_;
  Tensor mask_;  // undefined for a scalar
};

}  // namespace

Both<bool> operands_used(Derivative derivative, Both<bool> needed) {
  switch (derivative) {
    case Derivative::Undefined:
    case Derivative::Zero: return {false, false};
    case Derivative::CannQuotient:
    case Derivative::PyTorchQuotient:
    case Derivative::QuotientOrZero: return {needed[1], true};
    case Derivative::Remainder:
    case Derivative::Fmod:
    case Derivative::FmodInAten: return {needed[1], needed[1]};
  }
  __builtin_unreachable();
}

Both<Tensor> gradients(Derivative derivative, const Primals& primals, const Tensor& grad,
                       Both<bool> needed) {
  switch (derivative) {
    case Derivative::Undefined:
    case Derivative::Zero: return {};
    case Derivative::CannQuotient: return quotient_gradients<CannQuotient>(primals, grad, needed);
    case Derivative::PyTorchQuotient:
      return quotient_gradients<PyTorchQuotient>(primals, grad, needed);
    case Derivative::QuotientOrZero:
      return ZeroDivisors(primals, grad.scalar_type()).gradients(grad, needed);
    case Derivative::Remainder:
    case Derivative::Fmod:
    case Derivative::FmodInAten: return remainder_gradients(derivative, primals, grad, needed);
  }
  __builtin_unreachable();
}

Tensor tangent(Derivative derivative, const Primals& primals, const Tensor& result,
               const Both<Tensor>& tangents) {
  switch (derivative) {
    case Derivative::Undefined: return {};
    case Derivative::Zero: return at::zeros_like(result);
    case Derivative::CannQuotient: return quotient_tangent<CannQuotient>(primals, result, tangents);
    case Derivative::PyTorchQuotient:
      return quotient_tangent<PyTorchQuotient>(primals, result, tangents);
    case Derivative::QuotientOrZero:
      return ZeroDivisors(primals, result.scalar_type()).tangent(result, tangents);
    case Derivative::Remainder:
    case Derivative::Fmod:
    case Derivative::FmodInAten: return remainder_tangent(derivative, primals, result, tangents);
  }
  __builtin_unreachable();
}

}  // namespace divv3::autograd
