#include "rules/working_dtype.h"

#include <cmath>

#include "rules/rules.h"
#include "rules/scalars.h"

namespace divv3 {
namespace {

// What is known of an operand.
struct Written {
  Written(const Operand& operand, bool reads_host_value)
      : dtype(operand.dtype()), is_python_scalar(operand.is_scalar()) {
    if (reads_host_value) {
      value = host_value(operand);
    } else if (operand.value()) {
      value = *operand.value();
    }
  }

  bool is_integer() const { return c10::isIntegralType(dtype, true); }

  // Zero is left out, since dividing it or by it needs no digit of the other operand.
  bool is_whole_python_float() const {
    if (!is_python_scalar || !value || !value->isFloatingPoint()) return false;
    const double size = std::abs(value->toDouble());
    return 1 <= size && size < 0x1p64 && size == std::floor(size);
  }

  at::ScalarType dtype;
  bool is_python_scalar;
  std::optional<at::Scalar> value;
};

int significand_bits(at::ScalarType dtype) {
  switch (dtype) {
    case at::kBFloat16: return 8;
    case at::kHalf: return 11;
    case at::kFloat: return 24;
    default: return 53;
  }
}

bool holds_integer(at::ScalarType dtype, const Written& integer) {
  if (integer.dtype == at::kBool) return true;
  if (c10::isIntegralType(dtype, false)) {
    if (integer.value) return scalar_fits(*integer.value, dtype);
    const IntegerRange own(integer.dtype), range(dtype);
    return range.lowest <= own.lowest && own.highest <= range.highest;
  }
  if (!integer.value) return 8 * int(c10::elementSize(integer.dtype)) <= significand_bits(dtype);
  const uint64_t magnitude = magnitude_of(*integer.value);
  if (magnitude == 0) return true;
  const bool has_the_bits = magnitude >> __builtin_ctzll(magnitude) >> significand_bits(dtype) == 0;
  return has_the_bits && (dtype != at::kHalf || magnitude < 65536);
}

bool holds_float(at::ScalarType dtype, const Written& number, bool is_beside_an_integer) {
  if (dtype == at::kDouble || dtype == number.dtype) return true;
  if (!number.value)
    return dtype == at::kFloat && (!is_beside_an_integer || number.dtype != at::kDouble);
  const double own = number.value->toDouble();
  if (dtype == at::kFloat) return !is_beside_an_integer || static_cast<float>(own) == own;
  return own == (dtype == at::kHalf ? float(c10::Half(own)) : float(c10::BFloat16(own)));
}

bool holds(at::ScalarType dtype, const Written& operand, bool is_beside_an_integer = false) {
  return operand.is_integer() ? holds_integer(dtype, operand)
                              : holds_float(dtype, operand, is_beside_an_integer);
}

// MIN by -1 is left out, since it wraps.
bool may_overflow(const Call& call, const Written& dividend, const Written& divisor) {
  const Traits& traits = call.traits();
  const bool dividend_fits = holds(call.dtype, dividend);
  if (traits.yield == Yield::Remainder && traits.rounding == Rounding::Trunc) return !dividend_fits;
  const bool is_positive = divisor.value && divisor.value->toDouble() > 0;
  const bool quotient_fits = dividend_fits && (c10::isSignedType(call.dtype) || is_positive);
  // As for bytes by 256.
  const bool remainder_fits =
      holds(call.dtype, divisor) ||
      (is_positive && magnitude_of(*divisor.value) - 1 <= IntegerRange(call.dtype).highest);
  return (traits.yield != Yield::Remainder && !quotient_fits) ||
         (traits.yield != Yield::Quotient && !remainder_fits);
}

void choose_for_integers(Call& call, const Written& dividend, const Written& divisor) {
  const auto holds_both = [&](at::ScalarType dtype) {
    return holds(dtype, dividend) && holds(dtype, divisor);
  };
  if (holds_both(call.dtype)) return;
  call.checks_range = call.op.rules.refuses_overflow && may_overflow(call, dividend, divisor);
  // If MIN by -1 wraps in the working dtype, it keeps its low bits, and is still out of range.
  for (const at::ScalarType dtype : {at::kShort, at::kInt, at::kLong, at::kUInt64}) {
    if (c10::elementSize(dtype) > c10::elementSize(call.dtype) && holds_both(dtype)) {
      call.working_dtype = dtype;
      return;
    }
  }
  call.working_dtype = at::kUInt64;
  call.by_magnitudes = true;
}

// The sum of a 16-bit dividend and this divisor is inexact in float32 only if the dividend is below
// 2^-12 of it. So the two roundings agree, unless a tie of `dtype` lies that near the divisor.
bool is_near_a_tie(at::ScalarType dtype, const at::Scalar& divisor) {
  const auto narrowed = [&](float factor) {
    const float size = std::abs(static_cast<float>(divisor.toDouble())) * factor;
    return dtype == at::kHalf ? c10::Half(size).x : c10::BFloat16(size).x;
  };
  const float reach = dtype == at::kHalf ? 0x1p-12f : 0x1p-15f;
  return narrowed(1 - reach) != narrowed(1 + 0x1p-22f);
}

// Rounding to nearest in the working dtype, and then again in the result's, can break a tie that
// the exact value does not have.
void round_only_once(Call& call, const Written& dividend, const Written& divisor) {
  const bool is_float32 = call.working_dtype == at::kFloat;
  const bool floor_is_safe = call.dtype == at::kHalf;  // it overflows before it is rounded
  const bool remainder_is_safe = is_float32 && holds(call.dtype, dividend) && divisor.value &&
                                 !is_near_a_tie(call.dtype, *divisor.value);
  const auto replace = [&](DivisionKind kind, DivisionKind to_odd, bool is_safe) {
    if (call.kind == kind && !is_safe) call.kind = to_odd;
  };
  replace(DivisionKind::ExactFloor, DivisionKind::FloorToOdd, floor_is_safe);
  replace(DivisionKind::Ceil, DivisionKind::CeilToOdd, floor_is_safe);
  replace(DivisionKind::Remainder, DivisionKind::RemainderToOdd, remainder_is_safe);
  replace(DivisionKind::DivMod, DivisionKind::DivModToOdd, floor_is_safe && remainder_is_safe);
}

void choose_for_floats(Call& call, const Written& dividend, const Written& divisor) {
  const bool is_exact = call.traits().needs_exact_quotient();
  const bool has_integer = is_exact && (dividend.is_integer() || divisor.is_integer());
  const auto holds_both = [&](at::ScalarType dtype) {
    return holds(dtype, dividend, has_integer) && holds(dtype, divisor, has_integer);
  };
  if (!is_exact) {
    if (c10::isReducedFloatingType(call.dtype) && !holds_both(call.dtype))
      call.working_dtype = at::kFloat;
    return;
  }
  if (holds_both(call.dtype)) return;
  if (!holds_both(at::kDouble) &&
      (dividend.is_whole_python_float() || divisor.is_whole_python_float())) {
    call.working_dtype = at::kUInt64;
    call.by_magnitudes = true;
  } else if (call.dtype != at::kDouble) {
    call.working_dtype = holds_both(at::kFloat) ? at::kFloat : at::kDouble;
    round_only_once(call, dividend, divisor);
  }
}

// The rules are flattened into one function, which would take minutes to compile with this in it.
[[gnu::noinline]] void choose(Call& call, bool reads_host_values) {
  const Written dividend(call.self, reads_host_values), divisor(call.other, reads_host_values);
  if (c10::isIntegralType(call.dtype, false)) {
    choose_for_integers(call, dividend, divisor);
  } else if (c10::isFloatingType(call.dtype)) {
    choose_for_floats(call, dividend, divisor);
  }
}

}  // namespace

bool is_held_by(at::ScalarType dtype, const Operand& operand) {
  if (operand.dtype() == dtype || c10::isComplexType(dtype)) return true;
  return holds(dtype, Written(operand, /*reads_host_value=*/true));
}

std::optional<at::ScalarType> dtype_to_divide_as_integers(const Call& call) {
  const at::Scalar* value = call.other.value();
  if (!value || !value->isFloatingPoint() || !call.traits().needs_exact_quotient() ||
      c10::isReducedFloatingType(call.dtype) || !c10::isIntegralType(call.self.dtype(), true) ||
      !is_held_by(at::kLong, call.self))
    return std::nullopt;
  const double divisor = value->toDouble();
  if (!(1 <= divisor && divisor < 0x1p63 && divisor == std::floor(divisor))) return std::nullopt;
  return divisor < 0x1p31 && is_held_by(at::kInt, call.self) ? at::kInt : at::kLong;
}

void choose_working_dtype(Call& call) {
  if (call.self.dtype() != call.dtype || call.other.dtype() != call.dtype) choose(call, false);
}

void choose_by_host_values(Call& call, DivisionKind kind_of_mode) {
  if (!call.is_widened() || !call.op.rules.takes_operands_as_written) return;
  call.kind = kind_of_mode;
  call.working_dtype = call.dtype;
  call.by_magnitudes = call.checks_range = false;
  choose(call, true);
}

}  // namespace divv3
