"""What torch_npu's own divisions get wrong, by the sources of CANN 9.1.

The porting table in docs/npu.md and the stand-in are both held to this. MIN / -1 is left out, since
it has no right answer.
"""

import torch
from torch import bfloat16, float16, float32, float64, int8, int16, int32, int64, uint8

REFUSED = "is refused"
UNKNOWN = "is not known to be right"

_SHORT = (float16, bfloat16)
_FLOATS = (*_SHORT, float32)
_WIDE_UNSIGNED = (torch.uint16, torch.uint32, torch.uint64)
_BOTH = "910B 950"

# The chips, operations, dtypes and divisors, and the fault. The first row that fits counts.
_FAULTS = (
    (_BOTH, "/ // trunc % fmod", _WIDE_UNSIGNED, "tensor number", REFUSED),
    (_BOTH, "%", (int8, uint8, int16), "tensor number", REFUSED),
    (_BOTH, "fmod", (int16,), "tensor number", REFUSED),
    ("910B", "trunc", (int32,), "tensor", UNKNOWN),  # CANN 9.1's kernel for it is closed
    ("910B", "// fmod", (int32,), "tensor", "is wrong above 2^24"),
    ("910B", "%", (int32,), "tensor number", "is wrong above 2^24"),
    ("910B", "trunc", (int32, int64, float64), "tensor number", "is wrong above 2^24"),
    ("910B", "trunc", _SHORT, "tensor number", "rounds the quotient to 16 bits first"),
    ("910B", "//", (float16,), "tensor number", "rounds the quotient to 16 bits first"),
    ("910B", "/ //", _SHORT, "number", "may round the number to 16 bits"),
    (_BOTH, "//", (*_FLOATS, float64), "tensor number", "floors the rounded quotient"),
    ("910B", "% fmod", _FLOATS, "tensor number", "is wrong for a large quotient"),
    ("950", "/ trunc", _FLOATS, "number", "multiplies by the reciprocal"),
    ("950", "% fmod", _SHORT, "number", "rounds the number to 16 bits"),
)


def known_fault(chip: str, operation: str, dtype: torch.dtype, by_number: bool) -> str | None:
    """`chip` is what `torch.ops.torch_divv3._npu_chip()` gives: "910B", "950" or "other".

    None means that torch_npu is right, or for "other" that nothing is known.
    """
    for chips, operations, dtypes, divisors, what in _FAULTS:
        if (
            chip in chips.split()
            and operation in operations.split()
            and dtype in dtypes
            and ("number" if by_number else "tensor") in divisors.split()
        ):
            return what
    return None
