"""More than 2^31 elements. It needs 9 GiB of memory."""

import oracle
import pytest
import samples
import torch
from oracle import FLOOR

from torch_divv3 import div_v3, greater, reshape

ROWS, COLUMNS = 2**19 + 3, 4099


def assert_every_row_is(result, row):
    assert result.numel() > 2**31
    for rows in reshape(result, [ROWS, COLUMNS]).split(2**14):
        assert torch.equal(rows, row.expand_as(rows))


def test_a_result_of_more_than_two_billion_elements():
    x, y = samples.random_pair(torch.int8, COLUMNS)
    quotient, dividends = oracle.divide(x, y, FLOOR), x.repeat(ROWS, 1)
    assert_every_row_is(div_v3(dividends, y, FLOOR), quotient)
    assert_every_row_is(div_v3(dividends, 7, FLOOR), oracle.divide(x, 7, FLOOR))
    divisors = y.repeat(ROWS, 1)
    assert_every_row_is(greater(dividends, divisors), oracle.greater(x, y))
    divisors[-1, -1] = 0
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        torch.ops.cann.div_v3_(dividends, divisors, FLOOR)
    divisors[-1, -1] = y[-1]
    assert_every_row_is(torch.ops.cann.div_v3_(dividends, divisors, FLOOR), quotient)
