"""The self-check's part on TORCH_DIVV3_TRITON."""

import json

import pytest
import torch
from samples import each

from torch_divv3._self_check import triton as self_check
from torch_divv3._self_check.npu import timing
from torch_divv3._triton import launch, switch


@pytest.fixture(autouse=True)
def no_failure_yet(monkeypatch):
    monkeypatch.setattr(switch, "failure", None)


@pytest.mark.filterwarnings("ignore:invalid value encountered in cast")
def test_it_finds_the_kernels_right_and_shows_no_time_for_the_stand_in(capsys):
    before = switch.launches
    found = json.loads(json.dumps(self_check.report()))
    assert (found["sound"], found["races"]) == (True, [])
    assert "Only a chip can tell" in capsys.readouterr().out
    assert switch.launches - before == 49
    self_check.remainder(torch.ones(1, dtype=torch.int32).npu(), 2)
    assert switch.launches - before == 49, "it left the kernels switched on"


def test_it_notices_a_wrong_kernel(monkeypatch, capsys):
    monkeypatch.setattr(self_check, "_DTYPES", [torch.int16])
    divide = launch.divide
    monkeypatch.setattr(
        launch, "divide", lambda *a: divide(*a[:-1], a[-1].replace("ceil", "floor"))
    )
    found = self_check.report()
    assert not found["sound"]
    assert [fault.partition(":")[0] for fault in found["faults"]] == ["int16 ceil"]
    assert "DO NOT SET IT" in capsys.readouterr().out


def test_it_notices_that_no_kernel_ran(monkeypatch):
    monkeypatch.setattr(launch, "_start", lambda *_: False)
    assert "no kernel took the call" in self_check.report()["faults"][0]


def test_a_triton_that_does_not_work_is_no_fault(monkeypatch):
    monkeypatch.delattr(launch, "_start")
    found = self_check.report()
    assert found["sound"]
    assert found["advice"].startswith("Leave it unset: Triton cannot run the kernels here")


def test_the_races_run_eagerly_and_in_graphs(monkeypatch):
    """An interpreter cannot be captured, so both sides take the aclnn routes here."""
    offers = []
    monkeypatch.setattr(launch, "_start", lambda *_: bool(offers.append(1)))
    monkeypatch.setattr(timing, "SIZES", {64: 2})

    def one_second(calls, *_):
        [(side, call)] = calls.items()
        call()
        return {side: 1}

    monkeypatch.setattr(timing, "race", one_second)
    rows = list(self_check.show_races())
    assert len(offers) == 4 * len(rows) == 4 * 12
    assert rows[0]["graph"] == {"aclnn": 0.5e6, "triton": 0.5e6}


@each(
    "eager, graph, start",
    [
        (1, 1, "Set it to 1: it wins on eager calls of 4,096 elements (2.00 times as fast), graph"),
        (
            4,
            1,
            "Set it to 1 if you mostly make graph calls of 4,096 elements (2.00 times as fast).",
        ),
        (
            4,
            None,
            "Leave it unset: it loses on eager calls of 4,096 elements (0.50 times as fast).",
        ),
    ],
)
def test_the_advice(eager, graph, start):
    times = [time and {"aclnn": 2, "triton": time} for time in (eager, graph)]
    assert self_check.advice(
        [], [{"elements": 4096, "eager": times[0], "graph": times[1]}]
    ).startswith(start)
