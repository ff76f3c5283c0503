"""The bound of Note [Why the estimates suffice], on a NumPy model with a divider that is off."""

import numpy as np
import pytest
from on_triton.model import MOST_ULPS, Model
from on_triton.pairs import hard_pairs
from processes import LONG_TEST_LIMIT
from samples import each

pytestmark = pytest.mark.timeout(LONG_TEST_LIMIT)

ROUNDINGS = ["floor", "ceil", "trunc", "round"]
CHUNK = 2**14


@each("ulps", [-MOST_ULPS, MOST_ULPS])
def test_all_16_bit_pairs(ulps):
    """They hold all pairs of bytes too. The roundings share their steps up to the bound."""
    model, x = Model(ulps), np.arange(-(2**15), 2**15, dtype=np.int32)
    for y in x[x != 0].reshape(-1, 1):
        for part in x.reshape(-1, CHUNK):
            model.check(part, y, "floor", 16)


@each("bits, pairs", [(32, 10**9), (64, 10**8)])
def test_hard_pairs(bits, pairs):
    """Each chunk has its own rounding and divider. Most dividers are as far off as they may be."""
    models = [Model(ulps) for ulps in (-MOST_ULPS, MOST_ULPS, -MOST_ULPS, MOST_ULPS, 0)]
    for seed in range(-(-pairs // CHUNK)):
        x, y = hard_pairs(f"int{bits}", CHUNK, seed)
        models[seed % len(models)].check(x, y, ROUNDINGS[seed % len(ROUNDINGS)], bits)
