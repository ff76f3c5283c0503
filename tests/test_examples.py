import importlib
import runpy

import pytest
import torch
from processes import ROOT
from samples import each

from examples import coordinates, quantisation_aware

REAL_WORK = {
    "voxels": "1,000,000 points occupy",
    "timestamps": "busiest of 365 days",
    "coordinates": "(64, 3, 480, 640) is at",
    "posterise": "[0, 43, 86, 129, 172, 215]",
}


@each("name", list(REAL_WORK))
def test_real_work_equals_plain_pytorch(name, capsys):
    example = importlib.import_module(f"examples.{name}")
    inputs = example.inputs()
    ours, pytorchs = example.with_divv3(*inputs), example.with_torch(*inputs)
    torch.testing.assert_close(ours, pytorchs, rtol=0, atol=0)
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
    assert REAL_WORK[name] in capsys.readouterr().out


def test_coordinates_are_unravel_indexs():
    (indices,) = coordinates.inputs()
    expected = torch.unravel_index(indices, coordinates.SHAPE)
    assert all(map(torch.equal, coordinates.with_divv3(indices), expected))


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
