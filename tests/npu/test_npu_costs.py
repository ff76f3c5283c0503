"""What each call costs: costs.txt has the right values."""

import itertools
from functools import partial
from pathlib import Path

import pytest
import torch
from npu_support import CHIP, cost_of, route, stand_in_only
from processes import ROOT
from samples import FLOATS, SIGNED

from torch_divv3 import div_v3, exact, greater, remainder, unravel_index
from torch_divv3._self_check.npu.comparison import OPERATIONS, expected_of_torch_npu

pytestmark = [
    stand_in_only,
    pytest.mark.skipif(route(torch.float32) == "DivV3", reason="these are for a stock CANN"),
]

ELEMENTS = 16_384  # so that the allocator's rounding adds no byte
FUNCTIONS = {name: ours for name, (ours, _) in OPERATIONS.items()} | {
    "%64": lambda x, y: remainder(x, y if torch.is_tensor(y) else 64),
    "%360": lambda x, y: remainder(x, y if torch.is_tensor(y) else 360),
    ">": greater,
    "unravel_index": lambda x, y: unravel_index(x, (3, 5, 7)),
    **{f"mode{mode}": partial(div_v3, mode=mode) for mode in range(3)},
}


def operands(dtype):
    """The dividend, and the divisor as a tensor and as a number."""
    x = torch.ones(ELEMENTS, dtype=dtype).npu()
    return x, (x, 0.1 if dtype.is_floating_point else 7)


def rows_of_costs():
    lines = (Path(__file__).parent / "costs.txt").read_text().splitlines()
    for line in lines:
        if line and not line.startswith("#"):
            dtype, names, *cells = line.replace("|", "").split()
            by_chip = dict(
                zip(("910B", "950", "other"), (cells[:2], cells[2:4], cells[4:]), strict=True)
            )
            if "-" not in by_chip[CHIP]:
                yield from ((dtype, name, by_chip[CHIP]) for name in names.split(","))


def measured(dtype, name):
    x, divisors = operands(getattr(torch, dtype))
    costs = (cost_of(FUNCTIONS[name], x, y) for y in divisors)
    return [
        f"{len(cost.calls)}/{len(cost.kernels)}/{cost.peak_bytes // ELEMENTS}"
        + "*" * cost.uses_ai_cpu
        for cost in costs
    ]


@pytest.mark.parametrize(("dtype", "name", "expected"), list(rows_of_costs()))
def test_calls_kernels_and_memory(dtype, name, expected):
    assert measured(dtype, name) == expected


@pytest.mark.skipif(CHIP == "other", reason="nothing is known of its kernels")
@pytest.mark.parametrize("dtype", [*FLOATS, *SIGNED, torch.uint8], ids=str)
def test_exact_changes_no_kernel_of_a_call_that_is_right(dtype):
    x, divisors = operands(dtype)
    for name, y in itertools.product(("/", "//", "trunc", "%", "fmod"), divisors):
        if expected_of_torch_npu(name, dtype, [y]) == "exact":
            plain = cost_of(OPERATIONS[name][1], x, y)
            with exact():
                assert cost_of(OPERATIONS[name][1], x, y) == plain


@pytest.mark.skipif(CHIP == "other", reason="it has no such route")
@pytest.mark.parametrize("dtype", FLOATS[:3], ids=str)
def test_a_float_by_a_power_of_two_takes_few_kernels(dtype):
    x = operands(dtype)[0]
    for name, most in (("//", 4), ("%", 5)):
        for y in (1, 2, 4.0, 8, -16, 1024):
            with exact():
                cost = cost_of(OPERATIONS[name][1], x, y)
            assert (len(cost.kernels) <= most, cost.uses_ai_cpu) == (True, False)


@pytest.mark.skipif(CHIP != "910B", reason="they are of that chip")
@pytest.mark.parametrize(
    ("dtype", "call", "dividend", "divisor", "wrong", "right"),
    [
        (torch.int32, "//", 16777217, 1, 16777216, 16777217),
        (torch.int64, "trunc", 4000000001, 1, 4000000000, 4000000001),
        (torch.float16, "//", 2047, 3.001953125, 682, 681),
    ],
)
def test_values_that_torch_npu_gets_wrong(dtype, call, dividend, divisor, wrong, right):
    x, y = (torch.tensor([n], dtype=dtype).npu() for n in (dividend, divisor))
    assert [side(x, y).item() for side in OPERATIONS[call]] == [right, wrong]
    assert f" {divisor} | {wrong} | {right} |" in (ROOT / "README.md").read_text()
