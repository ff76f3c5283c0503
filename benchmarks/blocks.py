"""Small inner blocks, mixed dtypes, and what `/` costs under accelerate()."""

import operator
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor

import torch_divv3
from benchmarks.operands import dividends, divisors
from benchmarks.timing import Case
from torch_divv3._table.operands import name_of

SIZE = 262_144
SMALL_BLOCKS = [
    ((20000, 2, 2), (20000, 1, 2)),
    ((20000, 3, 3), (20000, 1, 3)),
    ((20000, 8, 3), (20000, 1, 3)),
    ((5000, 17, 2), (5000, 1, 2)),
    ((5000, 3, 4, 2), (5000, 3, 1, 2)),
    ((2000, 2, 3, 2, 3), (2000, 1, 3, 1, 3)),
    ((2000, 3, 2, 4, 3), (2000, 3, 1, 4, 1)),
]
FUNCTIONS = [
    (torch.float32, "/", torch_divv3.div, torch.div, 1.5),
    (torch.int64, "//", torch_divv3.floor_divide, torch.floor_divide, 1.2),
    (torch.int64, "%", torch_divv3.remainder, torch.remainder, 1.2),
]


def small_blocks(device: torch.device) -> Iterator[Case]:
    for dtype, sign, ours, theirs, target in FUNCTIONS:
        # Without signs, PyTorch mispredicts no branch.
        make = [partial(values, dtype, positive=True) for values in (dividends, divisors)]
        operands: dict[str, tuple[Tensor, Any]] = {
            f"{x} {sign} {y}": (make[0](x).to(device), make[1](y).to(device))
            for x, y in SMALL_BLOCKS
        }
        operands[f"m[:, :3, :3] {sign} 7"] = make[0]((20000, 4, 4)).to(device)[:, :3, :3], 7
        for name, pair in operands.items():
            yield _case(f"{name_of(dtype)} {name}", ours, theirs, pair, target)


def mixed_dtypes(device: torch.device) -> Iterator[Case]:
    def flat(make: Callable[..., Tensor], dtype: torch.dtype) -> Tensor:
        return make(dtype, (SIZE,)).to(device)

    for dtype in (torch.uint8, torch.int16, torch.int32, torch.int64):
        pair = flat(dividends, dtype), 255
        yield _case(f"{name_of(dtype)} / 255", torch_divv3.div, torch.div, pair, 1.7)
    pair = flat(dividends, torch.int32), flat(divisors, torch.int32)
    yield _case("int32 / int32", torch_divv3.div, torch.div, pair, 1.7)
    for x, y in ((torch.int32, torch.int64), (torch.uint8, torch.int32), (torch.half, torch.float)):
        pair = flat(dividends, x), flat(divisors, y)
        name = f"{name_of(x)} // {name_of(y)}"
        yield _case(name, torch_divv3.floor_divide, torch.floor_divide, pair, 1)
    # PyTorch converts these operands first, and so gives other values.
    for dtype, other in (
        (torch.int32, 2**31 + 7),
        (torch.int32, torch.tensor(4_500_000_000)),
        (torch.uint8, 300),
        (torch.int64, 2**63 + 1),
        (torch.int64, 1e3),
        (torch.int64, 0.3),
        (torch.int32, 2.0),
        (torch.int32, flat(divisors, torch.float32)),
        (torch.float16, 0.1),
        (torch.bfloat16, flat(divisors, torch.int32)),
    ):
        by = f"{name_of(other.dtype)}{list(other.shape)}" if torch.is_tensor(other) else other
        pair = dividends(dtype, (SIZE,), positive=True).to(device), other
        for sign, function in (("//", "floor_divide"), ("%", "remainder")):
            ours, theirs = torch_divv3.exact(getattr(torch, function)), getattr(torch, function)
            case = _case(f"{name_of(dtype)} {sign} {by}, under exact()", ours, theirs, pair, 1)
            case.unchecked = ("torch",)
            yield case


def real_under_accelerate(device: torch.device) -> Iterator[Case]:
    """`/` is in every model, so no call may lose more than a twentieth."""
    if device.type != "cpu":
        return
    for dtype in (torch.float32, torch.float16, torch.bfloat16):
        for rows, columns in ((2, 4), (8, 512), (2048, 3), (512, 512), (16384, 16)):
            x, y = dividends(dtype, (rows, columns)), divisors(dtype, (rows, columns))
            for name, divisor in {
                "a tensor": y,
                "7": 7,
                "a row": y[0],
                "a column": y[:, :1].clone(),
            }.items():
                repeats = 2_000_000 // (x.numel() + 4000) + 10
                plain = partial(_repeat, repeats, operator.truediv, x, divisor)
                label = f"{name_of(dtype)} {rows, columns} / {name}, {repeats} times"
                yield Case(
                    label,
                    x.numel(),
                    torch_divv3.accelerate(plain),
                    {"torch": plain},
                    {"torch": 0.95},
                )


def _repeat(times: int, function: Callable[..., Tensor], *operands: Any) -> Tensor:
    for _ in range(times):
        result = function(*operands)
    return result


def _case(name: str, ours: Any, theirs: Any, pair: tuple[Any, Any], target: float) -> Case:
    peers = {"torch": partial(theirs, *pair)}
    return Case(name, pair[0].numel(), partial(ours, *pair), peers, {"torch": target})
