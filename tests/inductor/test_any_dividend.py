"""The result of each of PyTorch's OpInfo operators as a dividend. This is a sample of them.

tests/exhaustive/test_every_dividend.py tries them all.
"""

import dividends
from samples import each


@each("info", {dividends.name_of(info): info for info in dividends.OPERATORS[::25]})
def test_it_lowers(info):
    dividends.check(info)
