"""Races torch_divv3 against its peers and prints how many times as fast it is."""

import argparse
import dataclasses
import importlib
import json
import os
import re
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch

import torch_divv3
from benchmarks import (
    arm_model,
    blocks,
    compiled,
    drop_in,
    flat,
    layouts,
    libraries,
    limit,
    random_layouts,
    remainders,
    sweep,
    workloads,
)
from benchmarks.timing import Result, measure

SUITES = {
    "libraries": libraries.cases,
    "limit": limit.cases,
    "flat": flat.cases,
    "layouts": layouts.broadcast,
    "large": layouts.large,
    "tiny": layouts.tiny,
    "backward": layouts.backward,
    "threads": layouts.threads,
    "drop-in": drop_in.cases,
    "remainders": remainders.cases,
    "blocks": blocks.small_blocks,
    "mixed": blocks.mixed_dtypes,
    "accelerated": blocks.real_under_accelerate,
    "programs": workloads.programs,
    "fused": workloads.fused,
    "training": workloads.training,
    "compiled": compiled.cases,
    "compiled-hard": compiled.hard_cases,
    "compiled-alone": compiled.single_divisions,
    "sweep": sweep.cases,
    "random-sweep": random_layouts.cases,
}
MODEL = "arm-model"  # which times nothing, and has a table of its own
TARGETS_FOR_AVX512 = ("flat", "layouts", "large", "tiny", "threads", "drop-in")
DEFAULT_SUITES = [name for name in SUITES if "sweep" not in name and "alone" not in name]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    names = ", ".join([*SUITES, MODEL])
    parser.add_argument("suites", nargs="*", help=f"any of {names}; all but the last four if none")
    parser.add_argument("--match", default="", help="only cases whose name has this pattern")
    parser.add_argument("--without", action="append", default=[], help="a peer to leave out")
    parser.add_argument("--device", default="cpu", type=torch.device, help="cpu, npu or cuda")
    parser.add_argument("--seconds", default=0.5, type=float, help="how long each case races")
    parser.add_argument("--json", type=Path, help="write the results to this file")
    parser.add_argument("--chart", type=Path, help="draw the results into this SVG or PNG file")
    arguments = parser.parse_args()
    for suite in arguments.suites:
        if suite not in SUITES and arguments.suites != [MODEL]:
            parser.error(f"cannot run {suite!r}; choose from {names}, the last by itself")
    for path in (arguments.json, arguments.chart):
        if path and not path.parent.is_dir():
            parser.error(f"cannot write {path}: there is no folder {path.parent}")
    return arguments


def run_suite(suite: str, arguments: argparse.Namespace) -> list[Result]:
    torch.manual_seed(0)
    results = []
    for case in SUITES[suite](arguments.device):
        if re.search(arguments.match, case.name):
            print(f"{suite}: {case.name}", file=sys.stderr)
            case.halves_targets = suite in TARGETS_FOR_AVX512
            for peer in arguments.without:
                case.peers.pop(peer, None)
            results.append(measure(suite, case, arguments.device, arguments.seconds))
    return results


def table(results: list[Result]) -> str:
    peers = list(dict.fromkeys(peer for result in results for peer in result.speedups))
    rows = [["case", "our µs", *peers, "target"], ["---"] + ["--:"] * (len(peers) + 1) + ["---"]]
    for result in results:
        speedups = [f"{result.speedups[p]:.2f}" if p in result.speedups else "" for p in peers]
        targets = [
            f"{peer} {target:.3g}" + (" **missed**" if peer in result.missed() else "")
            for peer, target in result.targets.items()
        ]
        rows.append([result.name, f"{result.seconds * 1e6:.2f}", *speedups, ", ".join(targets)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows)


def main() -> None:
    arguments = parse_arguments()
    if arguments.suites == [MODEL]:
        return arm_model.report(arguments.match)
    # Imported first, so that a missing matplotlib does not waste a run.
    chart = importlib.import_module("benchmarks.chart") if arguments.chart else None
    setting = {
        "torch": torch.__version__,
        "NumPy": np.__version__,
        "device": str(arguments.device),
        "kernels": torch_divv3.cpu_capability(),
    }
    caption = ", ".join(f"{key} {value}" for key, value in setting.items())
    print(caption)
    print("A peer's column is its time divided by ours. Libraries are shown as gains over eager.")
    results = []
    for suite in arguments.suites or DEFAULT_SUITES:
        if measured := run_suite(suite, arguments):
            print(f"\n{suite}\n\n{table(measured)}", flush=True)
            results += measured
    if not results:
        sys.exit(f"no case matches {arguments.match!r}")
    print(f"\n{sum(bool(result.missed()) for result in results)} of {len(results)} missed a target")
    if arguments.json:
        records = [dataclasses.asdict(result) for result in results]
        arguments.json.write_text(json.dumps({**setting, "results": records}, indent=1) + "\n")
    if chart:
        chart.draw(results, caption, arguments.chart)


os.environ["POLARS_MAX_THREADS"] = "1"
# Inductor's disk cache ignores ATEN_CPU_CAPABILITY, and its code for another width is wrong.
with tempfile.TemporaryDirectory() as os.environ["TORCHINDUCTOR_CACHE_DIR"]:
    main()
