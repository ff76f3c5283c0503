"""The result of every one of PyTorch's OpInfo operators as a dividend."""

import dividends
from samples import each


@each("info", {dividends.name_of(info): info for info in dividends.OPERATORS})
def test_it_lowers(info):
    dividends.check(info)
