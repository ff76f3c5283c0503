"""The examples from end to end, and a compiled chain, against their twins in plain PyTorch."""

from collections.abc import Iterator
from functools import partial

import torch

from benchmarks.timing import Case
from examples import coordinates, posterise, quantisation_aware, timestamps, voxels


def real_work(device: torch.device) -> Iterator[Case]:
    for example in (voxels, timestamps, coordinates, posterise):
        inputs = [tensor.to(device) for tensor in example.inputs()]
        name = example.__name__.removeprefix("examples.")
        ours, theirs = partial(example.with_divv3, *inputs), partial(example.with_torch, *inputs)
        yield Case(name, inputs[0].numel(), ours, {"torch": theirs}, {"torch": 1})


def fused(device: torch.device) -> Iterator[Case]:
    if device.type not in ("cpu", "cuda"):
        return
    x, step = torch.randn(512, 512, device=device), torch.rand(512, 1, device=device) + 0.1
    ours, twin = quantisation_aware.quantise, quantisation_aware.quantise_with_torch
    peers = {"torch": partial(twin, x, step), "Inductor": partial(torch.compile(twin), x, step)}
    compiled = partial(torch.compile(ours, fullgraph=True), x, step)
    yield Case("quantising 512², compiled", x.numel(), compiled, peers, {"Inductor": 1})
