import runpy
import sys
from pathlib import Path

import pytest
import torch

EXAMPLE = Path(__file__).parent.parent / "examples" / "quantisation_aware.py"


@pytest.fixture(scope="module")
def example():
    return runpy.run_path(str(EXAMPLE))


@pytest.mark.parametrize("compiled", [False, True], ids=["eager", "compiled"])
def test_trains_to_the_losses_of_its_twin(example, compiled):
    ours = example["train"](example["quantise"], compiled=compiled)
    twin = example["train"](example["quantise_with_torch"], compiled=compiled)
    assert ours[-1] < ours[0] / 3
    assert ours == twin


def test_rounds_to_the_nearest_level_and_clips(example):
    x = torch.tensor([0.2, 0.3, -0.3, 3.4, 9.0, -9.0])
    assert example["quantise"](x, torch.tensor(0.5)).tolist() == [0, 0.5, -0.5, 3.5, 3.5, -3.5]


def test_runs_as_a_script(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [EXAMPLE.name])
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    step, ours, twin = capsys.readouterr().out.splitlines()[-1].split()
    assert step == "59"
    assert ours == twin
