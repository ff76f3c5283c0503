"""What only a real device can show. An interpreter waits, and cannot be captured."""

import pytest
import torch
from on_triton.support import DEVICE, IS_INTERPRETED, assert_equal, hard_tensors, kernels_started
from samples import each

from benchmarks import one_launch
from torch_divv3 import divmod, remainder, unravel_index

pytestmark = [
    pytest.mark.skipif(IS_INTERPRETED, reason="needs a GPU or an NPU"),
    pytest.mark.usefixtures("switched_on"),
]


def work(x, y):
    return *divmod(x, y), remainder(x, 384), *unravel_index(remainder(x, 60), (3, 4, 5))


@each("dtype", [torch.int32, torch.int64])
def test_a_captured_graph_divides_new_values(dtype):
    """A capture refuses any wait, and misses a launch on any stream but the current one."""
    module = torch.get_device_module(DEVICE)
    x, y = hard_tensors(dtype, 1_000_003)
    inputs = [torch.ones_like(x).to(DEVICE) for _ in range(2)]
    work(*inputs)
    graph = module.CUDAGraph() if DEVICE == "cuda" else module.NPUGraph()
    with kernels_started(3, 4), module.graph(graph):
        results = work(*inputs)
    inputs[0].copy_(x)
    inputs[1].copy_(y)
    graph.replay()
    for got, right in zip(results, work(x, y), strict=True):
        assert_equal(got, right)


def test_a_device_that_is_not_the_current_one():
    if torch.get_device_module(DEVICE).device_count() < 2:
        pytest.skip("needs two devices")
    x, y = hard_tensors(torch.int32, 5000)
    with kernels_started(4):
        results = work(x.to(f"{DEVICE}:1"), y.to(f"{DEVICE}:1"))
    for got, right in zip(results, work(x, y), strict=True):
        assert_equal(got, right)


def test_the_race_runs(monkeypatch):
    monkeypatch.setattr(one_launch, "SIZES", [4096])
    monkeypatch.setattr(one_launch, "SECONDS", 0)
    assert len(list(one_launch.table(torch.device(DEVICE)))) == 1 + 22
