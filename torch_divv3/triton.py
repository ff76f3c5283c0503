# mypy: allow-untyped-decorators
"""Exact integer division for your own Triton kernels, on any back end. See docs/triton.md.

`x` is a block or a scalar of int8, int16, int32, int64 or uint8. `y` is the same, or a constant.
The values are those of the Python functions: `MIN` by -1 wraps, and a zero divisor spoils only its
own lane.
"""

import triton
import triton.language as tl

from torch_divv3._triton.division import divide as _divide

# divmod is not listed, where it would hide Python's.
__all__ = ["ceil_divide", "floor_divide", "fmod", "remainder", "round_divide", "trunc_divide"]


@triton.jit
def floor_divide(x: tl.tensor, y: tl.tensor) -> tl.tensor:
    """Python's ``x // y``: -7 by 2 is -4."""
    return _divide(x, y, "floor", True, False)[0]


@triton.jit
def remainder(x: tl.tensor, y: tl.tensor) -> tl.tensor:
    """Python's ``x % y``, with the sign of `y`: -7 by 2 leaves 1."""
    return _divide(x, y, "floor", False, True)[1]


@triton.jit
def divmod(x: tl.tensor, y: tl.tensor) -> tuple[tl.tensor, tl.tensor]:
    """`floor_divide` and `remainder`, for little more than the price of one."""
    return _divide(x, y, "floor", True, True)


@triton.jit
def trunc_divide(x: tl.tensor, y: tl.tensor) -> tl.tensor:
    """C's ``x / y``: -7 by 2 is -3."""
    return _divide(x, y, "trunc", True, False)[0]


@triton.jit
def fmod(x: tl.tensor, y: tl.tensor) -> tl.tensor:
    """C's ``x % y``, with the sign of `x`: -7 by 2 leaves -1."""
    return _divide(x, y, "trunc", False, True)[1]


@triton.jit
def ceil_divide(x: tl.tensor, y: tl.tensor) -> tl.tensor:
    """The quotient rounded up: 7 by 2 is 4."""
    return _divide(x, y, "ceil", True, False)[0]


@triton.jit
def round_divide(x: tl.tensor, y: tl.tensor) -> tl.tensor:
    """The nearest integer, with ties to even: 5 by 2 is 2, and 7 by 2 is 4."""
    return _divide(x, y, "round", True, False)[0]
