"""Every dtype and mode on contiguous operands that fit the cache, into `out`."""

from collections.abc import Iterator

import torch

from benchmarks.operands import (
    ROUNDING,
    WIDE_UNSIGNED,
    comparison,
    dividends,
    division,
    divisors,
)
from benchmarks.timing import Case
from torch_divv3._table.operands import name_of

SHAPE = (262_144,)
MILLION = (1_000_000,)

TIMES_TORCH = {
    torch.float32: {"real": 1, "trunc": 1, "floor": 10},
    torch.float64: {"real": 1, "trunc": 1, "floor": 8},
    torch.float16: {"real": 1, "trunc": 1, "floor": 20},
    torch.bfloat16: {"real": 1, "trunc": 1, "floor": 20},
    torch.int8: {"trunc": 10, "floor": 30},
    torch.int16: {"trunc": 10, "floor": 30},
    torch.uint8: {"trunc": 8, "floor": 8},
    torch.int32: {"trunc": 7, "floor": 15},
    torch.int64: {"trunc": 4, "floor": 6},
    torch.complex64: {"real": 8},
    torch.complex128: {"real": 4},
}
GREATER_TIMES_TORCH = {
    torch.float32: 3,
    torch.float64: 1,
    torch.float16: 5,
    torch.bfloat16: 5,
    torch.int8: 1,
    torch.int16: 1,
    torch.int32: 3,
    torch.int64: 2,
}
SIGNED = (torch.int8, torch.int16, torch.int32, torch.int64)


def cases(device: torch.device) -> Iterator[Case]:
    def by_tensor(label: str, dtype: torch.dtype, mode: str, positive: bool = False) -> Case:
        x = dividends(dtype, SHAPE, positive).to(device)
        y = divisors(dtype, SHAPE, positive).to(device)
        case = division(f"{name_of(dtype)} {label}", x, y, mode, torch.empty_like(x))
        if x.is_cpu and dtype in TIMES_TORCH and not dtype.is_complex:
            torch.compiler.reset()
            compiled = torch.compile(lambda: torch.div(x, y, rounding_mode=ROUNDING[mode]))
            case.peers["Inductor"] = compiled
        return case

    for dtype, targets in TIMES_TORCH.items():
        for mode, target in targets.items():
            case = by_tensor(mode, dtype, mode)
            case.targets["torch"] = target
            yield case
    for dtype in SIGNED:
        case = by_tensor("floor, all positive", dtype, "floor", positive=True)
        case.targets["torch"] = TIMES_TORCH[dtype]["trunc"]
        yield case
    if device.type == "cpu":
        for dtype in WIDE_UNSIGNED:
            yield by_tensor("floor", dtype, "floor")
    for dtype in (*SIGNED, torch.uint8, *(WIDE_UNSIGNED if device.type == "cpu" else ())):
        x = dividends(dtype, MILLION).to(device)
        case = division(f"{name_of(dtype)} floor by 7", x, 7, "floor", torch.empty_like(x))
        case.targets["NumPy"] = 1
        yield case
    for dtype, target in GREATER_TIMES_TORCH.items():
        x, y = dividends(dtype, SHAPE).to(device), dividends(dtype, SHAPE).to(device)
        case = comparison(f"{name_of(dtype)} greater", x, y, torch.empty_like(x, dtype=torch.bool))
        case.targets = {"torch": target, "NumPy": 1}
        yield case
