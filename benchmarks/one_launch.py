"""Races our Triton kernels against our usual route and PyTorch, on a GPU or an NPU.

Run it with `python -m benchmarks.one_launch`. It stands apart from the suites, which cannot flip a
switch between contenders.
"""

import itertools
import os
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch

import torch_divv3
from benchmarks.operands import dividends, divisors
from torch_divv3._self_check.race import race
from torch_divv3._table.operands import name_of
from torch_divv3._triton import switch

SIZES = (4096, 2**24)
SECONDS = 0.2
VALUES = {
    "int8": (torch.int8, torch.int8),
    "int32": (torch.int32, torch.int32),
    "small int64": (torch.int16, torch.int64),
    "large int64": (torch.int64, torch.int64),
    "float32": (torch.int16, torch.float32),
}
Call = Callable[[], Any]


def cases(device: torch.device) -> Iterator[tuple[str, Call, Call]]:
    """A name, our call and PyTorch's."""
    for size, (values, (drawn, dtype)) in itertools.product(SIZES, VALUES.items()):
        x, y = (draw(drawn, (size,)).to(dtype).to(device) for draw in (dividends, divisors))
        for name, (by, other) in itertools.product(
            ("floor_divide", "remainder"), (("a tensor", y), ("60", 60))
        ):
            calls = (partial(getattr(module, name), x, other) for module in (torch_divv3, torch))
            yield f"{size:,} {values} {name} by {by}", *calls
        if drawn != torch.int8 and dtype == drawn:
            indices, shape = x.abs(), (64, 3, 480, 640)
            calls = (partial(m.unravel_index, indices, shape) for m in (torch_divv3, torch))
            yield f"{size:,} {name_of(dtype)} unravel_index", *calls


def seconds_of(call: Call, device: torch.device, with_kernels: bool = False) -> float:
    with switch.switched(device.type, with_kernels):
        return race({"": call}, SECONDS, torch.get_device_module(device).synchronize)[""]


def table(device: torch.device) -> Iterator[str]:
    yield "| case | kernel µs | our usual route | torch |\n|---|--:|--:|--:|"
    for name, ours, theirs in cases(device):
        kernel = seconds_of(ours, device, with_kernels=True)
        if switch.failure:
            sys.exit("The kernels did not run.")
        try:
            pytorchs = f"{seconds_of(theirs, device) / kernel:.2f}"
        except RuntimeError:  # torch_npu has no int8 remainder
            pytorchs = "refused"
        usual = seconds_of(ours, device) / kernel
        yield f"| {name} | {kernel * 1e6:.1f} | {usual:.2f} | {pytorchs} |"


if __name__ == "__main__":
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    if accelerator is None or "FAKE_CANN" in os.environ:
        sys.exit("This race needs a GPU or an NPU.")
    name = torch.get_device_module(accelerator).get_device_name()
    print(
        f"{name}, torch {torch.__version__}. A peer's column is its time divided by the kernel's."
    )
    for line in table(accelerator):
        print(line, flush=True)
