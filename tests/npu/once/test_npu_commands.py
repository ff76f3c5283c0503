"""`python -m torch_divv3` and the benchmark, with an NPU present."""

import json
import re
import runpy
import sys
from types import SimpleNamespace

import pytest
import torch
from fake_cann import control
from fake_cann.control import Quirk
from npu_support import needs_div_v3, stand_in_only
from processes import ROOT, examples_of, python, run_python

import torch_divv3
from benchmarks.timing import Case, measure
from torch_divv3 import __main__ as command
from torch_divv3 import div, floor_divide, fmod
from torch_divv3._self_check.npu import against_cpu, comparison, timing
from torch_divv3._self_check.npu import report as npu_report

CHIPS = {"910B": "Ascend910B1", "950": "Ascend950PR_9599"} if control.IS_ACTIVE else {None: ""}


@pytest.fixture(autouse=True)
def only_a_few_comparisons(monkeypatch):
    """In this process. torch_npu leaks the descriptors of a call that it refuses."""
    monkeypatch.setattr(comparison, "cases", lambda: [("//", torch.int32), ("ceil", torch.float16)])


@pytest.mark.parametrize("chip", CHIPS)
def test_the_command_settles_everything_and_writes_it_down(chip, tmp_path):
    printed = python(
        "-m",
        "torch_divv3",
        "--json",
        tmp_path / "a.json",
        FAKE_CANN_CHIP=CHIPS[chip],
        forked=chip == "950",
    )
    assert "NPU: Ascend" in printed
    assert printed.count("matches the CPU") == 14
    assert printed.count(" holds") == 14
    assert re.search(r"int8 +% +tensor +refused +exact", printed)
    assert ("not hardware" in printed) == control.IS_ACTIVE
    for heading_of_timings in ("microseconds", "times as fast"):
        assert (heading_of_timings in printed) != control.IS_ACTIVE

    found = json.loads((tmp_path / "a.json").read_text())
    assert found["sound"]
    assert found["triton"]["advice"] in printed
    assert found["releases"]["torch_divv3"] == torch_divv3.__version__
    if control.IS_ACTIVE:
        npu = found["npu"]
        assert (npu["chip"], npu["routes_for"], npu["cann"]) == (CHIPS[chip], chip, "9.1.0")
        assert npu["is_stand_in"]
        assert len(npu["operations"]) == 2 * (8 * 7 + 4 * 9)
        for row in npu["operations"]:
            assert row["torch_npu"].get("expected") in (None, row["torch_npu"]["verdict"]), row
            assert row["ours"]["verdict"] == "exact", row


@stand_in_only
def test_the_chip_with_the_fewest_operators_passes():
    printed = python("-m", "torch_divv3", FAKE_CANN_CHIP="Ascend310B1", forked=True)
    assert (printed.count("matches the CPU"), printed.count(" holds")) == (13, 14)


@pytest.mark.parametrize("name", comparison.OPERATIONS)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_any_wrong_row_of_ours_fails_the_command(name, dtype, monkeypatch, capsys):
    ours, theirs = comparison.OPERATIONS[name]

    def spoilt(x, y):
        return ours(x * 2 if x.is_npu else x, y)

    monkeypatch.setitem(comparison.OPERATIONS, name, (spoilt, theirs))
    monkeypatch.setattr(comparison, "cases", lambda: [(name, dtype)])
    monkeypatch.setattr(npu_report, "dtypes_of_chip", list)
    monkeypatch.setattr(npu_report, "ASSUMPTIONS", {})
    monkeypatch.setattr(command, "_check_cpu", lambda: {"sound": True})
    assert command.main() == 1
    assert capsys.readouterr().out.count("OURS DIFFERS") == 2


@stand_in_only
def test_the_command_finds_out_whether_torch_npu_truncates_int32_exactly(monkeypatch):
    monkeypatch.setattr(comparison, "cases", lambda: [("trunc", torch.int32)])
    for quirk, verdict in ((Quirk.NONE, "wrong"), (Quirk.INT32_TRUNC_IS_EXACT, "exact")):
        with control.behaving_with(quirk):
            comparison.show_comparison(rows := [], timed=False)
        assert (rows[0]["torch_npu"]["verdict"], rows[0]["torch_npu"]["expected"]) == (
            verdict,
            None,
        )


@pytest.mark.parametrize("name", [".", "missing/a.json", "README.md/a.json"])
def test_a_file_that_cannot_be_written_is_refused_before_the_checks(name, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["torch_divv3", "--json", str(ROOT / name)])
    with pytest.raises(SystemExit, match="2"):
        runpy.run_path(str(ROOT / "torch_divv3" / "__main__.py"), run_name="__main__")
    printed = capsys.readouterr()
    assert (printed.out, "cannot write to" in printed.err) == ("", True)


@stand_in_only
@needs_div_v3
@pytest.mark.parametrize(
    ("quirk", "verdict"),
    [
        (Quirk.INT64_FLOOR_DIV_TRUNCATES, "exact floor +DOES NOT HOLD(?s:.*)OURS DIFFERS"),
        (Quirk.INT64_FLOOR_MOD_TRUNCATES, "sign of the divisor +DOES NOT HOLD"),
        (Quirk.SATURATING_ARITHMETIC, "exact and wrap +DOES NOT HOLD(?s:.*)signed dtype +DOES NOT"),
        (Quirk.INT64_COMPARED_IN_FLOAT32, "every bit +DOES NOT HOLD"),
        (Quirk.SATURATING_INT8_CAST, "signed dtype +DOES NOT HOLD\n +int8"),
        (Quirk.FLOOR_OF_EXACT_QUOTIENT, r"floor\(x / y\) +DOES NOT HOLD"),
        (Quirk.RECIPROCAL_DIVISION, "half is exact +DOES NOT HOLD"),
        (Quirk.EXACT_QUOTIENTS_ARE_OFF, "half is exact +DOES NOT HOLD"),
        (Quirk.ARITHMETIC_FLUSHES_SUBNORMALS, "subnormals too +DOES NOT HOLD"),
        (Quirk.PRODUCTS_FLUSH_SUBNORMALS, "subnormals too +DOES NOT HOLD"),
        (Quirk.CLAMP_DROPS_NAN, "an infinity +DOES NOT HOLD"),
        (Quirk.REMAINDER_BY_PRODUCT, "the 950's +DOES NOT HOLD"),
        (Quirk.INT32_FLOOR_MOD_IN_FLOAT32, "their quotient +DOES NOT HOLD"),
        (Quirk.DIV_V3_ON_ONE_CORE, "tiles and cores +DOES NOT HOLD"),
        (Quirk.MODE_LEFT_OUT_OF_CACHE, "float32 +DivV3 +DIFFERS.*\n +mode 1:"),
        (Quirk.LONGER_DIV_V3_BLOCKS, "slice of 8: 8 elements outside the output were overwritten"),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_a_chip_that_breaks_an_assumption_is_found_out(quirk, verdict, monkeypatch, capsys):
    monkeypatch.setattr(npu_report, "dtypes_of_chip", lambda: [torch.float32])
    with control.behaving_with(quirk):
        assert not npu_report.report()["sound"]
    assert re.search(verdict, capsys.readouterr().out)


@stand_in_only
def test_a_better_divider_passes_too(monkeypatch):
    monkeypatch.setattr(npu_report, "dtypes_of_chip", lambda: [torch.float32])
    with control.behaving_with(Quirk.IEEE_DIVIDER):
        assert npu_report.report()["sound"]


@stand_in_only
def test_only_a_real_quotient_may_be_a_last_place_off():
    x, y = torch.tensor([2.0**26, 1e-3]), torch.tensor([3.0, 7.0])
    for call, places, is_forgiven in (
        (div, 1, True),
        (div, 2, False),
        (floor_divide, 1, False),
        (fmod, 1, False),
    ):
        got = (call(x, y).view(torch.int32) + places).view(torch.float32)
        assert (against_cpu.describe("", call, x, y, got) == []) == is_forgiven


@stand_in_only
def test_a_device_error_on_a_zero_divisor_is_reported_last():
    printed = run_python(
        """
        from fake_cann import control
        from torch_divv3._self_check.npu import report as npu_report
        npu_report.show_comparison = lambda rows, timed: None
        with control.behaving_with(control.Quirk.ZERO_DIVISOR_FAILS):
            assert not npu_report.report()["sound"]
        """,
        forked=True,
    )
    assert (printed.count("matches the CPU"), printed.count(" holds")) == (14, 13)
    assert re.search(r"own element +DOES NOT HOLD\s+stopped by: .*507018", printed)


@stand_in_only
def test_nothing_is_reported_from_a_device_that_has_stopped():
    printed = run_python(
        """
        from fake_cann import control
        from torch_divv3._self_check.npu import report as npu_report
        control.arm(control.Fault.PHASE_TWO)
        assert not npu_report.report()["sound"]
        """,
        TASK_QUEUE_ENABLE="1",
        forked=True,
    )
    assert printed.count("the CPU") == 1
    assert re.search("failed on demand(?s:.*)stopped the device", printed)


@stand_in_only
def test_on_a_chip_both_are_timed_at_two_sizes_eagerly_and_in_a_graph(monkeypatch, capsys):
    assert list(timing.SIZES) == [4096, 4_000_000]
    monkeypatch.delenv("FAKE_CANN")
    monkeypatch.setattr(timing, "SIZES", {8: 10, 16: 1})
    found = npu_report.report()
    printed = capsys.readouterr().out
    assert re.search("8 eager +8 graph +16 eager +16 graph", printed)
    assert re.search(r"int32 +// +tensor +wrong +exact( +[\d.]+){8}\n", printed)
    assert re.search(r"float16 +ceil +scalar +- +exact( +- +[\d.]+){4}\n", printed)
    for side in ("torch_npu", "ours"):
        times = found["operations"][0][side]["microseconds"]
        assert min(times[size][way] for size in ("8", "16") for way in ("eager", "graph")) > 0


@stand_in_only
def test_a_timing_that_fails_costs_only_its_row(monkeypatch):
    def sizes():
        control.arm(control.Fault.HUGE_WORKSPACE)
        return {8: 1}.items()

    monkeypatch.setattr(comparison, "_show_headings", lambda timed: None)
    monkeypatch.setattr(timing, "SIZES", SimpleNamespace(items=sizes))
    monkeypatch.setattr(comparison, "cases", lambda: [("ceil", torch.int64)])
    comparison.show_comparison(rows := [], timed=True)
    assert ["out of memory" in row["not_timed"] for row in rows] == [True, True]


@stand_in_only
def test_a_route_that_fails_is_reported_and_the_rest_are_checked(capsys):
    control.arm(control.Fault.PHASE_ONE)
    assert not npu_report.report()["sound"]
    printed = capsys.readouterr().out
    assert "failed on demand" in printed
    assert printed.count("matches the CPU") == 13


def test_the_benchmark_races_torch_npu():
    options = ("--device", "npu", "--seconds", 0, "--match", "float32 real|8 int64")
    printed = python("-m", "benchmarks", "flat", "tiny", *options, forked=True)
    assert "float32 real" in printed
    assert "8 int64 by 7" in printed


@stand_in_only
def test_the_benchmark_goes_on_where_cann_divides_integers_in_float32():
    x = torch.tensor([2**24 + 1], dtype=torch.int32).npu()
    peers = {"torch": lambda: x.div(1, rounding_mode="trunc")}
    case = Case("int32 trunc", 1, lambda: torch_divv3.div_v3(x, 1, 1), peers)
    assert measure("flat", case, x.device, 0).name == "int32 trunc (torch gives other values)"


def test_the_example_in_the_manual():
    (example,) = examples_of(ROOT / "docs" / "npu.md")
    exec(example, {})
