"""remainder, fmod, divmod, the ceiling, div_no_nan and unravel_index, against their peers."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

import torch_divv3
from benchmarks.operands import as_array, dividends, divisors, has_array, tolerance
from benchmarks.timing import Call, Case
from torch_divv3._table.operands import name_of

SIZE = 262_144
TIMES_TORCH = {
    torch.int8: 7,
    torch.uint8: 7,
    torch.int16: 7,
    torch.int32: 5,
    torch.int64: 2,
    torch.float16: 5,
    torch.bfloat16: 5,
    torch.float32: 3.5,
    torch.float64: 3.5,
}
OURS_TWICE, OUR_FLOOR, OUR_DIV = "our two calls", "our floor", "our div"


def cases(device: torch.device) -> Iterator[Case]:
    for dtype, target in TIMES_TORCH.items():
        x, y = dividends(dtype, (SIZE,)).to(device), divisors(dtype, (SIZE,)).to(device)
        name = name_of(dtype)
        yield _remainder(f"{name} remainder", "remainder", x, y, target)
        yield _remainder(f"{name} fmod", "fmod", x, y, target)
        yield _remainder(f"{name} remainder by 7", "remainder", x, 7, 5)
        yield _divmod(f"{name} divmod", x, y)
        yield _beside_floor(f"{name} ceil", x, y, "ceil", 1 / 1.1)
        yield _beside_floor(f"{name} round", x, y, "round", 1 / 1.5)
        yield _beside_floor(f"{name} round by 100", x, 100, "round", 1 / 1.5)
    for dtype in (torch.int64, torch.float32):
        for size in (8, 512):
            x, y = dividends(dtype, (size,)).to(device), divisors(dtype, (size,)).to(device)
            for function, (by, divisor) in (("remainder", ("", y)), ("fmod", (" by 7", 7))):
                case = _remainder(
                    f"{size} {name_of(dtype)} {function}{by}", function, x, divisor, 1
                )
                case.targets = {"torch": 1}
                yield case
    for dtype in (torch.bfloat16, torch.float32, torch.float64, torch.complex64):
        yield _div_no_nan(dtype, device)
    yield _unravel_index(SIZE, device, {"torch": 5, "NumPy": 1})
    yield _unravel_index(8, device, {"torch": 1})


def _remainder(name: str, function: str, x: Tensor, y: Any, target: float) -> Case:
    peers: dict[str, Call] = {"torch": partial(getattr(torch, function), x, y)}
    if has_array(x):
        peers["NumPy"] = partial(getattr(np, function), as_array(x), as_array(y))
    # Polars' float remainder is x - floor(x / y) * y, which is not exact, so it only races.
    if has_array(x) and function == "remainder" and x.dtype != torch.float16:
        import polars

        series = (polars.Series(as_array(o)) if isinstance(o, Tensor) else o for o in (x, y))
        peers["Polars"] = partial(polars.Series.__mod__, *series)
    targets = {**dict.fromkeys(peers, 1), "torch": target}
    ours = partial(getattr(torch_divv3, function), x, y)
    unchecked = ("Polars",) if x.is_floating_point() else ()
    return Case(name, x.numel(), ours, peers, targets, unchecked=unchecked)


def _divmod(name: str, x: Tensor, y: Tensor) -> Case:
    peers = {OURS_TWICE: lambda: (torch_divv3.floor_divide(x, y), torch_divv3.remainder(x, y))}
    if has_array(x) and x.dtype != torch.float16:
        peers["NumPy"] = partial(np.divmod, as_array(x), as_array(y))
    targets = {**dict.fromkeys(peers, 1), OURS_TWICE: 1.25}
    return Case(name, SIZE, partial(torch_divv3.divmod, x, y), peers, targets)


def _beside_floor(name: str, x: Tensor, y: Any, rounding: str, target: float) -> Case:
    ours, floor = (partial(torch_divv3.div, x, y, rounding_mode=way) for way in (rounding, "floor"))
    return Case(name, SIZE, ours, {OUR_FLOOR: floor}, {OUR_FLOOR: target}, unchecked=(OUR_FLOOR,))


def _div_no_nan(dtype: torch.dtype, device: torch.device) -> Case:
    x, y = dividends(dtype, (SIZE,)).to(device), divisors(dtype, (SIZE,)).to(device)
    with_zeros = y * (torch.rand(SIZE, device=device) > 0.1)
    peers = {
        OUR_DIV: partial(torch_divv3.div, x, y),
        "torch": lambda: torch.where(with_zeros == 0, 0, x / with_zeros),
    }
    ours, loose = partial(torch_divv3.div_no_nan, x, with_zeros), tolerance(dtype, "real")
    return Case(
        f"{name_of(dtype)} div_no_nan",
        SIZE,
        ours,
        peers,
        {OUR_DIV: 1 / 1.2},
        unchecked=(OUR_DIV,),
        **loose,
    )


def _unravel_index(size: int, device: torch.device, targets: dict[str, float]) -> Case:
    shape = torch.Size((64, 3, 480, 640))
    indices = torch.randint(shape.numel(), (size,), device=device)
    peers = {"torch": partial(torch.unravel_index, indices, shape)}
    if indices.is_cpu:
        peers["NumPy"] = partial(np.unravel_index, indices.numpy(), shape)
    ours = partial(torch_divv3.unravel_index, indices, shape)
    return Case(f"unravel_index of {size:,}", size, ours, peers, targets)
