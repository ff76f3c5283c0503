// A call of an operator in one shape, whichever overload it came by. It borrows its arguments.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/util/SmallVector.h>

#include "ops/operator.h"

namespace divv3 {

// Note [Held numbers]
// Tracers fix the value of a Scalar argument, or refuse one that varies. So traced code may hold a
// number in a 0-dim CPU tensor, and call torch_divv3::with_numbers. It still counts as a number:
// it promotes as one, must fit an integer dtype, and is not narrowed to 16 bits.
class Operand {
 public:
  Operand(const at::Tensor& tensor, bool holds_number = false)
      : tensor_(&tensor), is_number_(holds_number) {}
  Operand(const at::Scalar& number) : scalar_(&number), is_number_(true) {}

  bool is_number() const { return is_number_; }
  // Null for a number.
  const at::Tensor* tensor() const { return is_number_ ? nullptr : tensor_; }
  // Null for a tensor, and for a number that is held or symbolic.
  const at::Scalar* value() const { return scalar_ && !scalar_->isSymbolic() ? scalar_ : nullptr; }

  // As it was passed: exactly one is not null.
  const at::Tensor* tensor_argument() const { return tensor_; }
  const at::Scalar* scalar_argument() const { return scalar_; }
  bool is_held() const { return is_number_ && tensor_; }

  at::ScalarType dtype() const { return scalar_ ? scalar_->type() : tensor_->scalar_type(); }
  c10::SymIntArrayRef sizes() const {
    return is_number_ ? c10::SymIntArrayRef() : tensor_->sym_sizes();
  }

 private:
  const at::Tensor* tensor_ = nullptr;
  const at::Scalar* scalar_ = nullptr;
  bool is_number_;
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

  Arithmetic arithmetic() const { return op.mode(mode).arithmetic; }
  Invocation functional(Operand left, Operand right) const { return {op, left, right, mode}; }
  Invocation functional() const { return functional(self, other); }

  // Enter the dispatcher from the top, or go on with these keys.
  C10_EXPORT Results call() const;
  C10_EXPORT Results redispatch(c10::DispatchKeySet keys) const;
};

}  // namespace divv3
