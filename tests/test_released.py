"""Programs saved with the first release (format version 1) keep loading, with the same results."""

import pickle
from pathlib import Path

import pytest
import torch
from oracle import assert_same
from releases import has

import torch_divv3

FOLDER = Path(__file__).parent / "released"
EXPECTED = torch.load(FOLDER / "expected.pt")


def assert_as_released(program, name):
    results = program(*(tensor.clone() for tensor in EXPECTED["inputs"]))
    for got, right in zip(results, EXPECTED[name], strict=True):
        assert_same(got, right)


@pytest.mark.skipif(not has("the released exported program"), reason="a later PyTorch saved it")
def test_an_exported_program():
    assert_as_released(torch.export.load(FOLDER / "exported.pt2").module(), "exported")


def test_a_torchscript_program():
    assert_as_released(torch.jit.load(FOLDER / "scripted.pt"), "scripted")


def test_pickles_of_a_mode_and_of_the_functions():
    assert pickle.loads(b"ctorch_divv3._operators\nMode\n(I2\ntR.") is torch_divv3.Mode.FLOOR
    for module, name in (("operators", "div_v3"), ("drop_in", "div"), ("accelerate", "accelerate")):
        assert pickle.loads(f"ctorch_divv3._{module}\n{name}\n.".encode()) is getattr(
            torch_divv3, name
        )
