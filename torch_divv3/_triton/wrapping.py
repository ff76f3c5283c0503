# mypy: allow-untyped-decorators
"""Integer arithmetic that may wrap. Under TRITON_DEBUG=1, upstream Triton's +, - and * trap."""

import triton
import triton.language.core as tl  # Triton 3.2 has sub and mul only here


@triton.jit
def plus(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return tl.add(a, b, sanitize_overflow=False)


@triton.jit
def minus(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return tl.sub(a, b, sanitize_overflow=False)


@triton.jit
def times(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return tl.mul(a, b, sanitize_overflow=False)


@triton.jit
def less_multiple(a: tl.tensor, factor: tl.tensor, b: tl.tensor) -> tl.tensor:
    return tl.sub(a, tl.mul(factor, b, sanitize_overflow=False), sanitize_overflow=False)
