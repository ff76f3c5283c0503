"""Times rival calls on an NPU, eagerly and in a captured graph."""

import os
from collections.abc import Callable, Mapping
from typing import Any

import torch

from torch_divv3._self_check.race import race
from torch_divv3._self_check.values import on_cpu

# Elements, and the calls in a graph: a small one would time only its own replay.
SIZES = {4096: 10, 4_000_000: 1}
_SECONDS = 0.02


def microseconds(calls: Mapping[str, Callable[[], Any]], repeats: int) -> dict[str, Any]:
    """For each call, its time in "eager" mode and in a "graph". The second may be None."""
    npu = torch.get_device_module("npu")
    eager, replayed = race(calls, _SECONDS, npu.synchronize), {}
    if os.environ.get("TASK_QUEUE_ENABLE") != "2":  # which allows no capture
        graphs = {side: _captured(call, repeats) for side, call in calls.items()}
        replayed = race({side: graphs[side].replay for side in calls}, _SECONDS, npu.synchronize)
    return {
        side: {
            "eager": eager[side] * 1e6,
            "graph": replayed[side] * 1e6 / repeats if replayed else None,
        }
        for side in calls
    }


def _captured(call: Callable[[], Any], repeats: int) -> Any:
    npu = torch.get_device_module("npu")
    graph = npu.NPUGraph()
    with npu.graph(graph):
        for _ in range(repeats):
            results = call()
    graph.replay()
    if not torch.equal(on_cpu(results), on_cpu(call())):
        raise RuntimeError("a captured graph gives other values")
    return graph


def cell(time: float | None) -> str:
    return "-" if time is None else f"{time:.1f}"
