"""Compares the gain that the profiler predicts for whole programs with the one that is measured.

It predicts on a quiet machine, and beside twice as many busy processes as cores. An argument is a
pattern for the programs' names.
"""

import contextlib
import importlib
import os
import re
import subprocess
import sys
import time
import timeit
from collections.abc import Callable, Iterator
from functools import partial

import torch

import torch_divv3
from benchmarks import libraries
from benchmarks.timing import Call
from benchmarks.workloads import PROGRAMS

SECONDS_OF_WORK = 2
ROUNDS = 2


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


def predicted_gain(*program: str) -> float:
    report = run("-m", "torch_divv3", "--profile", *program, "plain")[1]
    return float(re.findall(r"([\d.]+) times", report)[-1])


@contextlib.contextmanager
def busy_machine() -> Iterator[None]:
    command = [sys.executable, "-c", "while True: pass"]
    processes = [subprocess.Popen(command) for _ in range(2 * len(os.sched_getaffinity(0)))]
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


def compare(name: str) -> None:
    steps = round(SECONDS_OF_WORK / min(timeit.repeat(CALLS[name](), number=1, repeat=3)))
    program = "-m", "benchmarks.predictions", name, str(steps)
    rounds = [[run(*program, way)[0] for way in ("plain", "accelerated")] for _ in range(ROUNDS)]
    plain, accelerated = map(min, zip(*rounds, strict=True))
    measured, quiet = plain / accelerated, predicted_gain(*program)
    with busy_machine():
        busy = predicted_gain(*program)
    cells = (f"{gain:6.2f} {gain / measured - 1:+5.0%}" for gain in (quiet, busy))
    print(f"{name:45} {measured:8.2f}", *cells, flush=True)


def work(name: str, steps: str, state: str) -> None:
    if state == "accelerated":
        torch_divv3.accelerate()
    timeit.timeit(CALLS[name](), number=int(steps))


if __name__ == "__main__":
    torch.set_num_threads(1)
    if len(sys.argv) == 4:
        work(*sys.argv[1:])
    else:
        print(f"{'':45} measured  quiet error   busy error")
        for name in CALLS:
            if re.search("".join(sys.argv[1:]), name):
                compare(name)
