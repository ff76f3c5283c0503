import importlib
import runpy

import pytest
import torch
from processes import ROOT
from samples import each

from examples import quantisation_aware
from torch_divv3 import accelerate

PLAIN_PROGRAMS = {
    "unravel": "is at [63, 2, 479, 639]",
    "hour_of_week": "168 hours",
    "rows_and_columns": "moves to 11",
    "periodic_box": "200,000 atoms",
    "modular_butterfly": "[7, 998244348]",
    "minhash": "The first signature starts with [",
    "normalise_images": "2.64",
    "posterise": "[0, 43, 86, 129, 172, 215]",
    "voxels": "1,000,000 points occupy",
}


@each("name", list(PLAIN_PROGRAMS))
def test_a_plain_program_keeps_its_bits_under_accelerate(name, capsys):
    example = importlib.import_module(f"examples.{name}")
    inputs = example.inputs()
    with accelerate() as handle:
        accelerated = example.run(*inputs)
    assert handle.calls > 0
    torch.testing.assert_close(accelerated, example.run(*inputs), rtol=0, atol=0)
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
    assert PLAIN_PROGRAMS[name] in capsys.readouterr().out


@pytest.mark.parametrize("compiled", [False, True], ids=["eager", "compiled"])
def test_quantisation_aware_training_has_the_losses_of_its_twin(compiled):
    ours = quantisation_aware.train(quantisation_aware.quantise, compiled=compiled)
    twin = quantisation_aware.train(quantisation_aware.quantise_with_torch, compiled=compiled)
    assert ours[-1] < ours[0] / 3
    assert ours == twin


def test_quantising_rounds_to_the_nearest_level_and_clips():
    x = torch.tensor([0.2, 0.3, -0.3, 3.4, 9.0, -9.0])
    levels = quantisation_aware.quantise(x, torch.tensor(0.5))
    assert levels.tolist() == [0, 0.5, -0.5, 3.5, 3.5, -3.5]


def test_quantisation_aware_training_as_a_script(monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["quantisation_aware.py"])
    quantisation_aware.main()
    step, ours, twin = capsys.readouterr().out.splitlines()[-1].split()
    assert (step, ours) == ("59", twin)
