"""Times seeded random calls with and without accelerate(), and lists those that it slows."""

import argparse
import math
import random
import statistics
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

import torch_divv3
from benchmarks.operands import dividends, divisors
from benchmarks.random_layouts import describe, random_shape, random_view
from torch_divv3._table.operands import is_integer, name_of

SLOWEST_ALLOWED = 1.1
DTYPES = [torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64]
DTYPES += [torch.float16, torch.bfloat16, torch.float32, torch.float32, torch.float64]
OPERATIONS: dict[str, Callable[..., Tensor]] = {
    "/": torch.div,
    "trunc": partial(torch.div, rounding_mode="trunc"),
    "//": torch.floor_divide,
    "%": torch.remainder,
    "fmod": torch.fmod,
}


def draw(seed: int) -> tuple[str, Callable[[], Tensor]]:
    torch.manual_seed(seed)
    rng = random.Random(seed)
    operation, dtype = rng.choice([*OPERATIONS, "/", "trunc"]), rng.choice(DTYPES)
    shape = random_shape(rng, powers=(10, 19))
    if rng.random() < 0.1:
        shape = [torch.Size(shape).numel()]
    # Positive integers are PyTorch's best case.
    x = random_view(rng, shape, partial(dividends, dtype, positive=True))
    y: Any = 7 if is_integer(dtype) else 1.7
    if rng.random() < 0.8:
        kind = rng.choice(DTYPES) if rng.random() < 0.15 else dtype
        broadcast = [rng.choice((1, size)) for size in shape] if rng.random() < 0.5 else shape
        y = random_view(rng, broadcast, partial(divisors, kind, positive=True))
    if operation != "fmod" and rng.random() < 0.05 and isinstance(y, Tensor):
        x, y = y, x
    call = partial(OPERATIONS[operation], x, y)
    name = f"{seed}: {_describe(x)} {operation} {_describe(y)}"
    if rng.random() < 0.25:
        out = random_view(rng, shape, partial(torch.empty, dtype=call().dtype))
        call, name = partial(call, out=out), f"{name} into {describe(out)}"
    return name, call


def slowdown(call: Callable[[], Tensor], rounds: int) -> float:
    """Our best time over PyTorch's, in turns of at least 0.1 ms."""
    calls = math.ceil(1e-4 / timeit.timeit(call, number=1))
    plain, ours = [], []
    for _ in range(rounds):
        plain.append(timeit.timeit(call, number=calls))
        with torch_divv3.accelerate():
            ours.append(timeit.timeit(call, number=calls))
    return min(ours) / min(plain)


def repeatable_slowdown(seed: int) -> tuple[str, float]:
    """A loss counts if it shows three times, on new operands, since their addresses matter too."""
    least = math.inf
    for rounds in (3, 15, 40):
        name, call = draw(seed)
        if (least := min(least, slowdown(call, rounds))) <= SLOWEST_ALLOWED:
            break
    return name, least


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.accelerated_sweep", description=__doc__)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--calls", type=int, default=5000)
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    slowdowns = []
    for name, figure in map(repeatable_slowdown, range(arguments.calls)):
        slowdowns.append(figure)
        if figure > SLOWEST_ALLOWED:
            print(f"{figure:.2f} times PyTorch's time: {name}", flush=True)
    print(
        f"{sum(figure > SLOWEST_ALLOWED for figure in slowdowns)} of {len(slowdowns)} calls lose "
        f"with {torch_divv3.cpu_capability()} on {arguments.threads} thread(s); "
        f"the median call is {1 / statistics.median(slowdowns):.1f} times as fast"
    )


def _describe(operand: Any) -> str:
    is_tensor = isinstance(operand, Tensor)
    return f"{name_of(operand.dtype)} {describe(operand)}" if is_tensor else str(operand)


if __name__ == "__main__":
    main()
