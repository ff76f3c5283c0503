// What can be computed from a pair of elements. Kernels, routes and rules ask for a division kind's
// traits, and switch over them without a default, so that a missing case does not compile.
#pragma once

namespace divv3 {

// How the quotient is rounded. Integers have no real quotient, so for them None is Trunc.
enum class Rounding {
  None,
  Trunc,
  Floor,       // CANN's: the floor of the rounded quotient, so 1.0 by 0.1 is 10
  ExactFloor,  // the floor of the exact quotient, so 1.0 by 0.1 is 9
  Ceil,        // the mirror image of ExactFloor
  Nearest,     // ties go to the even integer; floats round the rounded quotient, as for Floor
};

// A remainder is the dividend less the divisor times the rounded quotient.
enum class Yield { Quotient, Remainder, QuotientAndRemainder, Comparison };

// What a float zero divisor gives. An integer one is always refused.
enum class ZeroDivisor { Ieee, GivesZero };

// How floats are rounded on the way to the result.
enum class Steps {
  Exact,  // once, to nearest; 16-bit floats are computed in float32, and rounded at the end
  // Once, to the neighbour whose last bit is odd. That is never a tie of a dtype with fewer bits,
  // so narrowing the result gives what one rounding to nearest would.
  ToOdd,
  // PyTorch's float floor takes several steps, and rounds after each. accelerate() must do the
  // same.
  Wide,    // PyTorch's steps, in at least float32
  Narrow,  // PyTorch's steps in the dtype itself, as it takes them for a divisor of several values
};

// clang-format off
#define DIVV3_DIVISION_KINDS(_)                                          \
  _(Real,           None,       Quotient,             Ieee,      Exact)  \
  _(Trunc,          Trunc,      Quotient,             Ieee,      Exact)  \
  _(Floor,          Floor,      Quotient,             Ieee,      Exact)  \
  _(ExactFloor,     ExactFloor, Quotient,             Ieee,      Exact)  \
  _(Ceil,           Ceil,       Quotient,             Ieee,      Exact)  \
  _(Nearest,        Nearest,    Quotient,             Ieee,      Exact)  \
  _(Remainder,      ExactFloor, Remainder,            Ieee,      Exact)  \
  _(Fmod,           Trunc,      Remainder,            Ieee,      Exact)  \
  _(DivMod,         ExactFloor, QuotientAndRemainder, Ieee,      Exact)  \
  _(Greater,        None,       Comparison,           Ieee,      Exact)  \
  _(RealOrZero,     None,       Quotient,             GivesZero, Exact)  \
  _(FloorToOdd,     ExactFloor, Quotient,             Ieee,      ToOdd)  \
  _(CeilToOdd,      Ceil,       Quotient,             Ieee,      ToOdd)  \
  _(RemainderToOdd, ExactFloor, Remainder,            Ieee,      ToOdd)  \
  _(DivModToOdd,    ExactFloor, QuotientAndRemainder, Ieee,      ToOdd)  \
  _(PyTorchFloor,   ExactFloor, Quotient,             Ieee,      Wide)   \
  _(StepwiseTrunc,  Trunc,      Quotient,             Ieee,      Narrow) \
  _(StepwiseFloor,  ExactFloor, Quotient,             Ieee,      Narrow)
// clang-format on

#define DIVV3_ENUMERATOR(name, ...) name,
enum class DivisionKind { DIVV3_DIVISION_KINDS(DIVV3_ENUMERATOR) };
#undef DIVV3_ENUMERATOR

inline constexpr int kMostOutputs = 2;

struct Traits {
  const char* name;
  Rounding rounding;
  Yield yield;
  ZeroDivisor zero_divisor;
  Steps steps;

  constexpr bool divides() const { return yield != Yield::Comparison; }
  constexpr bool is_true_division() const { return divides() && rounding == Rounding::None; }
  constexpr bool is_truncated_quotient() const {
    return rounding == Rounding::Trunc && yield == Yield::Quotient;
  }
  constexpr bool takes_pytorchs_steps() const {
    return steps == Steps::Wide || steps == Steps::Narrow;
  }
  // Whether a float result comes from the exact quotient, and not from the rounded one.
  constexpr bool needs_exact_quotient() const {
    return !takes_pytorchs_steps() && (rounding == Rounding::ExactFloor ||
                                       rounding == Rounding::Ceil || yield == Yield::Remainder);
  }
  constexpr int outputs() const { return yield == Yield::QuotientAndRemainder ? 2 : 1; }
};

#define DIVV3_ROW(name, rounding, yield, zero, steps) \
  {#name, Rounding::rounding, Yield::yield, ZeroDivisor::zero, Steps::steps},
inline constexpr Traits kTraits[] = {DIVV3_DIVISION_KINDS(DIVV3_ROW)};
#undef DIVV3_ROW

constexpr const Traits& traits_of(DivisionKind kind) { return kTraits[static_cast<int>(kind)]; }

// The derivative of one output. See autograd/derivatives.cpp for the formulas.
enum class Derivative {
  Undefined,  // of a mask
  Zero,       // of a rounded quotient, which is flat wherever it has a slope
  CannQuotient,
  PyTorchQuotient,
  QuotientOrZero,
  Remainder,
  Fmod,
  FmodInAten,  // the same in PyTorch's operators, which exact() corrects and every subclass knows
};

}  // namespace divv3
