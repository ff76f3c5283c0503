// The checks and shape rules that every device shares.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/core/SymIntArrayRef.h>
#include <c10/util/DimVector.h>

#include "ops/operators.h"

namespace divv3 {

inline constexpr int64_t kMaxRank = 8;

// A call that has passed the checks. It borrows its tensors.
struct Call {
  Operation operation;
  const at::Tensor& self;
  const at::Tensor* other;  // null when the second operand is `number`
  // For an integer `self` it fits the dtype, and is not zero when it divides.
  at::Scalar number;
  // `greater` with a number below the dtype's range, for which no `number` can stand.
  bool always_true;

  // Of the result.
  c10::SymDimVector shape;
  at::ScalarType dtype;
  at::Device device;

  bool divides_integers() const {
    return operation.arithmetic != Arithmetic::Greater && c10::isIntegralType(dtype, false);
  }
};

C10_EXPORT Call check_call(Operation operation, const at::Tensor& self, const at::Tensor& other);
C10_EXPORT Call check_call(Operation operation, const at::Tensor& self, const at::Scalar& other);

// Both only look. An `out` without elements passes whatever its shape: see resize_out.
C10_EXPORT void check_out(const Call& call, const at::Tensor& out);
C10_EXPORT void check_in_place(const Call& call);

// Gives an empty `out` the result's shape. Call it when nothing can be refused any more.
C10_EXPORT void resize_out(const Call& call, const at::Tensor& out);

// Dense strides that keep the inputs' order of dimensions. Compiled code relies on every device
// allocating its result with these.
C10_EXPORT c10::SymDimVector result_strides(const Call& call);

// Refuses a zero in a 0-dim CPU divisor, which costs no device a wait.
C10_EXPORT void check_host_divisor(const Call& call);

[[noreturn]] C10_EXPORT void refuse_zero_divisor(const char* name);

bool is_supported(at::ScalarType dtype);

// For an integer `number` and an integer `dtype`.
bool number_fits(const at::Scalar& number, at::ScalarType dtype);
void check_number_fits(const char* name, const char* argument, const at::Scalar& number,
                       at::ScalarType dtype);

}  // namespace divv3
