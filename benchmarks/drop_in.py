"""floor_divide and accelerate() against the PyTorch calls that they replace."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor

import torch_divv3
from benchmarks.operands import ROUNDING, dividends, divisors, tolerance
from benchmarks.timing import Case
from torch_divv3._table.operands import name_of

TIMES_TORCH = {torch.float32: 8, torch.bfloat16: 15, torch.int32: 15, torch.int64: 6}
SIZE = 262_144
REPEATS = 20  # of `//` for each time that acceleration is switched on


def cases(device: torch.device) -> Iterator[Case]:
    for dtype, target in TIMES_TORCH.items():
        x, y = dividends(dtype, (SIZE,)).to(device), divisors(dtype, (SIZE,)).to(device)
        name, loose = name_of(dtype), tolerance(dtype, "floor") if dtype.itemsize == 2 else {}
        ours, theirs = partial(torch_divv3.floor_divide, x, y), partial(torch.floor_divide, x, y)
        yield Case(
            f"{name} floor_divide", SIZE, ours, {"torch": theirs}, {"torch": target}, **loose
        )
        if device.type == "cpu":
            yield _accelerated(f"{name} //", x, 7 if dtype.itemsize == 2 else y, target)
    if device.type == "cpu":
        yield _accelerated("8 int64 // 7", torch.arange(8), 7, 1)
    for size in (8, SIZE):
        yield from _never_slower(size, device)


def _accelerated(name: str, x: Tensor, y: Any, target: float) -> Case:
    def plain() -> Tensor:
        for _ in range(REPEATS):
            result = x // y
        return result

    def accelerated() -> Tensor:
        with torch_divv3.accelerate():
            return plain()

    name = f"{name} under accelerate(), {REPEATS} times"
    return Case(name, REPEATS * x.numel(), accelerated, {"torch": plain}, {"torch": target})


def _never_slower(size: int, device: torch.device) -> Iterator[Case]:
    integers, floats = (divisors(d, (size,)).to(device) for d in (torch.int64, torch.float32))
    operands = {
        "int64 by int64": (integers, integers.flip(0)),
        "int64 by 7": (integers, 7),
        "float32 by float32": (floats, floats.flip(0)),
        "float32 by 0.1": (floats, 0.1),
        "7 by float32": (7, floats),
        "int64 by float32": (integers, floats),
        "float32 by a row": (floats.view(-1, 4), floats[:4]),
        "float32 transposed by 7": (floats.view(-1, 4).T, 7),
    }
    for label, (x, y) in operands.items():
        for mode, rounding in ROUNDING.items():
            ours, theirs = (
                partial(divide, x, y, rounding_mode=rounding)
                for divide in (torch_divv3.div, torch.div)
            )
            # PyTorch's float32 floor may be off by one above 2^21.
            rtol = 2**-21 if rounding == "floor" and "float32" in label else 0
            name = f"div, {size:,} {label}, {mode}"
            yield Case(name, size, ours, {"torch": theirs}, {"torch": 1}, rtol=rtol)
