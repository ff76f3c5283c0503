#include "npu/floats.h"

#include "npu/routes.h"
#include "npu/steps.h"

namespace divv3::npu {
namespace {

using at::Tensor;

void real_quotient(const Division& division, const Tensor& out) {
  by_one_operator(Operation::Real, division, out);
}

// The kernels of the AI CPU that round a float64 quotient are not public.
void float_floor(const Division& division, const Tensor& out) {
  if (by_one_operator(Operation::Floor, division, out)) return;
  aclnn::Floor(evaluate(out, at::kDouble, real_quotient, division), out);
}

// Trunc refuses float64.
void float_trunc(const Division& division, const Tensor& out) {
  if (by_one_operator(Operation::Trunc, division, out)) return;
  const Tensor quotient = evaluate(out, at::kDouble, real_quotient, division);
  aclnn::SWhere(evaluate(out, at::kBool, aclnn::Gt, quotient, number_like(quotient, 0)),
                evaluate(out, at::kDouble, aclnn::Floor, quotient),
                evaluate(out, at::kDouble, aclnn::Ceil, quotient), out);
}

void float_ceiling(const Division& division, const Tensor& out) {
  const Division mirrored{division.x, negated(division.y), division.dtype};
  aclnn::Neg(evaluate(out, out.scalar_type(), float_floor, mirrored), out);
}

// Round casts nothing (aclnn_round.cpp:47).
void float_nearest(const Division& division, const Tensor& out) {
  const at::ScalarType wide = division.dtype == at::kDouble ? at::kDouble : at::kFloat;
  const Division widened{cast(division.x, wide), cast(division.y, wide), wide};
  const Tensor quotient = evaluate(out, wide, real_quotient, widened);
  if (out.scalar_type() == wide) return aclnn::Round(quotient, out);
  aclnn::InplaceCopy(out, evaluate(out, wide, aclnn::Round, quotient));
}

}  // namespace

void float_quotient(const Division& division, Rounding rounding, const Tensor& out) {
  switch (rounding) {
    case Rounding::None: return real_quotient(division, out);
    case Rounding::Trunc: return float_trunc(division, out);
    case Rounding::Floor:
    case Rounding::PythonFloor: return float_floor(division, out);
    case Rounding::Ceil: return float_ceiling(division, out);
    case Rounding::Nearest: return float_nearest(division, out);
  }
}

void quotient_or_zero(const Division& division, const Tensor& out) {
  const Tensor& y = division.y;
  if (y.is_cpu())
    return y.is_nonzero() ? real_quotient(division, out) : aclnn::InplaceFillScalar(out, 0);
  aclnn::SWhere(evaluate(y, at::kBool, aclnn::EqNumber, y, number_like(y, 0)),
                on_device(number_like(out, 0), out.device()),
                evaluate(out, out.scalar_type(), real_quotient, division), out);
}

}  // namespace divv3::npu
