# mypy: allow-untyped-decorators
"""Exact division for your own Triton kernels, on any back end.

Call these inside a `@triton.jit` function. They give the values of our Python functions. `MIN` by
-1 wraps, and an integer zero divisor spoils only its own lane.

Args:
    x: A block or a scalar of int8, int16, int32, int64, uint8, float16, bfloat16 or float32.
    y: The same, or a constant. Two dtypes give a result in one that holds both.

Raises:
    triton.CompilationError: For any other dtype, int32 or int64 beside a float, or an integer
        constant that does not fit an integer `x`.
"""

import triton
import triton.language as tl

from torch_divv3._triton.division import divide as _divide

# divmod is not listed, where it would hide Python's.
__all__ = ["ceil_divide", "floor_divide", "fmod", "remainder", "round_divide", "trunc_divide"]


@triton.jit
def floor_divide(x: tl.tensor, y: tl.tensor) -> tl.tensor:
    """Python's `x // y`.

    Returns:
        The floor of the exact quotient.

    Example:
        floor_divide(x, 2)  # x = [7, -7] gives [3, -4]
    """
    return _divide(x, y, "floor", True, False)[0]


@triton.jit
def remainder(x: tl.tensor, y: tl.tensor) -> tl.tensor:
    """Python's `x % y`.

    Returns:
        The remainder, with the sign of `y`.

    Example:
        remainder(x, 2)  # x = [7, -7] gives [1, 1]
    """
    return _divide(x, y, "floor", False, True)[1]


@triton.jit
def divmod(x: tl.tensor, y: tl.tensor) -> tuple[tl.tensor, tl.tensor]:
    """`floor_divide` and `remainder`, for less than the price of both.

    Returns:
        The quotient and the remainder.

    Example:
        divmod(x, 2)[1]  # x = [7, -7] gives [1, 1]
    """
    return _divide(x, y, "floor", True, True)


@triton.jit
def trunc_divide(x: tl.tensor, y: tl.tensor) -> tl.tensor:
    """C's `x / y`, for integers only.

    Returns:
        The quotient, rounded towards zero.

    Example:
        trunc_divide(x, 2)  # x = [7, -7] gives [3, -3]
    """
    return _divide(x, y, "trunc", True, False)[0]


@triton.jit
def fmod(x: tl.tensor, y: tl.tensor) -> tl.tensor:
    """C's `x % y`.

    Returns:
        The remainder, with the sign of `x`.

    Example:
        fmod(x, 2)  # x = [7, -7] gives [1, -1]
    """
    return _divide(x, y, "trunc", False, True)[1]


@triton.jit
def ceil_divide(x: tl.tensor, y: tl.tensor) -> tl.tensor:
    """`-floor_divide(-x, y)`.

    Returns:
        The ceiling of the exact quotient.

    Example:
        ceil_divide(x, 2)  # x = [7, -7] gives [4, -3]
    """
    return _divide(x, y, "ceil", True, False)[0]


@triton.jit
def round_divide(x: tl.tensor, y: tl.tensor) -> tl.tensor:
    """Division to the nearest integer, for integers only.

    Returns:
        The rounded quotient. A tie goes to the even integer.

    Example:
        round_divide(x, 2)  # x = [5, 7] gives [2, 4]
    """
    return _divide(x, y, "round", True, False)[0]
