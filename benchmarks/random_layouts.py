"""Seeded random ranks, shapes, broadcasts, permutations and slices, forward and backward."""

import math
import random
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor

import torch_divv3
from benchmarks.operands import dividends, divisors
from benchmarks.timing import Case
from torch_divv3._table.operands import name_of

CELLS = 400
SIDES = (2, 2, 3, 3, 4, 5, 8, 16, 17, 32, 50, 64, 100, 224)
FUNCTIONS = [
    *[(torch.float32, "div")] * 3,
    *[(torch.float32, "backward")] * 2,
    *((dtype, "div") for dtype in (torch.float64, torch.bfloat16, torch.uint8)),
    *((dtype, "floor_divide") for dtype in (torch.int64, torch.int32)),
    *((dtype, "remainder") for dtype in (torch.int64, torch.float32)),
]
TARGETS = {"torch": 1 / 1.1}


def cases(device: torch.device) -> Iterator[Case]:
    for seed in range(CELLS):
        rng = random.Random(seed)
        dtype, function = rng.choice(FUNCTIONS)
        shape = random_shape(rng)
        x = random_view(rng, shape, partial(dividends, dtype, positive=True), device)
        broadcast = [rng.choice((1, size)) for size in shape] if rng.random() < 0.7 else shape
        y = random_view(rng, broadcast, partial(divisors, dtype, positive=True), device)
        name = f"{seed}: {name_of(dtype)} {function} {describe(x)} by {describe(y)}"
        if function == "backward":
            yield _backward(name, x, y)
        else:
            ours, theirs = (
                partial(getattr(module, function), x, y) for module in (torch_divv3, torch)
            )
            yield Case(name, x.numel(), ours, {"torch": theirs}, TARGETS)


def random_shape(rng: random.Random, powers: tuple[int, int] = (12, 20)) -> list[int]:
    elements = 2 ** rng.uniform(*powers)
    while math.prod(sides := [rng.choice(SIDES) for _ in range(rng.randint(1, 4))]) > elements / 2:
        pass
    sides.insert(rng.choice((0, 0, len(sides) // 2)), math.ceil(elements / math.prod(sides)))
    return sides


def random_view(
    rng: random.Random, shape: list[int], make: Callable[..., Tensor], device: Any = "cpu"
) -> Tensor:
    order = list(range(len(shape)))
    if rng.random() < 0.35:
        rng.shuffle(order)
    steps, margins = [1] * len(shape), [0] * len(shape)
    if rng.random() < 0.35:
        steps[rng.randrange(len(shape))] = rng.choice((1, 1, 2, 3))
        margins[rng.randrange(len(shape))] = rng.randint(1, 3)
    whole = make([shape[dim] * steps[dim] + margins[dim] for dim in order]).to(device)
    whole = whole.permute([order.index(dim) for dim in range(len(shape))])
    return whole[
        tuple(slice(0, size * step, step) for size, step in zip(shape, steps, strict=True))
    ]


def describe(tensor: Tensor) -> str:
    return f"{tuple(tensor.shape)}" + (
        "" if tensor.is_contiguous() else f" strides {tensor.stride()}"
    )


def _backward(name: str, x: Tensor, y: Tensor) -> Case:
    inputs = x.requires_grad_(), y.requires_grad_()
    results = torch_divv3.div_v3(x, y), x / y
    grad = torch.randn_like(results[1])
    ours, theirs = (
        partial(torch.autograd.grad, r, inputs, grad, retain_graph=True) for r in results
    )
    return Case(name, x.numel(), ours, {"torch": theirs}, TARGETS, rtol=1e-3, atol=1)
