// The exact remainders of floats, for any quotient.
#include <vector>

#include "npu/comparisons.h"
#include "npu/routes.h"
#include "npu/steps.h"

namespace divv3::npu {
namespace {

using at::Tensor;

// Note [Remainders in stages]
// The 910B's Mod is x - trunc(x / d) * d in float32. Let d be an odd integer times 2^low. While
// |x| < 2^(low + 24), every multiple of d up to x is a float. So the quotient cannot round up to an
// integer, and the product and the difference are exact. A larger x is first reduced by d *
// 2^shift, which leaves it congruent. If the odd integer has k bits, each stage gains 24 - k bits.
constexpr size_t kMostStages = 12;  // a bound on the launches of one call

// The stages for dividends below 2^top, or none if there would be too many.
std::vector<int> stage_shifts(int top, int low, int odd_bits) {
  // By a power of two, only an overflow of the quotient does harm.
  const int exact_bits = odd_bits == 1 ? 128 : 24;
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
  if (!division.y.is_cpu())
    return division.dtype == at::kHalf ? stage_shifts(top, -24, 11) : std::vector<int>();
  const std::optional<double> divisor = division.ordinary_float();
  if (!divisor) return {};
  int exponent = 0;
  const auto significand =
      static_cast<uint32_t>(std::frexp(std::abs(*divisor), &exponent) * 0x1p24);
  const int odd_bits = 24 - __builtin_ctz(significand);
  return stage_shifts(top, exponent - odd_bits, odd_bits);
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
  // The quotient is now -1 or 0, so this only adds y where the signs differ.
  if (operation == Operation::Remainder) remainder = make.values(aclnn::Remainder, remainder, y);
  // A difference of zero is +0, but must have the dividend's sign.
  finish_floats(out, at::kFloat, aclnn::SWhere, make.mask(aclnn::Eq, remainder, make.scalar(0)),
                evaluate(x, at::kFloat, aclnn::Mul, x, make.scalar(0)), remainder);
}

// The sum of two float32 values may be rounded to float64 first: 53 bits are over twice 24.
void remainder_in_float64(Operation operation, const Division& division, const Tensor& out) {
  const Division wide{cast(division.x, at::kDouble), cast(division.y, at::kDouble), at::kDouble};
  if (exact_dtype(operation, at::kDouble))
    return finish_floats(out, at::kDouble, by_one_operator, operation, wide);
  const Temporaries make{out, at::kDouble};
  const Tensor remainder = make.values(by_one_operator, Operation::Fmod, wide);
  finish_floats(out, at::kDouble, aclnn::SWhere, opposes(remainder, wide.y),
                make.values(aclnn::Add, remainder, on_device(wide.y, out.device()), 1), remainder);
}

}  // namespace

void float_remainder(Operation operation, const Division& division, const Tensor& out) {
  if (by_one_operator(operation, division, out)) return;
  const std::vector<int> shifts =
      chip() == Chip::Ascend910B ? stage_shifts(division) : std::vector<int>();
  if (shifts.empty()) return remainder_in_float64(operation, division, out);
  remainder_in_stages(operation, division, shifts, out);
}

}  // namespace divv3::npu
