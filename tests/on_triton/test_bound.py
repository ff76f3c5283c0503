"""A sample of tests/exhaustive/test_estimates.py, and that its check can fail."""

import pytest
from on_triton.model import MOST_ULPS, Model
from on_triton.pairs import hard_pairs
from samples import each


def pairs(bits):
    return [o.astype(f"int{max(bits, 32)}") for o in hard_pairs(f"int{bits}", 200_000)]


@each("rounding", ["floor", "ceil", "trunc", "round"])
@each("bits", [16, 32, 64])
def test_the_divider_may_be_as_far_off_as_the_proof_says(bits, rounding):
    x, y = pairs(bits)
    for ulps in (-MOST_ULPS, 0, MOST_ULPS):
        Model(ulps).check(x, y, rounding, bits)


@each("bits, ulps", [(16, -512), (32, 64), (32, -4096), (64, -512)])
def test_a_worse_divider_is_noticed(bits, ulps):
    with pytest.raises((AssertionError, FloatingPointError)):
        Model(ulps).check(*pairs(bits), "floor", bits)
