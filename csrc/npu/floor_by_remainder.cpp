// The floor of floats where the remainder is exact and the divider rounds correctly: in float32 on
// a 950, and in float64 on the AI CPU.
#include "npu/float_floor.h"
#include "npu/routes.h"
#include "npu/steps.h"

namespace divv3::npu {
namespace {

using at::Tensor;

// Divides by y. The 950's divider takes a subnormal for zero, so by a tiny y both operands are
// first scaled up. By any other y, a subnormal's quotient is too small to change a floor.
class Divider {
 public:
  Divider(const Temporaries& make, const Tensor& y, bool may_be_subnormal) : make_(make), y_(y) {
    if (!may_be_subnormal || y.scalar_type() != at::kFloat) return;
    const Tensor tiny = make.scalar(0x1p-100);
    is_tiny_ = y.is_cpu() ? y.abs().lt(tiny)
                          : evaluate(y, at::kBool, aclnn::LtScalar,
                                     evaluate(y, at::kFloat, aclnn::Abs, y), tiny);
    y_ = scaled(y, y);
  }

  Tensor operator()(const Tensor& dividend) const {
    return make_.values(by_one_operator, Operation::Real,
                        Division{scaled(dividend, make_.out), y_, make_.dtype});
  }

  // Whether a multiple of y may still be tiny.
  bool may_scale() const {
    return is_tiny_.defined() && (!is_tiny_.is_cpu() || is_tiny_.is_nonzero());
  }

 private:
  Tensor scaled(const Tensor& values, const Tensor& like) const {
    if (!may_scale()) return values;
    const Tensor factor = make_.scalar(0x1p50);
    if (values.is_cpu()) return values.mul(factor);
    const Tensor large = evaluate(values, at::kFloat, aclnn::Mul, values, factor);
    return is_tiny_.is_cpu() ? large
                             : evaluate(like, at::kFloat, aclnn::SWhere, is_tiny_, large, values);
  }

  const Temporaries& make_;
  Tensor y_, is_tiny_;
};

Tensor remainder_of(const Temporaries& make, const Tensor& x, const Tensor& y) {
  return make.values(float_remainder, Operation::Remainder, Division{x, y, make.dtype});
}

// q is its floor plus r / y, where r is Python's remainder. The rounded quotient is less than half
// a last place off, and r / y far less. So their difference is nearest to the floor. Where floats
// skip integers, it rounds back to the quotient.
Tensor nearly_the_floor(const Temporaries& make, const Divider& by_y, const Tensor& y,
                        const Tensor& quotient, const Tensor& remainder, bool y_is_finite) {
  Tensor fraction = make.values(aclnn::Abs, by_y(remainder));
  if (!y_is_finite) {
    fraction = make.values(aclnn::SWhere, make.mask(aclnn::Eq, remainder, y),
                           on_device(make.scalar(1), quotient.device()), fraction);
  }
  return make.values(aclnn::Sub, quotient, fraction, 1);
}

// Let g be the rounded quotient's last place, but at least 1, and t the remainder by g * y.
// - If g is 1, the quotient was rounded up only if t / y is 1/2 or more. Its ceiling is then one
//   more than the floor. Otherwise its floor is right.
// - If g is larger, the floor rounds to the quotient unless it is the tie below that. This is so if
//   t / y is in [g / 2, g / 2 + 1), and taking g / 2 off then breaks the tie.
Tensor nearest_floor(const Temporaries& make, const Divider& by_y, const Division& wide,
                     const Tensor& quotient) {
  const Tensor step = step_at(quotient, make.dtype == at::kFloat ? 0x1p-23 : 0x1p-52);
  const Tensor unit = make.values(aclnn::Mul, step, wide.y),
               rest = remainder_of(make, wide.x, unit);
  // Twice t less the unit, in an order that cannot overflow.
  const Tensor past_half = make.values(aclnn::Sub, rest, make.values(aclnn::Sub, unit, rest, 1), 1);
  const Tensor wholes =
      make.values(aclnn::Floor, make.values(aclnn::Mul, by_y(past_half), make.scalar(0.5)));
  Tensor goes_down = make.mask(aclnn::Eq, wholes, make.scalar(0));
  if (!wide.y.is_cpu())  // it may be infinite
    goes_down = make.mask(aclnn::Add, goes_down, make.mask(aclnn::Eq, rest, unit), true);
  const Tensor half_step =
      make.values(aclnn::Ceil, make.values(aclnn::Mul, step, make.scalar(0.5)));
  return make.values(aclnn::SWhere, goes_down,
                     make.values(aclnn::Sub, make.values(aclnn::Ceil, quotient), half_step, 1),
                     make.values(aclnn::Floor, quotient));
}

// Let s be a power of two that leaves a quotient by s * y a few bits short of the dtype's. Its
// floor n is exact. The floor of q is n * s if the remainder is smaller than y. Otherwise it lies
// between n * s and the next multiple of s, and narrows as their middle does. If s is 1, the
// remainder can reach y by rounding, so the caller takes a floor of this.
Tensor floor_to_odd(const Temporaries& make, const Divider& by_y, const Division& wide,
                    const Tensor& quotient) {
  const Tensor step = step_at(quotient, make.dtype == at::kFloat ? 0x1p-20 : 0x1p-49);
  const Tensor unit = make.values(aclnn::Mul, step, wide.y),
               rest = remainder_of(make, wide.x, unit);
  const Divider by_unit(make, unit, by_y.may_scale());
  const Tensor steps = make.values(
      aclnn::Round, nearly_the_floor(make, by_unit, unit, by_unit(wide.x), rest, wide.y.is_cpu()));
  const Tensor is_inside =
      make.mask(aclnn::Gt, make.values(aclnn::Floor, by_y(rest)), make.scalar(0));
  const Tensor middle = make.values(aclnn::Sub, steps, make.scalar(-0.5), 1);
  return make.values(aclnn::Mul, make.values(aclnn::SWhere, is_inside, middle, steps), step);
}

}  // namespace

void floor_by_remainder(const Division& wide, LargeFloor wanted, bool may_be_subnormal,
                        const Tensor& remainder, const Tensor& out) {
  const Tensor &x = wide.x, &y = wide.y;
  const Temporaries make{out, wide.dtype};
  const Divider by_y(make, y, may_be_subnormal);
  const Tensor quotient = by_y(x);
  const auto finish = [&](const auto&... op_and_arguments) {
    if (y.is_cpu()) return finish_floats(out, make.dtype, op_and_arguments...);
    finish_floor(make.values(op_and_arguments...), quotient, y, out);
  };
  switch (wanted) {
    case LargeFloor::Nearby:
      return finish(
          aclnn::Round,
          nearly_the_floor(make, by_y, y, quotient,
                           remainder.defined() ? remainder : remainder_of(make, x, y), y.is_cpu()));
    case LargeFloor::Nearest:
      // x - x is NaN for an infinite dividend, which has no floor.
      return finish(aclnn::Sub, nearest_floor(make, by_y, wide, quotient),
                    evaluate(x, make.dtype, aclnn::Sub, x, x, 1), 1);
    case LargeFloor::ToOdd: return finish(aclnn::Floor, floor_to_odd(make, by_y, wide, quotient));
  }
}

}  // namespace divv3::npu
