// The quotients of floats and complex numbers.
#include "npu/routes.h"
#include "npu/steps.h"

namespace divv3::npu {
namespace {

using at::Tensor;

void real_quotient(const Division& division, const Tensor& out) {
  by_one_operator(Operation::Real, division, out);
}

// In at least float32, as 16-bit floats are rounded only once.
Tensor wide_quotient(const Division& division, const Tensor& out) {
  const at::ScalarType wide = division.dtype == at::kDouble ? at::kDouble : at::kFloat;
  return evaluate(out, wide, real_quotient,
                  Division{cast(division.x, wide), cast(division.y, wide), wide});
}

// Where no one operator is right, the AI CPU rounds the quotient.
void rounded_floor(const Division& division, const Tensor& out) {
  if (by_one_operator(Operation::Floor, division, out)) return;
  finish_floats(out, at::kDouble, aclnn::Floor, cast(wide_quotient(division, out), at::kDouble));
}

// Trunc refuses float64.
void float_trunc(const Division& division, const Tensor& out) {
  if (by_one_operator(Operation::Trunc, division, out)) return;
  const bool has_float32_floor = exact_dtype(Operation::Floor, division.dtype).has_value();
  const Temporaries make{out, has_float32_floor ? at::kFloat : at::kDouble};
  const Tensor quotient = cast(wide_quotient(division, out), make.dtype);
  finish_floats(out, make.dtype, aclnn::SWhere, make.mask(aclnn::Gt, quotient, make.scalar(0)),
                make.values(aclnn::Floor, quotient), make.values(aclnn::Ceil, quotient));
}

void float_ceiling(const Division& division, const Tensor& out) {
  const Division mirrored{division.x, negated(division.y), division.dtype, division.rounds_to_odd};
  aclnn::Neg(evaluate(out, out.scalar_type(), exact_floor, mirrored), out);
}

void float_nearest(const Division& division, const Tensor& out) {
  Tensor quotient = wide_quotient(division, out);
  // An older chip's Round passes through int32, which holds the quotients of small integers.
  if (chip() == Chip::Other && c10::isFloatingType(division.dtype))
    quotient = cast(quotient, at::kDouble);
  finish_floats(out, quotient.scalar_type(), aclnn::Round, quotient);
}

}  // namespace

void float_quotient(const Division& division, Rounding rounding, const Tensor& out) {
  switch (rounding) {
    case Rounding::None: return real_quotient(division, out);
    case Rounding::Trunc: return float_trunc(division, out);
    case Rounding::Floor: return rounded_floor(division, out);
    case Rounding::ExactFloor: return exact_floor(division, out);
    case Rounding::Ceil: return float_ceiling(division, out);
    case Rounding::Nearest: return float_nearest(division, out);
  }
}

void quotient_or_zero(const Division& division, const Tensor& out) {
  const Tensor& y = division.y;
  if (y.is_cpu())
    return y.is_nonzero() ? real_quotient(division, out) : aclnn::InplaceFillScalar(out, 0);
  aclnn::SWhere(evaluate(y, at::kBool, aclnn::Eq, y, scalar_like(y, 0)),
                on_device(scalar_like(out, 0), out.device()),
                evaluate(out, out.scalar_type(), real_quotient, division), out);
}

}  // namespace divv3::npu
