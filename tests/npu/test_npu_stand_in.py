"""The stand-in against CANN's sources, through torch_npu's own operators.

once/test_npu_commands.py holds every fault of its divisions to the table of torch_npu's faults.
"""

import pytest
import torch
from npu_support import CHIP, TASK_QUEUE, cost_of, only_on, stand_in_only

pytestmark = stand_in_only


def test_an_integer_number_takes_the_same_kernel_as_a_tensor():
    for dtype in (torch.int32, torch.int64):
        assert (torch.tensor([1_700_000_039], dtype=dtype).npu() // 60).tolist() == [28_333_333]


@only_on("910B")
def test_a_python_float_moves_a_floor_to_the_ai_cpu():
    x = torch.ones(2).npu()
    assert cost_of(torch.floor_divide, x, 0.1).kernels == [
        "AiCpuCast",
        "AiCpuFloorDiv",
        "AiCpuCast",
    ]
    assert torch.floor_divide(x, torch.tensor(0.1)).tolist() == [9, 9]


@only_on("910B")
@pytest.mark.parametrize(
    ("function", "dtype", "kernels"),
    [
        (torch.floor_divide, torch.int32, ["Cast", "FloorDiv", "Cast"]),
        (torch.remainder, torch.int64, ["BroadcastTo", "FloorMod"]),
    ],
)
def test_one_call_may_hide_kernels(function, dtype, kernels):
    cost = cost_of(function, torch.ones(4096, dtype=dtype).npu(), 7)
    assert (len(cost.calls), cost.kernels) == (1, kernels)


@pytest.mark.skipif(TASK_QUEUE == "2", reason="torch_npu's workspaces then have their own pool")
def test_the_workspace_holds_what_lives_between_kernels():
    x, y = torch.ones(4096, dtype=torch.int8).npu(), torch.ones(4096, dtype=torch.int64).npu()
    assert [cost_of(torch.mul, left, y).peak_bytes // 4096 for left in (y, x)] == [8, 16]


def test_only_the_950_divides_int32_exactly():
    x, y = torch.tensor([2**24 + 1] * 2).int().npu(), torch.tensor([1, 1]).int().npu()
    results = x // y, torch.div(x, y, rounding_mode="trunc"), x - x % y
    assert [result.tolist()[0] for result in results] == [2**24 + (CHIP == "950")] * 3


def test_the_910b_wraps_int32_into_int8_only_in_the_range_that_cann_promises():
    values = torch.tensor([-2047, 128, 1919, 1921, 4099], dtype=torch.int32)
    is_right = values.npu().to(torch.int8).cpu() == values.to(torch.int8)
    assert is_right.tolist() == [True] * 3 + [CHIP == "950"] * 2
