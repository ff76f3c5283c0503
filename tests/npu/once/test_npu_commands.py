"""`python -m torch_divv3` and the benchmark, with an NPU present."""

from fake_cann import control
from npu_support import needs_div_v3, stand_in_only
from processes import ROOT, examples_of, python

from torch_divv3 import _npu_report


def test_the_command_shows_the_chip_and_checks_every_route():
    printed = python("-m", "torch_divv3")
    assert "NPU: Ascend" in printed
    assert printed.count("matches the CPU") == 14


@needs_div_v3
def test_an_inexact_route_is_reported(monkeypatch, capsys):
    monkeypatch.setenv("TORCH_DIVV3_NPU_INT32", "native")
    assert not _npu_report.report()
    printed = capsys.readouterr().out
    assert printed.count("DIFFERS") == 1
    assert "16777217 and 1 gave 16777216, not 16777217" in printed


@stand_in_only
def test_a_route_that_fails_is_reported_and_the_rest_are_checked(capsys):
    control.arm(control.Fault.PHASE_ONE)
    assert not _npu_report.report()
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
    options = ("--device", "npu", "--seconds", 0, "--match", "^int32 trunc")
    assert "int32 trunc (torch gives other values)" in python("-m", "benchmarks", "flat", *options)


def test_the_example_in_the_manual():
    (example,) = examples_of(ROOT / "docs" / "npu.md")
    exec(example, {})
