"""The examples compiled under accelerate(), against plain Inductor and our eager run."""

import importlib
import types
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch

from benchmarks.timing import Case
from benchmarks.workloads import PROGRAMS
from torch_divv3 import accelerate

# How many times as fast as plain Inductor. No program should be slower.
TARGETS = {"rows_and_columns": 5, "hour_of_week": 2.5, "periodic_box": 10}
# Plain Inductor's float // and % do not give eager's values.
WRONG_UNDER_INDUCTOR = ("periodic_box", "voxels")


def cases(device: torch.device) -> Iterator[Case]:
    for name in PROGRAMS if device.type == "cpu" else ():
        example = importlib.import_module(f"examples.{name}")
        inputs = example.inputs()
        peers = {
            "Inductor": partial(_compiled(example.run), *inputs),
            "our eager": accelerate(partial(example.run, *inputs)),
        }
        ours = accelerate(partial(_compiled(example.run), *inputs))
        targets = {"Inductor": TARGETS.get(name, 1), "our eager": 1}
        wrong = ("Inductor",) if name in WRONG_UNDER_INDUCTOR else ()
        yield Case(name, inputs[0].numel(), ours, peers, targets, unchecked=wrong)


def _compiled(run: Callable[..., Any]) -> Callable[..., Any]:
    """Dynamo keeps its graphs on the code object, so each contender gets a copy."""
    return torch.compile(
        types.FunctionType(run.__code__.replace(), run.__globals__), fullgraph=True
    )
