"""tests/accelerate/test_differential.py at length."""

import pytest
from differential import check_all


@pytest.mark.parametrize("first", range(10_000, 110_000, 25_000))
def test_nothing_else_differs_from_pytorch(set_threads, first):
    set_threads(1)
    assert check_all(range(first, first + 25_000))[0] > 6000
