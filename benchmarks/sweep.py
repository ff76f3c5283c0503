"""Every dtype, mode, layout and size: a search for cells in which we lose."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

from benchmarks.operands import MODES, comparison, dividends, division, divisors
from benchmarks.timing import ADD, Case
from torch_divv3._self_check.values import DTYPES
from torch_divv3._table.operands import is_integer, name_of

SIZES = (1, 64, 2**12, 2**16, 2**20, 2**26)
SMALLEST_WITH_TARGET = 2**12
# The largest size takes seconds a call in the peers. It is only there to leave the caches behind.
LAYOUTS_OF_THE_LARGEST = ("flat", "by a number")


def _square(values: Tensor) -> Tensor:
    return values.view(math.isqrt(len(values)), -1)


def _rows_of_4(values: Tensor) -> Tensor:
    return values.view(-1, min(len(values), 4))


LAYOUTS: dict[str, Callable[[Tensor, Tensor], tuple[Tensor, Any]]] = {
    "flat": lambda x, y: (x, y),
    "by a number": lambda x, y: (x, 7),
    "one dividend": lambda x, y: (x[0], y),
    "by a row": lambda x, y: (_square(x), _square(y)[0]),
    "by a column": lambda x, y: (_square(x), _square(y)[0, :, None]),
    "by a short row": lambda x, y: (_rows_of_4(x), _rows_of_4(y)[0]),
    "short rows by a column": lambda x, y: (_rows_of_4(x), y[: len(_rows_of_4(x)), None]),
    "transposed": lambda x, y: (_square(x), _square(y).T),
    "every other": lambda x, y: (x.repeat_interleave(2)[::2], y.repeat_interleave(2)[::2]),
}


def cases(device: torch.device) -> Iterator[Case]:
    for size in SIZES:
        for dtype in DTYPES:
            block = min(size, 2**20)
            flat = [make(dtype, (block,)).repeat(size // block) for make in (dividends, divisors)]
            for layout in LAYOUTS_OF_THE_LARGEST if size == SIZES[-1] else LAYOUTS:
                x, y = LAYOUTS[layout](*(operand.to(device) for operand in flat))
                for case in _operators(f"{size:,} {name_of(dtype)} {layout}", x, y):
                    case.peers.pop(ADD, None)
                    if size >= SMALLEST_WITH_TARGET:
                        case.targets = dict.fromkeys(case.peers, 1 / 1.1)
                    yield case


def _operators(name: str, x: Tensor, y: Any) -> Iterator[Case]:
    out = x.new_empty(torch.broadcast_shapes(x.shape, getattr(y, "shape", ())))
    for mode in MODES[:1] if x.is_complex() else MODES[1:] if is_integer(x.dtype) else MODES:
        yield division(f"{name}, {mode}", x, y, mode, out)
    if not x.is_complex():
        yield comparison(f"{name}, greater", x, y, torch.empty_like(out, dtype=torch.bool))
