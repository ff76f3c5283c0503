"""Compares the gain that the profiler predicts for whole programs with the one that is measured.

An argument is a pattern for the programs' names.
"""

import importlib
import re
import statistics
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from functools import partial

import torch

import torch_divv3
from benchmarks import libraries
from benchmarks.timing import Call
from benchmarks.workloads import PROGRAMS

SECONDS_OF_WORK = 2
ROUNDS = 3


def example(name: str) -> Call:
    module = importlib.import_module(f"examples.{name}")
    return partial(module.run, *module.inputs())


CALLS: dict[str, Callable[[], Call]] = {
    **{name: partial(example, name) for name in PROGRAMS},
    **libraries.CALLS,
}


def run(*arguments: str) -> tuple[float, str]:
    start = time.perf_counter()
    finished = subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, check=True
    )
    return time.perf_counter() - start, finished.stderr


def one_round(*program: str) -> tuple[float, float, float]:
    """The predicted gain, and the seconds without and with accelerate()."""
    report = run("-m", "torch_divv3", "--profile", *program, "plain")[1]
    predicted = float(re.findall(r"([\d.]+) times", report)[-1])
    return predicted, run(*program, "plain")[0], run(*program, "accelerated")[0]


def compare(name: str) -> None:
    steps = round(SECONDS_OF_WORK / min(timeit.repeat(CALLS[name](), number=1, repeat=3)))
    rounds = [one_round("-m", "benchmarks.predictions", name, str(steps)) for _ in range(ROUNDS)]
    predictions, plain, accelerated = zip(*rounds, strict=True)
    predicted, measured = statistics.median(predictions), min(plain) / min(accelerated)
    error = predicted / measured - 1
    print(f"{name:45} {predicted:9.2f} {measured:9.2f} {error:+6.0%}", flush=True)


def work(name: str, steps: str, state: str) -> None:
    if state == "accelerated":
        torch_divv3.accelerate()
    timeit.timeit(CALLS[name](), number=int(steps))


if __name__ == "__main__":
    torch.set_num_threads(1)
    if len(sys.argv) == 4:
        work(*sys.argv[1:])
    else:
        print(f"{'':45} predicted  measured  error")
        for name in CALLS:
            if re.search("".join(sys.argv[1:]), name):
                compare(name)
