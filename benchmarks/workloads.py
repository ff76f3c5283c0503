"""The examples from end to end, and a compiled chain, against plain PyTorch."""

import importlib
from collections.abc import Iterator
from functools import partial
from typing import Any

import torch

from benchmarks.timing import Call, Case
from examples import quantisation_aware
from torch_divv3 import accelerate, exact

# The plain programs in examples/, and how many times as fast accelerate() should make them.
PROGRAMS = {
    "unravel": 2.5,
    "hour_of_week": 2,
    "rows_and_columns": 2,
    "periodic_box": 5,
    "modular_butterfly": 2,
    "normalise_images": 1.3,
    "posterise": 1,
    "voxels": 1,
    "minhash": 1.3,
}


def programs(device: torch.device) -> Iterator[Case]:
    for name, target in PROGRAMS.items() if device.type == "cpu" else ():
        example = importlib.import_module(f"examples.{name}")
        inputs = example.inputs()
        plain = partial(example.run, *inputs)
        yield Case(name, inputs[0].numel(), accelerate(plain), {"torch": plain}, {"torch": target})


def fused(device: torch.device) -> Iterator[Case]:
    if device.type not in ("cpu", "cuda"):
        return
    x, step = torch.randn(512, 512, device=device), torch.rand(512, 1, device=device) + 0.1
    ours, twin = quantisation_aware.quantise, quantisation_aware.quantise_with_torch
    peers = {"torch": partial(twin, x, step), "Inductor": partial(torch.compile(twin), x, step)}
    compiled = partial(torch.compile(ours, fullgraph=True), x, step)
    yield Case("quantising 512², compiled", x.numel(), compiled, peers, {"Inductor": 1})


def training(device: torch.device) -> Iterator[Case]:
    """A whole compiled step of examples/quantisation_aware.py, in a wider network."""
    features, labels = (
        torch.randn(512, 256, device=device),
        torch.randint(10, (512,), device=device),
    )

    def step(quantiser: quantisation_aware.Quantiser) -> Call:
        torch.manual_seed(0)
        layers = (quantisation_aware.QuantisedLinear(*n, quantiser) for n in ((256, 64), (64, 10)))
        model = torch.nn.Sequential(next(layers), torch.nn.ReLU(), next(layers)).to(device)
        model.compile(fullgraph=True, dynamic=False)
        optimiser = torch.optim.SGD(model.parameters(), lr=0)

        def run() -> list[Any]:
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(model(features), labels).backward()
            optimiser.step()
            return [parameter.grad for parameter in model.parameters()]

        return run

    twin = quantisation_aware.quantise_with_torch
    steps = {"div_v3": step(quantisation_aware.quantise)}
    steps |= {f"under {switch.__name__}()": switch(step(twin)) for switch in (exact, accelerate)}
    for name, ours in steps.items():
        peers, targets = {"Inductor": step(twin)}, {"Inductor": 0.95}
        yield Case(f"training step, {name}", len(labels), ours, peers, targets, 1e-4, 1e-6)
