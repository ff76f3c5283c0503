"""Programs saved with earlier releases keep loading, with the same results.

released/ has a folder for each format version: 1 is commit 8abb213, 2 is 047edda, 3 is 2509b4c
and 4 is 0bd1db5.
"""

import pickle

import pytest
import torch
from oracle import assert_same
from processes import ROOT
from releases import has, needs_torchscript

import torch_divv3

RELEASED = ROOT / "tests" / "released"
each_version = pytest.mark.parametrize(
    "folder", [RELEASED / version for version in "1234"], ids="1234"
)


def assert_as_released(program, folder, name):
    expected = torch.load(folder / "expected.pt")
    results = program(*expected["inputs"])
    for got, right in zip(results, expected[name], strict=True):
        assert_same(got, right)


@each_version
@pytest.mark.skipif(not has("the released exported program"), reason="a later PyTorch saved it")
def test_an_exported_program(folder):
    assert_as_released(torch.export.load(folder / "exported.pt2").module(), folder, "exported")


@each_version
@needs_torchscript
def test_a_torchscript_program(folder):
    assert_as_released(torch.jit.load(folder / "scripted.pt"), folder, "scripted")


@needs_torchscript
@pytest.mark.parametrize("folder", [RELEASED / "3", RELEASED / "4"], ids="34")
def test_a_trace_with_sizes_as_divisors(folder):
    assert_as_released(torch.jit.load(folder / "traced.pt"), folder, "traced")


def test_pickles_of_a_mode_and_of_the_functions():
    assert pickle.loads(b"ctorch_divv3._operators\nMode\n(I2\ntR.") is torch_divv3.Mode.FLOOR
    for module, name in (("operators", "div_v3"), ("drop_in", "div"), ("accelerate", "accelerate")):
        assert pickle.loads(f"ctorch_divv3._{module}\n{name}\n.".encode()) is getattr(
            torch_divv3, name
        )
