"""The examples compiled under accelerate(), against plain Inductor, our eager run and their limit.

A program's limit is the same program, compiled, with an addition in place of each division.
"""

import importlib
import types
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from torch.fx.experimental.proxy_tensor import make_fx

from benchmarks.operands import dividends, divisors
from benchmarks.timing import LIMIT, Case
from benchmarks.workloads import PROGRAMS
from torch_divv3 import accelerate, remainder
from torch_divv3._table.operands import name_of
from torch_divv3._table.operators import kind_of, pytorchs_overloads

# How many times as fast as plain Inductor.
TARGETS = {"rows_and_columns": 5, "hour_of_week": 2.5, "periodic_box": 2, "voxels": 1 / 2}
# How many times the time of its limit.
MOST_OVER_LIMIT = {"minhash": 1.5, "posterise": 2.5}
NEVER_SLOWER = 1 / 1.1
# Plain Inductor's float // and % skip eager mode's steps, and so give other values.
FLOAT_STEPS = 1 / 2


def cases(device: torch.device) -> Iterator[Case]:
    for name in PROGRAMS if device.type == "cpu" else ():
        example = importlib.import_module(f"examples.{name}")
        inputs = example.inputs()
        case = _case(name, example.run, inputs, TARGETS.get(name, NEVER_SLOWER))
        case.peers["our eager"] = accelerate(partial(example.run, *inputs))
        case.peers[LIMIT] = partial(_with_additions(example.run, inputs), *inputs)
        if name in MOST_OVER_LIMIT:
            case.targets[LIMIT] = 1 / MOST_OVER_LIMIT[name]
        yield case


def _with_additions(run: Callable[..., Any], inputs: tuple[Any, ...]) -> Callable[..., Any]:
    program, divisions = make_fx(run)(*inputs), pytorchs_overloads()
    for node in program.graph.nodes:
        if node.target in divisions:
            x, y = node.args
            is_real = kind_of(node.target, node.kwargs.get("rounding_mode")) == "Real"
            node.args = (x, float(y) if is_real and isinstance(y, int) else y)
            node.target, node.kwargs = torch.ops.aten.add.Tensor, {}
    program.recompile()
    return torch.compile(program, fullgraph=True)


def hard_cases(device: torch.device) -> Iterator[Case]:
    """Where Inductor is at its best, and neighbours that must not suffer."""
    if device.type != "cpu":
        return
    x, index = torch.randn(2**19) * 100, torch.randint(2**20, (2**19,))
    y, rows, few = x.flip(0), torch.randn(200_000, 3), torch.arange(16)
    halves = x.bfloat16(), y.bfloat16()
    for name, run, inputs in (
        ("float32 //", lambda a, b: a // b, (x, y)),
        ("float32 % 7", lambda a: a % 7, (x,)),
        ("float32 % at a step", lambda a, b: a[::3] % b[::3], (x, y)),
        ("bfloat16 //", lambda a, b: a // b, halves),
        ("int64 // 2.5", lambda i: i // 2.5, (index,)),
    ):
        yield _case(name, run, inputs, FLOAT_STEPS)
    for name, run, inputs in (
        ("float32 trunc", lambda a, b: a.div(b, rounding_mode="trunc"), (x, y)),
        ("bfloat16 trunc", lambda a, b: a.div(b, rounding_mode="trunc"), halves),
        ("int64 // 8", lambda i: i // 8, (index,)),
        ("int32 trunc by 7", lambda i: i.div(7, rounding_mode="trunc"), (index.int(),)),
        ("int64 % at a step", lambda i: i[::3] % 1000, (index,)),
        ("int64 // at a step", lambda i: i[::3] // 1000, (index,)),
        ("gather by a remainder", lambda t, i: t[i % 1000], (x, index)),
        ("index by trunc", lambda t: t[torch.arange(2**19).div(4, rounding_mode="trunc")], (x,)),
        ("rows of 3 by their norm", lambda v: v / v.norm(dim=1, keepdim=True), (rows,)),
        ("softmax over 3, beside a %", lambda v, i: (v.softmax(1), i % 3), (rows, few)),
        ("roll, beside a %", lambda v, i: (v.roll(5, 1) + 1, i % 3), (x.view(512, -1), few)),
    ):
        yield _case(name, run, inputs, NEVER_SLOWER)
    # No division at all: Inductor's integer loops bound what fusing one can gain.
    yield Case(
        "Inductor's int64 + 1",
        len(index),
        partial(torch.compile(lambda i: i + 1), index),
        {"torch": lambda: index + 1},
    )


def single_divisions(device: torch.device) -> Iterator[Case]:
    """With nothing to fuse, against our eager kernel. A compiled call has a fixed cost too."""
    dtypes = (torch.uint8, torch.int8, torch.int32, torch.int64, torch.float32, torch.bfloat16)
    for dtype in dtypes if device.type == "cpu" else ():
        x, y = dividends(dtype, (1024, 1024)), divisors(dtype, (1024, 1024))
        for by, operands in {
            "a tensor": (x, y),
            "7": (x, 7),
            "one element": (x, y[0, :1]),
            "a column": (x, y[:, :1].contiguous()),
            "a tensor, transposed": (x, y.T),
            "7, at a step": (x[:, ::2], 7),
        }.items():
            eager = partial(remainder, *operands)
            compiled = partial(_compiled(lambda a, b: remainder(a, b)), *operands)
            name = f"{name_of(dtype)} % by {by}"
            yield Case(name, x.numel(), compiled, {"our eager": eager})


def _case(name: str, run: Callable[..., Any], inputs: tuple[Any, ...], target: float) -> Case:
    ours, plain = (partial(_compiled(run), *inputs) for _ in range(2))
    peers, targets = {"Inductor": plain}, {"Inductor": target}
    divides_floats = target == FLOAT_STEPS or name in ("periodic_box", "bfloat16 trunc")
    wrong = ("Inductor",) if divides_floats else ()
    return Case(name, inputs[0].numel(), accelerate(ours), peers, targets, unchecked=wrong)


def _compiled(run: Callable[..., Any]) -> Callable[..., Any]:
    """Dynamo keeps its graphs on the code object, so each contender gets a copy."""
    return torch.compile(
        types.FunctionType(run.__code__.replace(), run.__globals__), fullgraph=True, dynamic=False
    )
