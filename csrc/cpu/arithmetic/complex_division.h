// The textbook formula in double. Every fused multiply-add is written out and the build forbids
// others, so each instruction set gives the same bits.
#pragma once

#include "cpu/arithmetic/elements.h"

namespace divv3::kernels {
namespace {

// The even lanes of one vector and then its odd lanes, and the way back.
struct UnzipHalves {
  static constexpr int from(int lane, int lanes) { return 2 * lane % lanes + 2 * lane / lanes; }
};
struct ZipHalves {
  static constexpr int from(int lane, int lanes) { return lane / 2 + lane % 2 * lanes / 2; }
};

struct ComplexLanes {
  F64 real, imaginary;

  static DIVV3_INLINE ComplexLanes of(F32 elements) {
    const Pair<F64> parts = widen(shuffle<UnzipHalves>(elements, elements));
    return {parts.low, parts.high};
  }
  // Each element fills two lanes, which divide one part each.
  static DIVV3_INLINE ComplexLanes of(F64 elements) {
    return {shuffle<Unpack<0>>(elements, elements), shuffle<Unpack<1>>(elements, elements)};
  }
  DIVV3_INLINE F64 norm() const { return fma(real, real, imaginary * imaginary); }
  // The imaginary part is not fused, so that it cancels in z / z.
  DIVV3_INLINE ComplexLanes times_conjugate(ComplexLanes other) const {
    return {fma(real, other.real, imaginary * other.imaginary),
            imaginary * other.real - real * other.imaginary};
  }
};

// Off by less than 3 eps of the quotient's modulus, unless a product overflows or underflows.
DIVV3_INLINE ComplexLanes textbook_quotient(ComplexLanes dividend, ComplexLanes divisor) {
  const ComplexLanes product = dividend.times_conjugate(divisor);
  const F64 norm = divisor.norm();
  return {product.real / norm, product.imaginary / norm};
}

// Scales a finite scalar exactly so that its larger part is in [0.5, 1), and returns the exponent.
int normalise(element::ComplexDouble& scalar) {
  int exponent;
  __builtin_frexp(__builtin_fmax(__builtin_fabs(scalar.real), __builtin_fabs(scalar.imaginary)),
                  &exponent);
  scalar = {__builtin_ldexp(scalar.real, -exponent), __builtin_ldexp(scalar.imaginary, -exponent)};
  return exponent;
}

// A part that overflows by no more than the formula's error may be the largest double.
double scale_back(double part, int exponent) {
  const double scaled = __builtin_ldexp(part, exponent);
  const bool barely = __builtin_isinf(scaled) &&
                      __builtin_isfinite(__builtin_ldexp(part * (1 - 0x1.8p-51), exponent));
  return barely ? __builtin_copysign(__DBL_MAX__, part) : scaled;
}

// Any operands: finite ones by scaling, zeros and infinities as in Annex G of the C standard.
element::ComplexDouble careful_quotient(element::ComplexDouble x, element::ComplexDouble y) {
  using Complex = element::ComplexDouble;
  const auto is_finite = [](Complex z) {
    return __builtin_isfinite(z.real) && __builtin_isfinite(z.imaginary);
  };
  const auto is_infinite = [](Complex z) {
    return __builtin_isinf(z.real) || __builtin_isinf(z.imaginary);
  };
  const auto direction = [](Complex z) {
    return Complex{__builtin_copysign(__builtin_isinf(z.real) ? 1 : 0, z.real),
                   __builtin_copysign(__builtin_isinf(z.imaginary) ? 1 : 0, z.imaginary)};
  };
  const auto textbook = [](Complex a, Complex b) {
    const ComplexLanes q = textbook_quotient({splat<F64>(a.real), splat<F64>(a.imaginary)},
                                             {splat<F64>(b.real), splat<F64>(b.imaginary)});
    return Complex{q.real[0], q.imaginary[0]};
  };
  // One NaN for all, whatever the processor makes of 0 * infinity.
  const double nan = __builtin_nan("");
  const auto times = [nan](Complex z, double factor) {
    const double real = z.real * factor, imaginary = z.imaginary * factor;
    return Complex{real == real ? real : nan, imaginary == imaginary ? imaginary : nan};
  };

  if (y.real == 0 && y.imaginary == 0) return times(x, __builtin_copysign(__builtin_inf(), y.real));
  if (is_finite(x) && is_finite(y)) {
    if (y.real == 0 || y.imaginary == 0) {
      const double size = __builtin_fabs(y.real + y.imaginary);
      const Complex turned = textbook(x, {y.real / size, y.imaginary / size});
      return {turned.real / size, turned.imaginary / size};
    }
    const int exponent = normalise(x) - normalise(y);
    const Complex quotient = textbook(x, y);
    return {scale_back(quotient.real, exponent), scale_back(quotient.imaginary, exponent)};
  }
  if (is_infinite(x) && is_finite(y)) {
    normalise(y);
    return times(textbook(direction(x), y), __builtin_inf());
  }
  if (is_finite(x) && is_infinite(y)) {
    normalise(x);
    return times(textbook(x, direction(y)), 0);
  }
  return {nan, nan};
}

// Only elements with a marked part change, so a result does not depend on its neighbours.
template <class V>
__attribute__((noinline)) V with_marked_redone(V quotient, V dividend, V divisor,
                                               BitsOf<V> marked) {
  for (int real = 0, imaginary = 1; real < kLanes<LaneOf<V>>; real += 2, imaginary += 2) {
    if (!marked[real] && !marked[imaginary]) continue;
    const auto result = careful_quotient({dividend[real], dividend[imaginary]},
                                         {divisor[real], divisor[imaginary]});
    quotient[real] = result.real;
    quotient[imaginary] = result.imaginary;
  }
  return quotient;
}

// In double the products of floats are exact and in range, and there are 29 bits to spare for a
// reciprocal. Only zero, infinite and NaN operands need care, and they leave a part not finite.
template <ZeroDivisor zero_divisor>
DIVV3_INLINE F32 divide_complex(F32 dividend, F32 divisor) {
  const ComplexLanes y = ComplexLanes::of(divisor), x = ComplexLanes::of(dividend);
  const F64 reciprocal = 1 / y.norm();
  const ComplexLanes product{fma(x.real, y.real, x.imaginary * y.imaginary),
                             fma(-x.real, y.imaginary, x.imaginary * y.real)};
  const F32 parts = narrow(product.real * reciprocal, product.imaginary * reciprocal);
  F32 quotient = shuffle<ZipHalves>(parts, parts);
  if constexpr (zero_divisor == ZeroDivisor::GivesZero)
    quotient = (F32)masked((F64)quotient, (I64)((U64)abs(divisor) != 0));  // both parts at once
  const F32 infinity = splat<F32>(__builtin_inf());
  if (__builtin_expect(all_less(abs(quotient), infinity), 1)) return quotient;
  return with_marked_redone(quotient, dividend, divisor, ~(abs(quotient) < infinity));
}

// Within these bounds no product overflows, and what underflows is far below the error.
DIVV3_INLINE BitsOf<F64> in_range(F64 magnitude) {
  return (magnitude > 0x1p-460) & (magnitude < 0x1p460);
}

// The formula may multiply by any positive multiple of the divisor's conjugate. For a real or an
// imaginary divisor we take the one of modulus 1, so that only the division rounds.
template <ZeroDivisor zero_divisor>
DIVV3_INLINE F64 divide_complex(F64 dividend, F64 divisor) {
  const ComplexLanes x = ComplexLanes::of(dividend), y = ComplexLanes::of(divisor);
  ComplexLanes multiple = y;
  if (any(divisor == 0)) {
    const F64 other_part = shuffle<Blend>(y.imaginary, y.real);
    multiple = ComplexLanes::of(other_part == 0 ? with_sign(splat<F64>(1), divisor) : divisor);
  }
  const ComplexLanes product = x.times_conjugate(multiple);
  F64 quotient = shuffle<Blend>(product.real, product.imaginary) / y.times_conjugate(multiple).real;
  const F64 x_size = abs(x.real) + abs(x.imaginary), y_size = abs(y.real) + abs(y.imaginary);
  auto special = ~((in_range(x_size) | (x_size == 0)) & in_range(y_size));
  if constexpr (zero_divisor == ZeroDivisor::GivesZero) {
    quotient = masked(quotient, y_size != 0);
    special &= y_size != 0;
  }
  if (__builtin_expect(!any(special), 1)) return quotient;
  return with_marked_redone(quotient, dividend, divisor, special);
}

}  // namespace
}  // namespace divv3::kernels
