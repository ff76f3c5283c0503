"""Streams, devices, threads and graph capture."""

import gc
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from fake_cann import control
from npu_support import CHIP, assert_matches, launches, needs_capture, stand_in_only

from torch_divv3 import div, div_v3, divmod, fmod, greater, real_div

DTYPES = [torch.float32, torch.bfloat16, torch.float64, torch.int16, torch.int32, torch.uint64]
every_dtype = pytest.mark.parametrize("dtype", DTYPES, ids=str)
needs_two_devices = pytest.mark.skipif(torch.npu.device_count() < 2, reason="needs two devices")


def operands(dtype, start=10):
    return (torch.arange(start, start + 12) * 7).to(dtype), torch.arange(1, 13).to(dtype)


def calls_that_never_wait(x, y):
    host = torch.tensor(3, dtype=x.dtype)
    others = (y, 7, 0.1 if x.is_floating_point() else 1, host)
    results = [div_v3(x, other, mode) for other in others for mode in range(3)]
    results += [greater(x, other) for other in (*others, -(2**40))]
    for other in () if x.is_floating_point() else (y, 7, 8):
        results += [div(x, other, rounding_mode=name) for name in ("ceil", "round")]
        results += [*divmod(x, other), fmod(x, other)]
    return [*results, div_v3(host, y, 1), real_div(x, 7), real_div(x, host)]


def assert_all_match(actual, expected):
    for one, other in zip(actual, expected, strict=True):
        assert_matches(one, other)


@stand_in_only
@every_dtype
def test_only_real_div_of_integer_tensors_waits(dtype):
    x, y = (tensor.npu() for tensor in operands(dtype))
    before = control.synchronisations()
    calls_that_never_wait(x, y)
    assert control.synchronisations() == before
    real_div(x, y)
    assert (control.synchronisations() > before) == (not dtype.is_floating_point)


@needs_capture
@every_dtype
def test_a_captured_graph_replays_on_new_values(dtype):
    x, y = operands(dtype)
    static_x, static_y = x.npu(), y.npu()
    graph = torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        results = calls_that_never_wait(static_x, static_y)
    for start in (100, 1000):
        x, _ = operands(dtype, start)
        static_x.copy_(x)
        graph.replay()
        assert_all_match(results, calls_that_never_wait(x, y))


@every_dtype
def test_work_goes_on_the_current_stream(dtype):
    x, y = operands(dtype)
    on_npu = x.npu(), y.npu()
    expected = calls_that_never_wait(x, y)
    side = torch.npu.Stream()
    side.wait_stream(torch.npu.current_stream())
    with torch.npu.stream(side):
        # Only the side stream is waited for.
        assert_all_match(calls_that_never_wait(*on_npu), expected)
        handed_over = div_v3(*on_npu, 2)
    torch.npu.current_stream().wait_stream(side)
    assert_matches(div_v3(handed_over, 2, 1), div_v3(div_v3(x, y, 2), 2, 1))


@stand_in_only
def test_a_stream_s_limit_on_cores_is_kept():
    x, y = operands(torch.float32)
    on_npu = x.npu(), y.npu()
    limited = torch.npu.Stream()
    torch.npu.set_stream_limit(limited, vector_num=4)
    div_v3(*on_npu)
    with torch.npu.stream(limited):
        assert_matches(div_v3(*on_npu), div_v3(x, y))
    torch.npu.set_stream_limit(limited, vector_num=48)


@needs_two_devices
@every_dtype
def test_tensors_on_a_device_that_is_not_current(dtype):
    x, y = operands(dtype)
    on_second = x.to("npu:1"), y.to("npu:1")
    results = [*calls_that_never_wait(*on_second), real_div(*on_second)]
    results.append(torch.ops.cann.div_v3_(*on_second, 2))
    assert torch.npu.current_device() == 0
    assert {result.device.index for result in results} == {1}
    assert_all_match(results, [*calls_that_never_wait(x, y), real_div(x, y), div_v3(x, y, 2)])


@needs_two_devices
def test_two_devices_in_one_call_are_refused():
    first, second = torch.ones(3).to("npu:0"), torch.ones(3).to("npu:1")
    with pytest.raises(RuntimeError, match="self is on device npu:0, but other is on npu:1"):
        div_v3(first, second)
    with pytest.raises(RuntimeError, match="out is on device npu:1"):
        div_v3(first, first, out=second)


@pytest.mark.parametrize("dtype", [torch.float32, torch.int32], ids=str)
def test_new_threads_share_a_stream(dtype):
    def work(start):
        for _ in range(50):
            div_v3(inputs[start], divisor, 1, out=outs[start])

    starts = range(4)
    inputs = [operands(dtype, start)[0].npu() for start in starts]
    outs = [torch.empty_like(tensor) for tensor in inputs]
    divisor = operands(dtype)[1].npu()
    with ThreadPoolExecutor(len(starts)) as pool:
        list(pool.map(work, starts))
    assert_all_match(outs, [div_v3(*operands(dtype, start), 1) for start in starts])


@stand_in_only
def test_ten_thousand_calls_leak_nothing():
    x, y = operands(torch.float32)
    on_npu = x.npu(), y.npu()
    gc.collect()
    allocated = torch.npu.memory_allocated()
    with launches() as names:
        for call in range(10_000):
            result = div_v3(*on_npu, call % 3)
    assert len(names) == 10_000 or CHIP == "other"  # which rounds in several launches
    assert_matches(result, div_v3(x, y))
    del result
    assert torch.npu.memory_allocated() == allocated
    assert (control.live_descriptors(), control.live_executors()) == (0, 0)
