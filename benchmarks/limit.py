"""Each rounding against torch.add on the same operands, which is as fast as memory allows."""

from collections.abc import Iterator
from functools import partial

import torch
from torch import Tensor

import torch_divv3
from benchmarks.timing import ADD, Case

ELEMENTS = 2**18
FUNCTIONS = {
    "trunc": partial(torch_divv3.div, rounding_mode="trunc"),
    "//": torch_divv3.floor_divide,
    "round": partial(torch_divv3.div, rounding_mode="round"),
    "%": torch_divv3.remainder,
    "fmod": torch_divv3.fmod,
}
MOST_ADDITIONS = 1.5 if torch_divv3.cpu_capability() == "avx512" else 2


def operands() -> Iterator[tuple[str, Tensor, Tensor]]:
    """Integers span their range, with divisors of every magnitude. Indices are int64 below 2^31."""
    for dtype in (torch.int8, torch.int16, torch.int32, torch.int64):
        limits = torch.iinfo(dtype)
        x, y = (torch.randint(limits.min, limits.max, [ELEMENTS], dtype=dtype) for _ in "xy")
        y >>= torch.randint_like(y, limits.bits - 1)
        yield str(dtype).removeprefix("torch."), x, y.masked_fill(y == 0, 3)
    yield "indices", torch.randint(2**31, [ELEMENTS]), torch.randint(1, 5000, [ELEMENTS])
    x, y = 100 * torch.randn(ELEMENTS), torch.empty(ELEMENTS).uniform_(1, 10)
    for dtype in (torch.float16, torch.bfloat16, torch.float32, torch.float64):
        yield str(dtype).removeprefix("torch."), x.to(dtype), y.to(dtype)


def cases(device: torch.device) -> Iterator[Case]:
    for name, x, y in operands():
        for by, divisor in (("a tensor", y.to(device)), ("7", 7)):
            pair = x.to(device), divisor
            for symbol, function in FUNCTIONS.items():
                ours, peers = partial(function, *pair), {ADD: partial(torch.add, *pair)}
                yield Case(
                    f"{name} {symbol} by {by}", ELEMENTS, ours, peers, {ADD: 1 / MOST_ADDITIONS}
                )
