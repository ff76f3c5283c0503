"""Programs saved with earlier releases keep loading, with the same results.

released/ has a folder for each format version: 1 is commit 8abb213, 2 is 047edda and 3 is 2509b4c.
"""

import pickle

import pytest
import torch
from oracle import assert_same
from processes import ROOT
from releases import has

import torch_divv3

RELEASED = ROOT / "tests" / "released"
each_version = pytest.mark.parametrize(
    "folder", [RELEASED / version for version in "123"], ids="123"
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
def test_a_torchscript_program(folder):
    assert_as_released(torch.jit.load(folder / "scripted.pt"), folder, "scripted")


def test_a_trace_with_sizes_as_divisors():
    assert_as_released(torch.jit.load(RELEASED / "3" / "traced.pt"), RELEASED / "3", "traced")


def test_pickles_of_a_mode_and_of_the_functions():
    assert pickle.loads(b"ctorch_divv3._operators\nMode\n(I2\ntR.") is torch_divv3.Mode.FLOOR
    for module, name in (("operators", "div_v3"), ("drop_in", "div"), ("accelerate", "accelerate")):
        assert pickle.loads(f"ctorch_divv3._{module}\n{name}\n.".encode()) is getattr(
            torch_divv3, name
        )
