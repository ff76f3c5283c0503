"""What each call costs: costs.txt has the right values, and the manual must agree with them."""

from functools import partial
from pathlib import Path

import pytest
import torch
from npu_support import CHIP, cost_of, route, stand_in_only
from processes import ROOT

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


def rows_of_porting_table():
    """For each dtype and call: torch_npu's cell, ours and exact()'s, by each kind of divisor."""
    page = (ROOT / "docs" / "npu.md").read_text()
    table = page.split(f"### On a {CHIP}\n")[1].split("\n#")[0]
    for line in [line for line in table.splitlines() if line.startswith("|")][2:]:
        names, dtypes, *cells = (cell.strip(" `") for cell in line.strip("|").split("|"))
        for name in names.split("`, `"):
            yield from ((name, getattr(torch, dtype), cells) for dtype in dtypes.split(", "))


def porting_cells(name, dtype):
    ours, theirs = OPERATIONS[name]
    x, divisors = operands(dtype)
    found = []
    for y in divisors:
        verdict = expected_of_torch_npu(name, dtype, [y])
        plain = None if verdict == "refused" else cost_of(theirs, x, y)
        with exact():
            corrected = cost_of(theirs, x, y)
        assert verdict != "exact" or corrected.kernels == plain.kernels
        marks = {"wrong": " **wrong**", None: " unknown"}
        found.append(cell(plain) + marks.get(verdict, "") if plain else "refused")
        added = len(corrected.kernels) - len(plain.kernels if plain else ())
        found += [cell(cost_of(ours, x, y)), "none" if corrected == plain else f"{added:+}"]
    return found


@pytest.mark.skipif(CHIP == "other", reason="the manual has no table for it")
def test_the_manual_states_the_measured_costs():
    floats = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
    integers = [torch.int8, torch.uint8, torch.int16, torch.int32, torch.int64]
    found = {
        (name, dtype): porting_cells(name, dtype)
        for name in ("/", "//", "trunc", "%", "fmod")
        for dtype in floats + integers * (name != "/")
    }
    assert {(name, dtype): cells for name, dtype, cells in rows_of_porting_table()} == {
        call: cells
        for call, cells in found.items()
        if cells.count("none") < 2 or any("wrong" in cell for cell in cells)
    }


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


def cell(cost):
    return f"{len(cost.kernels)}{'†' * cost.uses_ai_cpu}"
