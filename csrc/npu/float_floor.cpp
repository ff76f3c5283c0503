#include "npu/float_floor.h"

#include "npu/float_steps.h"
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

// No divider is needed. By 2, 4, 8 and so on, x and its floor have the same floor of their
// quotient, and the product of a whole number cannot underflow. Adding zero times x makes a NaN of
// an infinite dividend, which has no floor.
bool try_floor_by_power_of_two(const Division& division, const Tensor& out) {
  const auto& x = division.x;
  const double divisor = division.power_of_two().value_or(0), size = std::abs(divisor);
  const double limit = division.dtype == at::kHalf ? 0x1p15 : 0x1p126;  // for the reciprocal
  if (size < 1 / limit || size > limit || division.dtype != out.scalar_type() ||
      chip() == Chip::Other)
    return false;
  const Temporaries make{out, division.dtype};
  const Tensor whole = size <= 1 ? x : make.values(divisor > 0 ? aclnn::Floor : aclnn::Ceil, x);
  const Tensor scaled = divisor == 1 ? x : make.values(aclnn::Mul, whole, make.scalar(1 / divisor));
  aclnn::Sub(make.values(aclnn::Floor, scaled), x, std::copysign(0.0, -divisor), out);
  return true;
}

void write_floor(const Division& division, const Division& wide, const Tensor& wide_remainder,
                 const Tensor& out) {
  const bool is_narrowed = wide.dtype != out.scalar_type();
  const LargeFloor wanted = !is_narrowed             ? LargeFloor::Nearest
                            : division.rounds_to_odd ? LargeFloor::ToOdd
                                                     : LargeFloor::Nearby;
  const Tensor floor = is_narrowed ? at::empty(out.sizes(), wide.x.options()) : out;
  if (floors_by_residual(division)) {
    floor_by_residual(wide, wanted, c10::isReducedFloatingType(division.dtype), floor);
  } else {
    floor_by_remainder(wide, wanted, division.dtype != at::kHalf, wide_remainder, floor);
  }
  // A float16 overflows before a floor is rounded on the way.
  if (is_narrowed)
    out.scalar_type() == at::kHalf ? round_into(out, floor) : narrow_into(out, floor, division);
}

}  // namespace

Tensor step_at(const Tensor& values, double scale) {
  const Temporaries make{values, values.scalar_type()};
  const bool is_float32 = make.dtype == at::kFloat;
  const Tensor power = with_bits_kept(make.values(aclnn::Mul, values, make.scalar(scale)),
                                      is_float32 ? 0x7F800000 : 0x7FF0000000000000);
  return make.values(aclnn::Clamp, power, 1, is_float32 ? 0x1p120 : 0x1p1000);
}

void finish_floor(const Tensor& floor, const Tensor& quotient, const Tensor& y, const Tensor& out) {
  aclnn::SWhere(evaluate(y, at::kBool, aclnn::Eq, y, scalar_like(y, 0)), quotient, floor, out);
}

void exact_floor(const Division& division, const Tensor& out) {
  if (!try_floor_by_power_of_two(division, out))
    write_floor(division, widened_for_floor(division, out.device()), {}, out);
}

void float_divmod(const Division& division, const Tensor& quotient, const Tensor& remainder) {
  // Only a floor that is narrowed without care starts from the remainder.
  const bool shares_remainder = !floors_by_residual(division) && !division.rounds_to_odd &&
                                !division.power_of_two() && division.dtype != at::kDouble &&
                                (quotient.itemsize() == 2 || chip() == Chip::Other);
  if (!shares_remainder) {
    exact_floor(division, quotient);
    return float_remainder(Operation::Remainder, division, remainder);
  }
  const Division wide = widened_for_floor(division, remainder.device());
  const Tensor wide_remainder =
      evaluate(remainder, wide.dtype, float_remainder, Operation::Remainder, wide);
  write_floor(division, wide, wide_remainder, quotient);
  round_into(remainder, wide_remainder);
}

}  // namespace divv3::npu
