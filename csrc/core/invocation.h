// A call of an operator in one shape, whichever overload it came by. It borrows its arguments.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/util/SmallVector.h>

#include "core/operator.h"

namespace divv3 {

// A tensor, or a Python scalar.
class Operand {
 public:
  Operand(const at::Tensor& tensor) : tensor_(&tensor) {}
  Operand(const at::Scalar& scalar) : scalar_(&scalar), is_known_(!scalar.isSymbolic()) {}

  // Stands for any scalar of the same kind.
  static Operand any_like(const at::Scalar& example) {
    Operand operand(example);
    operand.is_known_ = false;
    return operand;
  }

  // Exactly one is not null.
  const at::Tensor* tensor() const { return tensor_; }
  const at::Scalar* scalar() const { return scalar_; }

  bool is_scalar() const { return scalar_; }
  // Null for a tensor, and for a scalar that is only known when the program runs.
  const at::Scalar* value() const { return is_known_ ? scalar_ : nullptr; }

  at::ScalarType dtype() const { return scalar_ ? scalar_->type() : tensor_->scalar_type(); }
  c10::SymIntArrayRef sizes() const {
    return scalar_ ? c10::SymIntArrayRef() : tensor_->sym_sizes();
  }

 private:
  const at::Tensor* tensor_ = nullptr;
  const at::Scalar* scalar_ = nullptr;
  bool is_known_ = false;
};

enum class Form { Functional, Out, InPlace };

// Empty for a form that writes to a destination.
using Results = c10::SmallVector<at::Tensor, kMostOutputs>;

struct Invocation {
  const Operator& op;
  Operand self, other;
  int64_t mode = 0;
  Form form = Form::Functional;
  const at::Tensor* destination = nullptr;  // `out`, or `self` in place

  DivisionKind kind() const { return op.mode(mode).kind; }
  Invocation functional(Operand left, Operand right) const { return {op, left, right, mode}; }
  Invocation functional() const { return functional(self, other); }

  // Enter the dispatcher from the top, or go on with these keys.
  C10_EXPORT Results call() const;
  C10_EXPORT Results redispatch(c10::DispatchKeySet keys) const;
};

}  // namespace divv3
