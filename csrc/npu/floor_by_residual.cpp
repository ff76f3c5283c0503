// The floor of floats on a 910B. Its divider may give either float beside the quotient, so it only
// estimates. The residual of that estimate is exact, and settles the floor.
#include <limits>

#include "npu/comparisons.h"
#include "npu/float_floor.h"
#include "npu/float_steps.h"
#include "npu/routes.h"
#include "npu/steps.h"

namespace divv3::npu {
namespace {

using at::Tensor;

constexpr double kLargest = std::numeric_limits<float>::max();

// The upper 12 bits of float32 values. A product of two such halves is exact.
Tensor upper_half(const Tensor& floats) { return with_bits_kept(floats, -(1 << 12)); }

std::vector<Tensor> halves(const Tensor& floats) {
  const Tensor upper = upper_half(floats);
  return {upper, floats.is_cpu() ? floats.sub(upper)
                                 : evaluate(floats, at::kFloat, aclnn::Sub, floats, upper, 1)};
}

// x - whole * y, without a rounding: as in Dekker's product, each partial difference is a float.
Tensor exact_residual(const Temporaries& make, const Tensor& x, c10::ArrayRef<Tensor> whole,
                      const Tensor& y, bool y_is_short) {
  const std::vector<Tensor> factors = y_is_short ? std::vector{y} : halves(y);
  Tensor residual = x;
  for (const Tensor& part : whole) {
    for (const Tensor& factor : factors) {
      if (!factor.is_cpu()) {
        residual = make.values(aclnn::Addcmul, residual, part, factor, -1);
      } else if (factor.is_nonzero()) {
        residual = make.values(aclnn::Sub, residual, part, factor.item());
      }
    }
  }
  return residual;
}

// What `whole` exceeds the floor by, as far as rounding can tell. Let s be the distance from a
// float near `whole` to the tie beside it, or 1 if that is less.
// 1. The residual is k * s * y + t, where t / y is in [0, s). k is 0, 1, -1 or -2 wherever a tie is
//    near, so Remainder's product is exact there, and so is t.
// 2. If t / y is below 1, the floor is whole + k * s. Otherwise it lies between that and the next
//    multiple of s, and any number between the two rounds as it does. 3/8 of the way serves.
// 3. If s is 1, t can only reach y by rounding, and rounding to an integer takes the 3/8 off again.
Tensor excess_over_floor(const Temporaries& make, const Tensor& whole, const Tensor& residual,
                         const Tensor& y, int bits_of_whole) {
  // Just below a power of two, ties lie closer.
  const Tensor step = step_at(whole, std::ldexp(1 - 0x1p-24, -bits_of_whole));
  const Tensor unit = make.values(aclnn::Mul, step, y);
  const Tensor rest = make.values(aclnn::Remainder, residual, unit);
  const Tensor way = make.values(aclnn::Clamp, make.values(aclnn::FloorDivide, rest, y), 0, 0.375);
  Tensor multiple = make.values(aclnn::Sub, rest, residual, 1);
  // It is y but for a rounding, which can overflow if y is the largest float.
  if (!y.is_cpu() || std::abs(y.item<float>()) == kLargest)
    multiple = make.values(aclnn::Clamp, multiple, -kLargest, kLargest);
  const Tensor scaled = make.values(aclnn::Addcmul, multiple, way, unit, -1);
  return make.values(aclnn::Round, make.values(aclnn::Div, scaled, y));
}

}  // namespace

void floor_by_residual(const Division& wide, LargeFloor wanted, bool y_is_short,
                       const Tensor& out) {
  const Tensor &x = wide.x, &y = wide.y;
  const Temporaries make{out, at::kFloat};
  const Tensor estimate = make.values(by_one_operator, Operation::Trunc, wide);
  // Zero times an infinite divisor would be NaN.
  const Tensor finite =
      y.is_cpu() ? y : evaluate(y, at::kFloat, aclnn::Clamp, y, -kLargest, kLargest);
  // 12 bits leave room in a float32 to mark which side of a 16-bit tie the floor is on.
  const bool is_coarse = wanted == LargeFloor::ToOdd;
  const std::vector<Tensor> parts =
      is_coarse ? std::vector{upper_half(estimate)} : halves(estimate);
  const Tensor& whole = is_coarse ? parts[0] : estimate;
  const Tensor residual = exact_residual(make, x, parts, finite, y_is_short);

  // x - x is NaN for an infinite dividend, which has no floor. Otherwise it is +0, whose
  // subtraction keeps the sign of a zero.
  const auto nothing = [&] { return evaluate(x, at::kFloat, aclnn::Sub, x, x, 1); };
  Tensor excess;
  if (wanted == LargeFloor::Nearby) {
    // The estimate is the floor, or one more if its residual opposes y.
    excess = make.values(aclnn::Add, nothing(), cast(opposes(residual, y), at::kFloat), 1);
  } else {
    // By an infinite divisor, the largest dividend must stay below what stands in for it.
    const double bound = std::nextafter(float(kLargest), 0.0f);
    const Tensor bounded =
        y.is_cpu() ? residual : make.values(aclnn::Clamp, residual, -bound, bound);
    excess = excess_over_floor(make, whole, bounded, finite, is_coarse ? 11 : 24);
    // It is NaN where the estimate overflowed, and its zeros may be negative.
    excess = make.values(aclnn::SWhere,
                         make.mask(aclnn::Gt, make.values(aclnn::Abs, excess), make.scalar(0)),
                         excess, nothing());
  }
  if (y.is_cpu()) return aclnn::Sub(whole, excess, 1, out);
  finish_floor(make.values(aclnn::Sub, whole, excess, 1), estimate, y, out);
}

}  // namespace divv3::npu
