"""What `python -m torch_divv3 --check` costs: a whole process's time, with it and without."""

import os
import sys
import timeit
from collections.abc import Callable
from functools import partial

import torch

from benchmarks import libraries, predictions
from benchmarks.timing import Call

ROUNDS = 3


def small_division() -> Call:
    return partial(torch.floor_divide, torch.arange(8), 3)


# With the steps that take a few seconds.
PROGRAMS: dict[str, tuple[Callable[[], Call], int]] = {
    "transformer training step": (libraries.training_step, 200),
    "examples/minhash.py": (partial(predictions.example, "minhash"), 100),
    "// of 8 integers": (small_division, 50_000),
}


def compare(name: str) -> None:
    """The check's own start counts, and so does `import torch` on both sides."""
    program = "-m", "benchmarks.checking", name
    ways = program, ("-m", "torch_divv3", "--check", *program)
    rounds = [[predictions.run(*way)[0] for way in ways] for _ in range(ROUNDS)]
    plain, checked = map(min, zip(*rounds, strict=True))
    step = (checked - plain) / PROGRAMS[name][1] * 1e6
    print(f"{name:28} {plain:5.1f} s, checked {checked / plain:.2f} times, {step:+,.0f} us a step")


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = "1"
    if len(sys.argv) == 2:
        prepare, steps = PROGRAMS[sys.argv[1]]
        timeit.timeit(prepare(), number=steps)
    else:
        for name in PROGRAMS:
            compare(name)
