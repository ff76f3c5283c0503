# mypy: allow-untyped-decorators
"""Checks and promotes the operands of a device function, and picks its arithmetic.

Conditions are joined with & and |, because Triton 3.2 has no `and` or `or` for Python's booleans.
"""

import triton
import triton.language as tl

from torch_divv3._triton.estimates import divide_in_halves, divide_in_int32
from torch_divv3._triton.floats import divide_floats


@triton.jit
def _check_integer_dtype(operand: tl.tensor, NAME: tl.constexpr) -> None:
    DTYPE: tl.constexpr = operand.dtype
    tl.static_assert(
        operand.dtype.is_int_signed() | operand.dtype.is_uint8(),
        f"torch_divv3.triton: {NAME} is {DTYPE}, but must be int8, int16, int32, int64, uint8, "
        "float16, bfloat16 or float32",
    )


@triton.jit
def _constant_divisor(x: tl.tensor, y: tl.constexpr) -> tl.tensor:
    DTYPE: tl.constexpr = x.dtype
    tl.static_assert(
        (y >= x.dtype.get_int_min_value()) & (y <= x.dtype.get_int_max_value()),
        f"torch_divv3.triton: y is {y}, which does not fit {DTYPE}",
    )
    return tl.full((), y, x.dtype)


@triton.jit
def _kept_as_a_vector(values: tl.tensor) -> tl.tensor:
    """Costs no instruction. Huawei's compiler would repeat the steps of an index for each element
    in a gather's scalar loop, but it does not look behind a bit cast.
    """
    return values.to(tl.float32, bitcast=True).to(tl.int32, bitcast=True)


@triton.jit
def _divide_narrow(
    x: tl.tensor, y: tl.tensor, ROUNDING: tl.constexpr, SHIFT: tl.constexpr, DTYPE: tl.constexpr
) -> tuple[tl.tensor, tl.tensor]:
    """For values that fit int32. SHIFT is None unless it gives the quotient."""
    if SHIFT is None:
        BITS: tl.constexpr = x.dtype.primitive_bitwidth
        quotient, remainder = divide_in_int32(x.to(tl.int32), y.to(tl.int32), ROUNDING, BITS)
        quotient, remainder = _kept_as_a_vector(quotient), _kept_as_a_vector(remainder)
    else:
        quotient, remainder = x.to(tl.int32) >> SHIFT, x.to(tl.int32) & (y.to(tl.int32) - 1)
    return quotient.to(DTYPE), remainder.to(DTYPE)


@triton.jit
def _divide_promoted(
    x: tl.tensor, y: tl.tensor, ROUNDING: tl.constexpr, SHIFT: tl.constexpr
) -> tuple[tl.tensor, tl.tensor]:
    if x.dtype.primitive_bitwidth > y.dtype.primitive_bitwidth:
        dtype = x.dtype
    elif x.dtype.primitive_bitwidth < y.dtype.primitive_bitwidth:
        dtype = y.dtype
    else:
        dtype = x.dtype if x.dtype == y.dtype else tl.int16  # of int8 and uint8
    if dtype == tl.int64:
        # Propagating NaN spares six instructions. -2^31 stays out, whose quotient by -1 would wrap.
        size = tl.maximum(tl.abs(x.to(tl.float32)), tl.abs(y.to(tl.float32)), tl.PropagateNan.ALL)
        if len(size.shape) > 0:
            size = tl.max(size)
        if size < 2.0**31:
            quotient, remainder = _divide_narrow(x, y, ROUNDING, SHIFT, dtype)
        else:
            quotient, remainder = divide_in_halves(x.to(dtype), y.to(dtype), ROUNDING)
    else:
        quotient, remainder = _divide_narrow(x, y, ROUNDING, SHIFT, dtype)
    return quotient, remainder


@triton.jit
def divide_integers(
    dividend: tl.tensor, y: tl.tensor, ROUNDING: tl.constexpr
) -> tuple[tl.tensor, tl.tensor]:
    _check_integer_dtype(dividend, "x")
    if isinstance(y, tl.tensor):
        _check_integer_dtype(y, "y")
        quotient, remainder = _divide_promoted(dividend, y, ROUNDING, None)
    else:
        divisor = _constant_divisor(dividend, y)
        SHIFTS: tl.constexpr = (ROUNDING == "floor") & (y > 0) & (y < 2**31) & (y & (y - 1) == 0)
        # In Triton 3.2 only getattr reaches a method of a constant.
        SHIFT: tl.constexpr = getattr(y - 1, "bit_length")() if SHIFTS else None  # noqa: B009
        quotient, remainder = _divide_promoted(dividend, divisor, ROUNDING, SHIFT)
    return quotient, remainder


@triton.jit
def _check_beside_a_float(operand: tl.tensor, NAME: tl.constexpr) -> None:
    DTYPE: tl.constexpr = operand.dtype
    tl.static_assert(
        (operand.dtype.is_fp32() | operand.dtype.is_fp16() | operand.dtype.is_bf16())
        | (operand.dtype.is_int8() | operand.dtype.is_uint8() | operand.dtype.is_int16()),
        f"torch_divv3.triton: {NAME} is {DTYPE}, but a division of floats takes only values that "
        "float32 holds. Convert it with .to(tl.float32) if yours are such.",
    )


@triton.jit
def _as_float_operand(operand: tl.tensor, NAME: tl.constexpr) -> tl.tensor:
    if isinstance(operand, tl.tensor):
        _check_beside_a_float(operand, NAME)
        values = operand
    else:
        tl.static_assert(
            ((operand <= 2**24) & (operand >= -(2**24))) | isinstance(operand, float),
            f"torch_divv3.triton: {NAME} is {operand}, but beside a float an integer must be at "
            "most 2^24. Write it as a float to have it rounded.",
        )
        values = tl.full((), operand, tl.float32)
    return values


@triton.jit
def _divide_promoted_floats(
    x: tl.tensor,
    y: tl.tensor,
    ROUNDING: tl.constexpr,
    QUOTIENT: tl.constexpr,
    REMAINDER: tl.constexpr,
) -> tuple[tl.tensor, tl.tensor]:
    """As in PyTorch, neither an integer nor a scalar widens a block of floats."""
    if x.dtype.is_int() | y.dtype.is_int():
        dtype = y.dtype if x.dtype.is_int() else x.dtype
    elif len(x.shape) == 0:
        dtype = y.dtype if (len(y.shape) > 0) | (x.dtype == y.dtype) else tl.float32
    else:
        dtype = x.dtype if (len(y.shape) == 0) | (x.dtype == y.dtype) else tl.float32
    return divide_floats(x, y, ROUNDING, QUOTIENT, REMAINDER, dtype)


@triton.jit
def _divide_any_floats(
    x: tl.tensor,
    y: tl.tensor,
    ROUNDING: tl.constexpr,
    QUOTIENT: tl.constexpr,
    REMAINDER: tl.constexpr,
) -> tuple[tl.tensor, tl.tensor]:
    tl.static_assert(
        (ROUNDING == "floor") | (ROUNDING == "ceil") | REMAINDER,
        "torch_divv3.triton: trunc_divide and round_divide take only integers",
    )
    dividend, divisor = _as_float_operand(x, "x"), _as_float_operand(y, "y")
    return _divide_promoted_floats(dividend, divisor, ROUNDING, QUOTIENT, REMAINDER)


@triton.jit
def divide(
    x: tl.tensor,
    y: tl.tensor,
    ROUNDING: tl.constexpr,
    QUOTIENT: tl.constexpr,
    REMAINDER: tl.constexpr,
) -> tuple[tl.tensor, tl.tensor]:
    """The quotient and the remainder. QUOTIENT and REMAINDER say which of them are wanted."""
    dividend = x  # which makes a scalar of a constant, as Triton makes of an argument that is 1
    if isinstance(y, tl.tensor):
        if dividend.dtype.is_floating() | y.dtype.is_floating():
            quotient, remainder = _divide_any_floats(x, y, ROUNDING, QUOTIENT, REMAINDER)
        else:
            quotient, remainder = divide_integers(dividend, y, ROUNDING)
    elif dividend.dtype.is_floating() | isinstance(y, float):
        quotient, remainder = _divide_any_floats(x, y, ROUNDING, QUOTIENT, REMAINDER)
    else:
        quotient, remainder = divide_integers(dividend, y, ROUNDING)
    return quotient, remainder
