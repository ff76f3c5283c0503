# mypy: allow-untyped-decorators
"""Exact floors and remainders of floats, by long division of their significands in int32.

A 910B has no fused multiply-add, no float64 and no exact float remainder. Its divider misrounds,
and a 950's takes a subnormal number for zero. So a float travels here as its bits, and no float
instruction ever sees a subnormal number, an infinity or a NaN.

A mask is an int32 of all ones or all zeros. Triton's booleans would cost conversions on a 910B.

Note [Why a digit may be estimated]
Let |x| = a * 2^d * u and |y| = b * u, where a and b are integers in [2^23, 2^24), and u is a power
of two. A step shifts the remainder r left by k <= 17 bits, and takes a digit times b from it. That
is exact in wrapping int32 whatever the digit is, provided that the new r is small.

The digit is the integer nearest to float(r) * 2^k * (1 / float(b)), an estimate of t = 2^k r / b.
At first r = a < 2b, and later |r| < b, so |t| < 2^18. Both conversions and the scaling are exact.
If THE DIVIDER IS 8 ULP OFF, the estimate errs by less than 2^18 * 9 * 2^-23 < 0.29, and adding 1/2
rounds by at most 2^-6. So the new |r| is below 0.81 b. In the end b is added to a negative r.

Note [A floor that is too large for its dtype]
Only the leading bits of the quotient are found: Q, which leaves r, with s bits still to come. The
floor is Q * 2^s if r * 2^s < b. Otherwise it lies strictly between that and (Q + 1) * 2^s. Q has
at least two bits more than the result, so no tie lies between them, and their middle rounds as the
floor does. Rounding away from zero is the mirror image, with Q + 1 and b - r.
"""

import triton
import triton.language as tl

from torch_divv3._triton.wrapping import less_multiple, times


@triton.jit
def _bits(floats: tl.tensor) -> tl.tensor:
    return floats.to(tl.int32, bitcast=True)


@triton.jit
def _floats(bits: tl.tensor) -> tl.tensor:
    return bits.to(tl.float32, bitcast=True)


@triton.jit
def _power_of_two(exponent: tl.tensor) -> tl.tensor:
    return _floats((exponent + 127) << 23)


@triton.jit
def _pick(mask: tl.tensor, if_set: tl.tensor, if_clear: tl.tensor) -> tl.tensor:
    return (if_set & mask) | (if_clear & ~mask)


@triton.jit
def float32_bits(values: tl.tensor) -> tl.tensor:
    """Of any operand whose values float32 holds."""
    if values.dtype == tl.bfloat16:  # a cast may flush its subnormal numbers
        bits = values.to(tl.int16, bitcast=True).to(tl.int32) << 16
    else:
        bits = _bits(values.to(tl.float32))
    return bits


@triton.jit
def _narrowed(bits: tl.tensor, DTYPE: tl.constexpr) -> tl.tensor:
    """To nearest, with ties to even. Triton's interpreters would truncate to bfloat16."""
    if DTYPE == tl.bfloat16:
        upper = (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16
        values = upper.to(tl.int16).to(tl.bfloat16, bitcast=True)
    else:
        values = _floats(bits).to(DTYPE)
    return values


@triton.jit
def _unpacked(size: tl.tensor) -> tuple[tl.tensor, tl.tensor]:
    """A significand in [2^23, 2^24), and the exponent of its unit. Zero's is the lowest of all."""
    above_subnormals = tl.maximum((size >> 23) - 1, 0)
    normalised = _bits((size - (above_subnormals << 23)).to(tl.float32))
    return (normalised & 0x7FFFFF) | 0x800000, above_subnormals + (normalised >> 23) - 299


@triton.jit
def _packed(multiple: tl.tensor, exponent: tl.tensor) -> tl.tensor:
    """The bits of multiple * 2^exponent, which must be a float32."""
    in_smallest_units = multiple * _power_of_two(tl.minimum(exponent + 149, 30))
    if_subnormal = tl.minimum(in_smallest_units, 2.0**23, tl.PropagateNan.ALL).to(tl.int32)
    return _pick((if_subnormal - 0x800000) >> 31, if_subnormal, _bits(multiple) + (exponent << 23))


@triton.jit
def _step(
    rest: tl.tensor, shift: tl.tensor, divisor: tl.tensor, reciprocal: tl.tensor
) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    """The digit, the new remainder and 2^shift. See Note [Why a digit may be estimated]."""
    scale = _power_of_two(shift)
    digit = tl.floor(rest.to(tl.float32) * scale * reciprocal + 0.5).to(tl.int32)
    factor = scale.to(tl.int32)
    return digit, less_multiple(times(rest, factor), digit, divisor), factor


@triton.jit
def _reduced(
    rest: tl.tensor, bits_left: tl.tensor, divisor: tl.tensor, reciprocal: tl.tensor
) -> tl.tensor:
    """rest * 2^bits_left, modulo the divisor. A block's largest quotient sets the steps."""
    most_left = bits_left.to(tl.float32)
    if len(most_left.shape) > 0:
        most_left = tl.max(most_left)
    for step in range(
        16
    ):  # for 277 bits in all. Not every interpreter runs a loop of another kind.
        if most_left > 17.0 * step:
            shift = tl.minimum(bits_left, 17)
            rest = _step(rest, shift, divisor, reciprocal)[1]
            bits_left -= shift
    return rest + (divisor & (rest >> 31))


@triton.jit
def _whole_size(
    leading: tl.tensor, rest: tl.tensor, bits_left: tl.tensor, divisor: tl.tensor, away: tl.tensor
) -> tl.tensor:
    """The bits of the rounded quotient. See Note [A floor that is too large for its dtype]."""
    is_over = rest >> 31
    rest += divisor & is_over
    goes_away = away & (-rest >> 31)
    gap = _pick(goes_away, divisor - rest, rest).to(tl.float32)
    shortfall = gap * _power_of_two(tl.minimum(bits_left, 30)) - divisor.to(tl.float32)
    is_between = ~(_bits(shortfall) >> 31)
    twice = ((leading + is_over - goes_away) << 1) + (is_between & (goes_away | 1))
    # The exponent is lowered meanwhile, so that an overflow cannot reach the sign.
    lowered = _bits(twice.to(tl.float32) * 0.5) - 0x40000000 + (tl.minimum(bits_left, 120) << 23)
    return tl.minimum(lowered, 0x3F800000) + 0x40000000


@triton.jit
def _difference(larger: tl.tensor, smaller: tl.tensor, TO_ODD: tl.constexpr) -> tl.tensor:
    """Rounded to an odd last bit, it narrows as the exact difference would."""
    difference = larger - smaller
    if TO_ODD:
        error = _bits(larger - difference - smaller)  # exact, by Dekker's Fast2Sum
        difference = _floats(
            (_bits(difference) + (error >> 31)) | tl.minimum(error & 0x7FFFFFFF, 1)
        )
    return difference


@triton.jit
def divide_floats(
    x: tl.tensor,
    y: tl.tensor,
    ROUNDING: tl.constexpr,
    QUOTIENT: tl.constexpr,
    REMAINDER: tl.constexpr,
    DTYPE: tl.constexpr,
) -> tuple[tl.tensor, tl.tensor]:
    """The quotient for "floor" or "ceil", and the remainder for "floor" or "trunc", in DTYPE.

    QUOTIENT and REMAINDER say which are wanted. One that is not is given as the other.
    """
    x_bits, y_bits = float32_bits(x), float32_bits(y)
    x_size, y_size = x_bits & 0x7FFFFFFF, y_bits & 0x7FFFFFFF
    x_significand, x_exponent = _unpacked(x_size)
    divisor, y_exponent = _unpacked(y_size)
    reciprocal = 1.0 / divisor.to(tl.float32)
    x_is_not_zero, y_is_not_zero = -x_size >> 31, -y_size >> 31
    is_defined = ((x_size - 0x7F800000) >> 31) & ((y_size - 0x7F800001) >> 31) & y_is_not_zero
    signs_differ = (x_bits ^ y_bits) >> 31

    distance = (x_exponent - y_exponent) & is_defined
    is_small = distance >> 31
    # Of a smaller dividend, the quotient needs to know only whether it is zero.
    rest = _pick(is_small, -x_is_not_zero, x_significand)
    shift = tl.minimum(distance & ~is_small, 17)
    bits_left = (distance & ~is_small) - shift
    leading, rest, _ = _step(rest, shift, divisor, reciprocal)

    if QUOTIENT:
        if DTYPE == tl.float32:
            shift = tl.minimum(bits_left, 10)
            bits_left -= shift
            digit, rest, factor = _step(rest, shift, divisor, reciprocal)
            leading = leading * factor + digit
        away = signs_differ if ROUNDING == "floor" else ~signs_differ
        size = _whole_size(leading, rest, bits_left, divisor, away)
        is_infinite = ~y_is_not_zero & x_is_not_zero & ((x_size - 0x7F800001) >> 31)
        size = _pick(is_defined, size, (~is_infinite & 0x400000) | 0x7F800000)
        quotient = _narrowed(size | (signs_differ & -0x80000000), DTYPE)

    if REMAINDER:
        rest = _reduced(rest, bits_left, divisor, reciprocal)
        multiple = rest.to(tl.float32)
        if ROUNDING == "floor":
            wraps = signs_differ & (-rest >> 31)
            # A dividend that is 2^60 times smaller rounds as any smaller one does.
            small = x_significand.to(tl.float32) * _power_of_two(
                tl.maximum(distance, -60) & is_small
            )
            TO_ODD: tl.constexpr = (DTYPE != tl.float32) & ((x.dtype != DTYPE) | (y.dtype != DTYPE))
            taken = _floats(_pick(is_small, _bits(small), _bits(multiple)))
            wrapped = _difference(divisor.to(tl.float32), taken, TO_ODD)
            multiple = _floats(_pick(wraps, _bits(wrapped), _bits(multiple)))
            size = _pick(is_small & ~wraps, x_size, _packed(multiple, y_exponent))
            size = _pick(wraps & ((0x7F7FFFFF - y_size) >> 31), y_size, size)
            sign = (x_bits ^ wraps) & -0x80000000
        else:
            size = _pick(is_small, x_size, _packed(multiple, y_exponent))
            sign = x_bits & -0x80000000
        remainder = _narrowed(((size | sign) & is_defined) | (~is_defined & 0x7FC00000), DTYPE)

    return quotient if QUOTIENT else remainder, remainder if REMAINDER else quotient
