"""The self-check's part on the Triton kernels."""

import json

import pytest
import torch
from samples import each

from torch_divv3._self_check import triton as self_check
from torch_divv3._self_check.npu import timing
from torch_divv3._triton import calls, launch, switch


@pytest.fixture(autouse=True)
def no_failure_yet(monkeypatch):
    monkeypatch.setattr(switch, "failure", None)
    monkeypatch.setattr(calls, "verdicts", {})


@pytest.mark.filterwarnings("ignore:invalid value encountered in cast")
def test_it_finds_the_kernels_right_and_shows_no_time_for_the_stand_in(capsys):
    before = switch.launches
    found = json.loads(json.dumps(self_check.report()))
    assert (found["sound"], found["races"]) == (True, [])
    assert "Only a chip can tell" in capsys.readouterr().out
    assert switch.launches - before == 8 * 7 + 4 + 2


def test_it_says_why_the_kernels_are_not_in_use(capsys):
    with switch.switched("npu", on=False):
        assert self_check.report()["sound"]
    assert "since TORCH_DIVV3_TRITON is 0" in capsys.readouterr().out


def test_it_notices_a_wrong_kernel(monkeypatch, capsys):
    monkeypatch.setattr(self_check, "_DTYPES", [torch.int16])
    divide = launch.divide
    monkeypatch.setattr(
        launch, "divide", lambda d, rows: divide(d._replace(rounding="floor"), rows)
    )
    found = self_check.report()
    assert not found["sound"]
    assert [fault.partition(":")[0] for fault in found["faults"]] == ["int16 ceil in a slice"]
    assert "the kernels went wrong" in capsys.readouterr().out


def test_it_notices_that_no_kernel_ran(monkeypatch):
    monkeypatch.setattr(calls, "divide", lambda *_: False)
    assert "no kernel took the call" in self_check.report()["faults"][0]


def test_a_triton_that_does_not_work_is_no_fault(monkeypatch):
    monkeypatch.delattr(launch, "_start")
    found = self_check.report()
    assert found["sound"]
    assert found["advice"].startswith("Triton cannot run the kernels here")


def test_the_races_run_eagerly_and_in_graphs(monkeypatch):
    """An interpreter cannot be captured, so both sides take the aclnn routes here."""
    offers = []
    monkeypatch.setattr(calls, "divide", lambda *_: bool(offers.append(1)))
    monkeypatch.setattr(timing, "SIZES", {64: 2})

    def one_second(sides, *_):
        [(side, call)] = sides.items()
        call()
        return {side: 1}

    monkeypatch.setattr(timing, "race", one_second)
    rows = list(self_check.show_races())
    assert len(offers) == 4 * len(rows) == 4 * 8
    assert rows[0]["graph"] == {"aclnn": 0.5e6, "triton": 0.5e6}


@each(
    "eager, graph, start",
    [
        (1, 1, "They win on eager calls of 4,096 elements (2.00 times as fast), graph"),
        (
            4,
            1,
            "They win on graph calls of 4,096 elements (2.00 times as fast). Set",
        ),
        (
            4,
            None,
            "Set TORCH_DIVV3_TRITON=0: they lose on eager calls of 4,096 elements (0.50 times",
        ),
    ],
)
def test_the_advice(eager, graph, start):
    times = [time and {"aclnn": 2, "triton": time} for time in (eager, graph)]
    assert self_check.advice(
        [], [{"elements": 4096, "eager": times[0], "graph": times[1]}]
    ).startswith(start)
