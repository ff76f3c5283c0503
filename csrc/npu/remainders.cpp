#include "npu/remainders.h"

#include "npu/routes.h"
#include "npu/steps.h"

namespace divv3::npu {
namespace {

using at::Tensor;

// In a dtype that the AI Core adds and multiplies. Only the low bits of a result are kept, so
// unsigned integers may go as signed ones.
Tensor for_arithmetic(const Tensor& integers) {
  return cast(as_signed(integers), integers.itemsize() <= 2 ? at::kInt : at::kLong);
}

// The floor, plus one where it leaves a remainder. Negating the dividend would overflow at MIN.
void integer_ceiling(const Tensor& x, const Tensor& y, const Tensor& out) {
  const Tensor floor = evaluate(out, out.scalar_type(), rounded_quotient, x, y, Rounding::Floor);
  const Tensor rest =
      for_arithmetic(evaluate(out, out.scalar_type(), integer_remainder, x, y, floor));
  const Tensor zero = cast(int64_constant(0, out.device()), rest.scalar_type());
  const Tensor is_inexact = evaluate(out, at::kBool, aclnn::NeTensor, rest, zero);
  narrow_into(out,
              evaluate(out, rest.scalar_type(), aclnn::Add, for_arithmetic(floor), is_inexact, 1));
}

}  // namespace

void rounded_quotient(const Tensor& x, const Tensor& y, Rounding rounding, const Tensor& out) {
  switch (rounding) {
    case Rounding::None: return divide_as(y.scalar_type(), x, y, CannMode::Real, out);
    case Rounding::Trunc: return divide_as(y.scalar_type(), x, y, CannMode::Trunc, out);
    case Rounding::Floor:
    case Rounding::PythonFloor: return divide_as(y.scalar_type(), x, y, CannMode::Floor, out);
    case Rounding::Ceil: return integer_ceiling(x, y, out);
    case Rounding::Nearest: TORCH_CHECK(false, "torch_divv3: no NPU route rounds to nearest");
  }
}

void integer_remainder(const Tensor& x, const Tensor& y, const Tensor& quotient,
                       const Tensor& out) {
  const Tensor dividend = for_arithmetic(x);
  const at::ScalarType dtype = dividend.scalar_type();
  const Tensor product =
      evaluate(out, dtype, aclnn::Mul, for_arithmetic(quotient), for_arithmetic(y));
  narrow_into(out, evaluate(out, dtype, aclnn::Sub, dividend, product, 1));
}

}  // namespace divv3::npu
