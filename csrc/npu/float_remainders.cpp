// The exact remainders of floats, for any quotient.
#include <vector>

#include "npu/comparisons.h"
#include "npu/float_steps.h"
#include "npu/routes.h"
#include "npu/steps.h"

namespace divv3::npu {
namespace {

using at::Tensor;

// Note [Remainders in stages]
// The 910B's Mod is x - trunc(x / d) * d in float32. Let d be an odd integer times 2^low. While
// |x| < 2^(low + 24), every multiple of d up to the first beyond x is a float. So the product and
// the difference are exact, and leave less than d. A larger x is first reduced by d * 2^shift,
// which leaves it congruent. If the odd integer has k bits, each stage gains 24 - k bits.
//
// The divider may round a quotient up to the next integer, which leaves the wrong sign. It cannot
// where x has at most 23 bits and is below 2^(low + 23), since the quotient is then a whole last
// place below that integer.
constexpr size_t kMostStages = 12;  // a bound on the launches of one call

// The stages for dividends below 2^top, or none if there would be too many.
std::vector<int> stage_shifts(int top, int low, int odd_bits, bool has_16_bits) {
  // By a power of two, only an overflow of the quotient does harm.
  const int exact_bits = odd_bits == 1 ? 128 : has_16_bits ? 23 : 24;
  std::vector<int> shifts;
  for (int shift = top - low - exact_bits; shift > 0; shift -= exact_bits - odd_bits) {
    shifts.push_back(shift);
    if (shifts.size() == kMostStages) return {};
  }
  shifts.push_back(0);
  return shifts;
}

std::vector<int> stage_shifts(const Division& division) {
  const int top = division.x.scalar_type() == at::kHalf ? 16 : 128;
  const bool has_16_bits = division.x.itemsize() == 2;
  if (!division.y.is_cpu())
    return division.dtype == at::kHalf ? stage_shifts(top, -24, 11, has_16_bits)
                                       : std::vector<int>();
  const std::optional<double> divisor = division.ordinary_float();
  if (!divisor) return {};
  int exponent = 0;
  const auto significand =
      static_cast<uint32_t>(std::frexp(std::abs(*divisor), &exponent) * 0x1p24);
  const int odd_bits = 24 - __builtin_ctz(significand);
  return stage_shifts(top, exponent - odd_bits, odd_bits, has_16_bits);
}

void remainder_in_stages(Operation operation, const Division& division,
                         const std::vector<int>& shifts, const Tensor& out) {
  const Temporaries make{out, at::kFloat};
  const Tensor x = cast(division.x, at::kFloat), y = cast(division.y, at::kFloat);
  // Mod gives NaN for an infinite divisor. One above every float16 keeps the dividend.
  const Tensor finite = y.is_cpu() ? y : evaluate(y, at::kFloat, aclnn::Clamp, y, -0x1p17, 0x1p17);
  Tensor remainder = x;
  for (const int shift : shifts) {
    const double scale = std::ldexp(1.0, shift);
    const Tensor multiple = y.is_cpu() ? make.scalar(y.item<double>() * scale)
                            : shift
                                ? evaluate(y, at::kFloat, aclnn::Mul, finite, make.scalar(scale))
                                : finite;
    remainder = make.values(aclnn::Fmod, remainder, multiple);
  }
  // The quotient is now -1 or 0, so Remainder only adds its divisor where the signs differ.
  if (operation == Operation::Remainder)
    return finish_with_signed_zeros(out, make.values(aclnn::Remainder, remainder, y), x);
  if (division.x.itemsize() == 2 || division.power_of_two())
    return finish_with_signed_zeros(out, remainder, x);
  const Tensor signed_like_x =
      make.values(aclnn::Mul, evaluate(x, at::kFloat, aclnn::Sign, x), y.abs());
  finish_floats(out, at::kFloat, aclnn::SWhere, make.mask(aclnn::Eq, remainder, make.scalar(0)),
                evaluate(x, at::kFloat, aclnn::Mul, x, make.scalar(0)),
                make.values(aclnn::Remainder, remainder, signed_like_x));
}

// The quotient by a power of two is exact, and so is its product. From 1 on the quotient cannot
// overflow. Up to 2^104 the product cannot, since that divides the largest float32. The remainder
// is found negated, since subtracting its +0 from a zero keeps that zero's sign.
bool try_remainder_by_power_of_two(const Division& division, const Tensor& out) {
  const auto& x = division.x;
  const std::optional<double> divisor = division.power_of_two();
  if (!divisor || std::abs(*divisor) < 1 || std::abs(*divisor) > 0x1p104 ||
      division.dtype != out.scalar_type())
    return false;
  const Temporaries make{out, division.dtype};
  const Tensor negative = *divisor == 1
                              ? make.values(aclnn::Sub, make.values(aclnn::Floor, x), x, 1)
                              : make.values(aclnn::Remainder, negated(x), negated(division.y));
  aclnn::Sub(make.values(aclnn::Mul, x, make.scalar(0)), negative, 1, out);
  return true;
}

// The sum of two float32 values may be rounded to float64 first: 53 bits are over twice 24.
void remainder_in_float64(Operation operation, const Division& division, const Tensor& out) {
  const Division wide{cast(division.x, at::kDouble), cast(division.y, at::kDouble), at::kDouble};
  if (exact_dtype(operation, at::kDouble))
    return finish_floats(out, at::kDouble, by_one_operator, operation, wide);
  const Temporaries make{out, at::kDouble};
  const Tensor remainder = make.values(by_one_operator, Operation::Fmod, wide);
  finish_floats(out, at::kDouble, aclnn::SWhere, opposes(remainder, wide.y),
                make.values(aclnn::Sub, remainder, negated(wide.y), 1), remainder);
}

// Only adding the divisor to fmod's result rounds, and Dekker's Fast2Sum gives the error.
Tensor remainder_to_odd(const Division& division, const Tensor& like) {
  const Temporaries make{like, division.dtype};
  const Tensor& y = division.y;
  const Tensor rest =
      make.values(float_remainder, Operation::Fmod, Division{division.x, y, division.dtype});
  const Tensor sum = make.values(aclnn::Sub, rest, negated(y), 1);
  const Tensor error = make.values(aclnn::Sub, rest, make.values(aclnn::Sub, sum, y, 1), 1);
  return make.values(aclnn::SWhere, opposes(rest, y), rounded_to_odd(sum, error), rest);
}

}  // namespace

void float_remainder(Operation operation, const Division& division, const Tensor& out) {
  if (operation == Operation::Remainder && division.rounds_to_odd)
    return narrow_into(out, remainder_to_odd(division, out), division);
  if (division.dtype == at::kDouble && out.scalar_type() != at::kDouble)
    return narrow_into(out, evaluate(out, at::kDouble, float_remainder, operation, division),
                       division);
  if (by_one_operator(operation, division, out)) return;
  if (chip() == Chip::Ascend910B) {
    if (operation == Operation::Remainder && try_remainder_by_power_of_two(division, out)) return;
    if (const std::vector<int> shifts = stage_shifts(division); !shifts.empty())
      return remainder_in_stages(operation, division, shifts, out);
  }
  remainder_in_float64(operation, division, out);
}

}  // namespace divv3::npu
