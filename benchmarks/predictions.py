"""Compares the gain that the profiler predicts for whole programs with the one that is measured.

It needs `pip install vector-quantize-pytorch kornia`.
"""

import importlib
import re
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from functools import partial

import torch

import torch_divv3
from benchmarks.workloads import PROGRAMS

SECONDS_OF_WORK = 3
Step = Callable[[], object]


def example(name: str) -> Step:
    module = importlib.import_module(f"examples.{name}")
    return partial(module.run, *module.inputs())


def codes_of_a_quantiser() -> Step:
    from vector_quantize_pytorch import FSQ

    return partial(FSQ([8, 5, 5, 5]).indices_to_codes, torch.randint(1000, (64, 4096)))


def colour_conversion() -> Step:
    from kornia.color import hls_to_rgb

    return partial(hls_to_rgb, torch.rand(4, 3, 224, 224))


def training() -> Step:
    layer, batch = torch.nn.TransformerEncoderLayer(128, 4, 256), torch.randn(32, 16, 128)
    optimiser = torch.optim.Adam(layer.parameters())

    def step() -> None:
        optimiser.zero_grad()
        layer(batch).square().mean().backward()
        optimiser.step()

    return step


MAKERS: dict[str, Callable[[], Step]] = {
    **{name: partial(example, name) for name in PROGRAMS},
    "vector-quantize-pytorch": codes_of_a_quantiser,
    "kornia": colour_conversion,
    "training": training,
}


def run(*arguments: str) -> tuple[float, str]:
    start = time.perf_counter()
    finished = subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, check=True
    )
    return time.perf_counter() - start, finished.stderr


def compare(name: str) -> None:
    steps = round(SECONDS_OF_WORK / min(timeit.repeat(MAKERS[name](), number=1, repeat=3)))
    program = "-m", "benchmarks.predictions", name, str(steps)
    measured = run(*program, "plain")[0] / run(*program, "accelerated")[0]
    report = run("-m", "torch_divv3", "--profile", *program, "plain")[1]
    predicted = float(re.findall(r"([\d.]+) times", report)[-1])
    print(
        f"{name:24} {predicted:9.2f} {measured:9.2f} {predicted / measured - 1:+6.0%}", flush=True
    )


def work(name: str, steps: str, state: str) -> None:
    if state == "accelerated":
        torch_divv3.accelerate()
    timeit.timeit(MAKERS[name](), number=int(steps))


if __name__ == "__main__":
    torch.set_num_threads(1)
    if sys.argv[1:]:
        work(*sys.argv[1:])
    else:
        print(f"{'':24} predicted  measured  error")
        for name in MAKERS:
            compare(name)
