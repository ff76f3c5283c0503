// The derivatives, in operators that re-enter the dispatcher and so serve every device.
#pragma once

#include <array>

#include "core/invocation.h"

namespace divv3::autograd {

// An Operand that owns what it refers to.
struct Value {
  Value() = default;
  Value(at::Tensor tensor) : tensor(std::move(tensor)) {}
  Value(at::Scalar scalar) : scalar(std::move(scalar)) {}
  explicit Value(const Operand& operand)
      : Value(operand.scalar() ? Value(*operand.scalar()) : Value(*operand.tensor())) {}

  bool is_scalar() const { return !tensor.defined(); }
  Operand operand() const { return tensor.defined() ? Operand(tensor) : scalar; }

  at::Tensor tensor;  // undefined for `scalar`
  at::Scalar scalar;
};

// Of the dividend and the divisor.
template <class T>
using Both = std::array<T, 2>;

struct Primals {
  Value dividend, divisor;
  bool sums_dividend = false;  // it was broadcast
};

// Which operands the gradients that are `needed` depend on.
Both<bool> operands_used(Derivative derivative, Both<bool> needed);

// A gradient is undefined if it is zero or not needed. It may still have the result's shape and a
// wider dtype: autograd's engine sums and converts it.
Both<at::Tensor> gradients(Derivative derivative, const Primals& primals, const at::Tensor& grad,
                           Both<bool> needed);

// Either of the `tangents` may be undefined.
at::Tensor tangent(Derivative derivative, const Primals& primals, const at::Tensor& result,
                   const Both<at::Tensor>& tangents);

}  // namespace divv3::autograd
