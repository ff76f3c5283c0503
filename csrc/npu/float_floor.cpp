// The floor of the exact quotient of floats.
#include <limits>

#include "npu/comparisons.h"
#include "npu/routes.h"
#include "npu/steps.h"

namespace divv3::npu {
namespace {

using at::Tensor;

// Whether the remainder would take stages or the AI CPU, so that the floor is cheaper without it.
bool floors_by_residual(const Division& division) {
  return chip() == Chip::Ascend910B && division.dtype != at::kDouble;
}

// A divisor that is zero, infinite or NaN goes the way of a tensor, which has steps for those.
Division widened_for_floor(const Division& division, at::Device device) {
  const bool is_float32 = division.dtype != at::kDouble && chip() != Chip::Other;
  const at::ScalarType wide = is_float32 ? at::kFloat : at::kDouble;
  const Tensor y = cast(division.y, wide);
  return {cast(division.x, wide), division.ordinary_float() ? y : on_device(y, device), wide};
}

// Ends a floor: rounds `nearly_whole`, but keeps `quotient` for a zero divisor.
void round_unless_by_zero(const Tensor& nearly_whole, const Tensor& quotient, const Tensor& y,
                          const Tensor& out) {
  const Temporaries make{out, quotient.scalar_type()};
  if (y.is_cpu()) return finish_floats(out, make.dtype, aclnn::Round, nearly_whole);
  finish_floats(out, make.dtype, aclnn::SWhere,
                evaluate(y, at::kBool, aclnn::Eq, y, make.scalar(0)), quotient,
                make.values(aclnn::Round, nearly_whole));
}

// The exact quotient is its floor plus r / y, where r is Python's remainder. The rounded quotient
// is less than half a last place off, and r / y far less. So their difference is nearest to the
// floor. Where floats skip integers, it rounds back to the quotient.
void by_remainder(const Division& wide, const Tensor& remainder, bool were_narrower,
                  const Tensor& out) {
  const Temporaries make{out, wide.dtype};
  const auto divided = [&](const Tensor& dividend) {
    return make.values(by_one_operator, Operation::Real, Division{dividend, wide.y, wide.dtype});
  };
  const Tensor quotient = divided(wide.x);
  Tensor fraction = make.values(aclnn::Abs, divided(remainder));
  if (!wide.y.is_cpu()) {  // it may be infinite
    fraction = make.values(aclnn::SWhere, make.mask(aclnn::Eq, remainder, wide.y),
                           on_device(make.scalar(1), out.device()), fraction);
  }
  Tensor nearly_whole = make.values(aclnn::Sub, quotient, fraction, 1);
  if (were_narrower) {
    const Tensor is_beyond_float32 =
        make.mask(aclnn::Gt, make.values(aclnn::Abs, nearly_whole), make.scalar(0x1p24 + 0.5));
    nearly_whole = make.values(aclnn::SWhere, is_beyond_float32,
                               cast(cast(quotient, at::kFloat), at::kDouble), nearly_whole);
  }
  round_unless_by_zero(nearly_whole, quotient, wide.y, out);
}

// The upper and lower 12 bits of float32 values. A product of two halves is exact.
std::pair<Tensor, Tensor> halves(const Tensor& floats) {
  const Tensor bits = floats.view(at::kInt), mask = scalar_like(bits, -(1 << 12));
  if (floats.is_cpu()) {
    const Tensor upper = bits.bitwise_and(mask).view(at::kFloat);
    return {upper, floats.sub(upper)};
  }
  const Tensor upper = evaluate(bits, at::kInt, aclnn::AndScalar, bits, mask).view(at::kFloat);
  return {upper, evaluate(floats, at::kFloat, aclnn::Sub, floats, upper, 1)};
}

// x - whole * y, without a rounding: as in Dekker's product, each partial difference is a float.
Tensor exact_residual(const Temporaries& make, const Tensor& x, const Tensor& whole,
                      const Tensor& y, bool y_is_short) {
  constexpr double kLargest = std::numeric_limits<float>::max();
  // Zero times an infinite divisor would be NaN.
  const Tensor finite =
      y.is_cpu() ? y : evaluate(y, at::kFloat, aclnn::Clamp, y, -kLargest, kLargest);
  const auto [y_upper, y_lower] = y_is_short ? std::pair(finite, make.scalar(0)) : halves(finite);
  const auto [upper, lower] = halves(whole);
  Tensor residual = x;
  for (const Tensor& part : {upper, lower}) {
    for (const Tensor& factor : {y_upper, y_lower}) {
      if (!factor.is_cpu()) {
        residual = make.values(aclnn::Addcmul, residual, part, factor, -1);
      } else if (factor.is_nonzero()) {
        residual = make.values(aclnn::Sub, residual, part, factor.item());
      }
    }
  }
  return residual;
}

// The trunc of the rounded quotient is the floor, or one more if its residual opposes y. Taking 3/4
// off and rounding takes one off, except where floats skip integers.
void by_residual(const Division& wide, bool y_is_short, const Tensor& out) {
  const auto& [x, y, dtype] = wide;
  const Temporaries make{out, dtype};
  const Tensor whole = make.values(by_one_operator, Operation::Trunc, wide);
  const Tensor is_too_high = cast(opposes(exact_residual(make, x, whole, y, y_is_short), y), dtype);
  // x - x is NaN for an infinite dividend, which has no floor.
  const Tensor excess =
      make.values(aclnn::Add, evaluate(x, dtype, aclnn::Sub, x, x, 1), is_too_high, 0.75);
  round_unless_by_zero(make.values(aclnn::Sub, whole, excess, 1), whole, y, out);
}

bool is_computed_in_float64(const Division& narrow, const Division& wide) {
  return wide.dtype == at::kDouble && narrow.dtype != at::kDouble;
}

}  // namespace

void exact_floor(const Division& division, const Tensor& out) {
  const Division wide = widened_for_floor(division, out.device());
  if (floors_by_residual(division))
    return by_residual(wide, c10::isReducedFloatingType(division.dtype), out);
  by_remainder(wide, evaluate(out, wide.dtype, float_remainder, Operation::Remainder, wide),
               is_computed_in_float64(division, wide), out);
}

void float_divmod(const Division& division, const Tensor& quotient, const Tensor& remainder) {
  if (floors_by_residual(division)) {
    exact_floor(division, quotient);
    return float_remainder(Operation::Remainder, division, remainder);
  }
  const Division wide = widened_for_floor(division, remainder.device());
  const Tensor wide_remainder = wide.dtype == remainder.scalar_type()
                                    ? remainder
                                    : at::empty(remainder.sizes(), wide.x.options());
  float_remainder(Operation::Remainder, wide, wide_remainder);
  by_remainder(wide, wide_remainder, is_computed_in_float64(division, wide), quotient);
  if (!wide_remainder.is_same(remainder)) round_into(remainder, wide_remainder);
}

}  // namespace divv3::npu
