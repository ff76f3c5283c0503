import pytest
from processes import LONG_TEST_LIMIT, SLOWER_SETS
from programs import failures

import torch_divv3

INSTRUCTION_SETS = [torch_divv3.cpu_capability(), *SLOWER_SETS]


@pytest.mark.timeout(LONG_TEST_LIMIT)
@pytest.mark.parametrize("batch", range(20))
def test_2000_compiled_programs_give_eagers_results(batch):
    instruction_set = INSTRUCTION_SETS[[0, 1, 0, 1, -1][batch % 5] % len(INSTRUCTION_SETS)]
    assert failures(range(100 * batch, 100 * batch + 100), instruction_set) == {}
