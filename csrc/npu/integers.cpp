// The quotients and remainders of integers.
#include <limits>

#include "npu/comparisons.h"
#include "npu/routes.h"
#include "npu/steps.h"

namespace divv3::npu {
namespace {

using at::Tensor;

constexpr int64_t kHighest = std::numeric_limits<int64_t>::max();

// The dtype for the steps around a floor. int32 is preferred, as it runs on the vector unit.
// Sums and products may wrap on the way to a result that fits.
at::ScalarType step_dtype(at::ScalarType dtype) {
  return c10::elementSize(dtype) <= 2 || dtype == at::kInt ? at::kInt : at::kLong;
}

// uint64 goes as its bits.
Division for_steps(const Division& division) {
  const auto& [x, y, dtype] = division.operands();
  if (dtype == at::kUInt64) return {as_signed(x), as_signed(y), dtype};
  return {cast(x, step_dtype(dtype)), cast(y, step_dtype(dtype)), dtype};
}

// For operands from for_steps().
struct Workbench : Temporaries {
  Workbench(const Tensor& out, const Division& wide)
      : Temporaries{out, wide.y.scalar_type()}, wide(wide) {}

  const Division wide;

  template <class... Call>
  void finish_quotient(const Call&... op_and_arguments) const {
    finish(out, dtype, wide.quotient_fits(out), op_and_arguments...);
  }
  void finish_remainder(const Tensor& quotient) const {
    finish(out, dtype, true, aclnn::Sub, wide.x, values(aclnn::Mul, quotient, wide.y), 1);
  }
};

Tensor as_uint64(const Tensor& bits) { return bits.view(at::kUInt64); }

// Unsigned division from signed (Hacker's Delight, 9-3): 2 * ((x / 2) / y), or 0 if y has its top
// bit set, is the quotient or one less, and the remainder tells which.
void uint64_floor(const Division& division, const Tensor& out) {
  const Workbench bench{out, for_steps(division)};
  const Tensor &x = bench.wide.x, &y = bench.wide.y;
  const Tensor half = evaluate(x, at::kLong, aclnn::AndScalar,
                               evaluate(x, at::kLong, aclnn::FloorDivide, x, bench.scalar(2)),
                               bench.scalar(kHighest));
  const Tensor two_or_zero =
      y.is_cpu() ? y.gt(0).mul(2)
                 : evaluate(y, at::kLong, aclnn::Mul,
                            evaluate(y, at::kLong, aclnn::Gt, y, bench.scalar(0)), bench.scalar(2));
  const Tensor estimate =
      bench.values(aclnn::Mul, bench.values(aclnn::FloorDivide, half, y), two_or_zero);
  const Tensor remainder = bench.values(aclnn::Sub, x, bench.values(aclnn::Mul, estimate, y), 1);
  const Tensor largest_remainder =
      y.is_cpu() ? y.sub(1) : evaluate(y, at::kLong, aclnn::Sub, y, bench.scalar(1), 1);
  bench.finish_quotient(aclnn::Add, estimate,
                        bench.mask(greater, as_uint64(remainder), as_uint64(largest_remainder)), 1);
}

// The 910B's int32 FloorDiv and FloorMod round x and x / y to float32, but subtract in int32. So
// what their quotient leaves is congruent to x, and at most |y| + 2^31 * 2^-22 in magnitude. If
// that is below 2^23, a second division is exact, though it be a last place off. It spares the
// scalar loops of int64.
bool takes_two_int32_passes(const Division& division) {
  constexpr int64_t kLargestDivisor = (1 << 23) - 1024;
  if (chip() != Chip::Ascend910B || division.dtype != at::kInt) return false;
  const int64_t magnitude = std::abs(division.scalar().value_or(0));
  return 1 < magnitude && magnitude <= kLargestDivisor;  // a quotient of 2^31 would not fit
}

void floor_in_two_passes(const Division& division, const Tensor& out) {
  const Workbench bench{out, for_steps(division)};
  const auto& [x, y, dtype] = bench.wide.operands();
  const Tensor estimate = bench.values(aclnn::FloorDivide, x, y);
  const Tensor remainder = bench.values(aclnn::Sub, x, bench.values(aclnn::Mul, estimate, y), 1);
  const Tensor correction = bench.values(aclnn::FloorDivide, remainder, y);
  bench.finish_quotient(aclnn::Add, estimate, correction, 1);
}

void integer_floor(const Division& division, const Tensor& out) {
  if (takes_two_int32_passes(division)) return floor_in_two_passes(division, out);
  if (!by_one_operator(Operation::Floor, division, out)) uint64_floor(division, out);
}

Tensor is_inexact(const Workbench& bench, const Tensor& floor) {
  return bench.mask(aclnn::Ne, bench.values(aclnn::Mul, floor, bench.wide.y), bench.wide.x);
}

void trunc_from_floor(const Division& division, const Tensor& out) {
  const Workbench bench{out, for_steps(division)};
  const auto& [x, y, dtype] = bench.wide.operands();
  // Adding y - 1 turns the floor of a negative dividend into its ceiling, and cannot overflow.
  if (const int64_t scalar = division.scalar().value_or(0); scalar > 0) {
    const Tensor shifted =
        bench.values(aclnn::Add, x,
                     bench.values(aclnn::Mul, bench.values(aclnn::LtScalar, x, bench.scalar(0)),
                                  bench.scalar(scalar - 1)),
                     1);
    return integer_floor({shifted, y, dtype}, out);
  }
  const Tensor floor = bench.values(integer_floor, bench.wide);
  const Tensor is_one_short = bench.mask(aclnn::LogicalAnd, is_inexact(bench, floor),
                                         bench.mask(aclnn::LtScalar, floor, bench.scalar(0)));
  bench.finish_quotient(aclnn::Add, floor, is_one_short, 1);
}

void integer_trunc(const Division& division, const Tensor& out) {
  if (!c10::isSignedType(division.dtype)) return integer_floor(division, out);
  if (!by_one_operator(Operation::Trunc, division, out)) trunc_from_floor(division, out);
}

void integer_ceiling(const Division& division, const Tensor& out) {
  // -(x // -y), for a scalar y. A tensor may hold MIN, which cannot be negated.
  if (division.scalar().value_or(0) > 1 && division.dtype != at::kUInt64) {
    const Division mirrored{division.x, negated(cast(division.y, step_dtype(division.dtype))),
                            division.dtype};
    const Workbench bench{out, mirrored};
    return finish(out, bench.dtype, true, aclnn::Neg, bench.values(integer_floor, mirrored));
  }
  const Workbench bench{out, for_steps(division)};
  const Tensor floor = bench.values(integer_floor, bench.wide);
  bench.finish_quotient(aclnn::Add, floor, is_inexact(bench, floor), 1);
}

// The remainder by a power of two is the low bits. The AI Core has no BitwiseAnd for 8 bits.
bool by_low_bits(const Division& division, const Tensor& out) {
  const int64_t scalar = division.scalar().value_or(0);
  if (scalar <= 0 || (scalar & (scalar - 1)) != 0) return false;
  const Tensor bits =
      division.x.itemsize() == 1 ? cast(division.x, at::kInt) : as_signed(division.x);
  finish(out, bits.scalar_type(), true, aclnn::AndScalar, bits, scalar_like(bits, scalar - 1));
  return true;
}

// Python's remainder, where the floor is known. It never divides in a wider dtype a second time.
void remainder_after_floor(const Division& wide, const Tensor& floor, const Tensor& out) {
  const Workbench bench{out, wide};
  if (by_low_bits(wide, out)) return;
  if (exact_dtype(Operation::Remainder, wide.dtype) == bench.dtype) {
    by_one_operator(Operation::Remainder, wide, out);
  } else {
    bench.finish_remainder(floor);
  }
}

// The floor goes up where the remainder is over half of y, or half and the floor is odd.
Tensor rounds_up(const Workbench& bench, const Tensor& floor) {
  const auto& [x, y, dtype] = bench.wide.operands();
  const Tensor remainder = bench.values(remainder_after_floor, bench.wide, floor);
  const Tensor odd = bench.values(aclnn::AndScalar, floor, bench.scalar(1));
  if (dtype == at::kUInt64) {
    const Tensor lack = bench.values(aclnn::Sub, on_device(y, x.device()), remainder, 1);
    return bench.mask(greater, as_uint64(bench.values(aclnn::Add, remainder, odd, 1)),
                      as_uint64(lack));
  }
  // 2 |remainder| - |y| lies between -|y| and |y| - 2, so it fits.
  Tensor excess = bench.values(aclnn::Add, remainder, bench.values(aclnn::Sub, remainder, y, 1), 1);
  if (y.is_cpu()) {
    if (*bench.wide.scalar() < 0) excess = negated(excess);
  } else if (c10::isSignedType(dtype)) {
    const Tensor is_negative = evaluate(y, at::kBool, aclnn::LtScalar, y, bench.scalar(0));
    excess = bench.values(aclnn::SWhere, is_negative, negated(excess), excess);
  }
  return bench.mask(aclnn::Gt, bench.values(aclnn::Add, excess, odd, 1), bench.scalar(0));
}

void integer_nearest(const Division& division, const Tensor& out) {
  // For 8 and 16 bits, a float32 quotient never rounds across a half.
  if (c10::elementSize(division.dtype) <= 2) {
    if (division.quotient_fits(out) && !is_wide_unsigned(division.dtype))
      return float_quotient(division, Rounding::Nearest, out);
    return wrap_into(out, evaluate(out, at::kInt, float_quotient, division, Rounding::Nearest));
  }
  const Workbench bench{out, for_steps(division)};
  const Tensor floor = bench.values(integer_floor, bench.wide);
  bench.finish_quotient(aclnn::Add, floor, rounds_up(bench, floor), 1);
}

}  // namespace

void integer_quotient(const Division& division, Rounding rounding, const Tensor& out) {
  switch (rounding) {
    case Rounding::None:
    case Rounding::Trunc: return integer_trunc(division, out);
    case Rounding::Floor:
    case Rounding::ExactFloor: return integer_floor(division, out);
    case Rounding::Ceil: return integer_ceiling(division, out);
    case Rounding::Nearest: return integer_nearest(division, out);
  }
}

void integer_remainder(Operation operation, const Division& division, const Tensor& out) {
  // Without negative numbers the two are one, and uint8 has only Fmod.
  if (!c10::isSignedType(division.dtype))
    operation = division.dtype == at::kByte ? Operation::Fmod : Operation::Remainder;
  if (operation == Operation::Remainder && by_low_bits(division, out)) return;
  if (operation == Operation::Remainder && takes_two_int32_passes(division)) {
    const auto& [x, y, dtype] = division.operands();
    return aclnn::Remainder(evaluate(out, dtype, aclnn::Remainder, x, y), y, out);
  }
  if (by_one_operator(operation, division, out)) return;
  const Workbench bench{out, for_steps(division)};
  bench.finish_remainder(
      bench.values(operation == Operation::Fmod ? integer_trunc : integer_floor, bench.wide));
}

void integer_divmod(const Division& division, const Tensor& quotient, const Tensor& remainder) {
  const Workbench bench{quotient, for_steps(division)};
  if (quotient.itemsize() == bench.wide.x.itemsize() ||
      exact_dtype(Operation::Remainder, division.dtype) == bench.dtype) {
    integer_floor(bench.wide, quotient);
    return remainder_after_floor(bench.wide, as_signed(quotient), remainder);
  }
  const Tensor floor = bench.values(integer_floor, bench.wide);
  wrap_into(quotient, floor);
  remainder_after_floor(bench.wide, floor, remainder);
}

}  // namespace divv3::npu
