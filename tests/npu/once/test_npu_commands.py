"""`python -m torch_divv3` and the benchmark, with an NPU present."""

import re
from collections import Counter
from functools import partial

import pytest
from fake_cann import control
from fake_cann.control import Quirk
from npu_support import needs_div_v3, stand_in_only
from processes import ROOT, examples_of, python, run_python

from torch_divv3._self_check.npu import report as npu_report


def test_the_command_shows_the_chip_and_checks_every_route():
    printed = python("-m", "torch_divv3")
    assert "NPU: Ascend" in printed
    assert printed.count("matches the CPU") == 14
    assert printed.count(" holds") == 8
    assert ("not hardware" in printed) == control.IS_ACTIVE
    for heading_of_timings in ("Microseconds", "times as fast"):
        assert (heading_of_timings in printed) != control.IS_ACTIVE


@stand_in_only
@needs_div_v3
@pytest.mark.parametrize(
    ("quirk", "verdict"),
    [
        (Quirk.INT64_FLOOR_IN_FLOAT32, "exact floor +DOES NOT HOLD"),
        (Quirk.SATURATING_INT64, "exact and wrap +DOES NOT HOLD(?s:.*)signed dtype +DOES NOT"),
        (Quirk.INT64_COMPARED_IN_FLOAT32, "every bit +DOES NOT HOLD"),
        (Quirk.SATURATING_INT8_CAST, "signed dtype +DOES NOT HOLD\n +int8"),
        (Quirk.FLOOR_OF_EXACT_QUOTIENT, r"floor\(x / y\) +DOES NOT HOLD"),
        (Quirk.RECIPROCAL_DIVISION, "right side +DOES NOT HOLD"),
        (Quirk.DIV_V3_ON_ONE_CORE, "tiles and cores +DOES NOT HOLD"),
        (Quirk.MODE_LEFT_OUT_OF_CACHE, "float32 +DivV3 +DIFFERS.*\n +mode 1:"),
        (Quirk.LONGER_DIV_V3_BLOCKS, "slice of 8: 8 elements outside the output were overwritten"),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_a_chip_that_breaks_an_assumption_is_found_out(quirk, verdict, capsys):
    with control.behaving_with(quirk):
        assert not npu_report.report()
    assert re.search(verdict, capsys.readouterr().out)


@stand_in_only
def test_a_device_error_on_a_zero_divisor_is_reported_last():
    printed = run_python(
        """
        from fake_cann import control
        from torch_divv3._self_check.npu import report as npu_report
        with control.behaving_with(control.Quirk.ZERO_DIVISOR_FAILS):
            assert not npu_report.report()
        """
    )
    assert (printed.count("matches the CPU"), printed.count(" holds")) == (14, 7)
    assert re.search(r"own element +DOES NOT HOLD\s+stopped by: .*507018", printed)


@stand_in_only
def test_nothing_is_reported_from_a_device_that_has_stopped():
    printed = run_python(
        """
        from fake_cann import control
        from torch_divv3._self_check.npu import report as npu_report
        control.arm(control.Fault.PHASE_TWO)
        assert not npu_report.report()
        """,
        TASK_QUEUE_ENABLE="1",
    )
    assert printed.count("the CPU") == 1
    assert re.search("failed on demand(?s:.*)stopped the device", printed)


def test_on_a_chip_every_route_is_timed(monkeypatch, capsys):
    monkeypatch.delenv("FAKE_CANN", raising=False)
    monkeypatch.setattr(npu_report, "show_race", partial(npu_report.show_race, 8, seconds=0))
    assert npu_report.report()
    rows = re.findall(r"(?m)^  \w+ +(real|trunc|floor)( +[\d.]+){4}$", capsys.readouterr().out)
    assert Counter(mode for mode, _ in rows) == {"real": 6, "trunc": 12, "floor": 12}


@needs_div_v3
def test_an_inexact_route_is_reported(monkeypatch, capsys):
    monkeypatch.setenv("TORCH_DIVV3_NPU_INT32", "native")
    assert not npu_report.report()
    printed = capsys.readouterr().out
    assert printed.count("DIFFERS") == 1
    assert "16777217 and 1 gave 16777216, not 16777217" in printed


@stand_in_only
def test_a_route_that_fails_is_reported_and_the_rest_are_checked(capsys):
    control.arm(control.Fault.PHASE_ONE)
    assert not npu_report.report()
    printed = capsys.readouterr().out
    assert "failed on demand" in printed
    assert printed.count("matches the CPU") == 13


def test_the_benchmark_races_torch_npu():
    options = ("--device", "npu", "--seconds", 0, "--match", "float32 real|8 int64")
    printed = python("-m", "benchmarks", "flat", "tiny", *options)
    assert "float32 real" in printed
    assert "8 int64 by 7" in printed


@stand_in_only
def test_the_benchmark_goes_on_where_cann_divides_integers_in_float32():
    options = ("--device", "npu", "--seconds", 0, "--match", "^int32 trunc$")
    assert "int32 trunc (torch gives other values)" in python("-m", "benchmarks", "flat", *options)


def test_the_example_in_the_manual():
    (example,) = examples_of(ROOT / "docs" / "npu.md")
    exec(example, {})
