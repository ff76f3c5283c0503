"""Refusals, and failures inside CANN. conftest.py checks that none of them leaks."""

import gc
from functools import partial

import pytest
import torch
from fake_cann import control
from npu_support import TASK_QUEUE, assert_matches, launches, stand_in_only

from torch_divv3 import div, div_v3, fmod, greater, real_div, reshape

REFUSED = {
    "mode": lambda x: div_v3(x, x, 3),
    "dtypes": lambda x: div_v3(x, x.view(torch.float32)),
    "bool": lambda x: div_v3(x.view(torch.bool), x.view(torch.bool)),
    "shapes": lambda x: greater(x, x[:3]),
    "rank": lambda x: real_div(x.view([1] * 8 + [4]), x),
    "float number": lambda x: div_v3(x, 0.5),
    "number too large": lambda x: div_v3(x, 2**31, out=x),
    "zero number": lambda x: div_v3(x, 0, out=x),
    "zero on the host": lambda x: div_v3(x, torch.tensor(0, dtype=x.dtype), out=x),
    "out dtype": lambda x: greater(x, x, out=x),
    "out shape": lambda x: div_v3(x[:1], x[:1], out=x[1:]),
    "overlap": lambda x: div_v3(x[:3], 2, out=x[1:]),
    "in place broadcast": lambda x: torch.ops.cann.div_v3_(x[:1], x),
    "reshape count": lambda x: reshape(x, [3]),
    "reshape gaps": lambda x: reshape(x[::2], [2]),
}


@pytest.mark.parametrize("call", REFUSED.values(), ids=REFUSED)
def test_refusals_are_the_cpu_s(call):
    x = torch.tensor([8, 9, 10, 11], dtype=torch.int32)
    on_npu = x.npu()
    with pytest.raises(RuntimeError, match="cann::") as on_cpu_error:
        call(x)
    with pytest.raises(RuntimeError) as on_npu_error:
        call(on_npu)
    assert str(on_npu_error.value) == str(on_cpu_error.value)
    assert on_npu.tolist() == [8, 9, 10, 11]


def test_a_cpu_tensor_with_dimensions_is_refused():
    with pytest.raises(RuntimeError, match="self is on device npu:0, but other is on cpu"):
        div_v3(torch.ones(1).npu(), torch.ones(1))


@pytest.mark.parametrize("dtype", [torch.int8, torch.uint16, torch.int32, torch.uint64], ids=str)
def test_a_zero_on_the_device_stops_real_div_only(dtype):
    x, y = (torch.tensor(values, dtype=dtype).npu() for values in ([8, 9, 10], [2, 0, 5]))
    empty = torch.empty(0, dtype=dtype, device="npu")
    for divisor, out in ((y, None), (y, x), (y[1], x), (y, empty)):
        with pytest.raises(RuntimeError, match=r"ZeroDivisionError.*division by zero"):
            real_div(x, divisor, out=out)
    assert x.tolist() == [8, 9, 10]
    assert empty.shape == (0,)
    assert real_div(x[::2], y[::2]).tolist() == div_v3(x, y).tolist()[::2] == [4, 2]
    assert real_div(x[:0], y[1]).shape == (0,)


FAILURES = [
    (
        control.Fault.PHASE_ONE,
        RuntimeError,
        "GetWorkspaceSize failed with status 561000.*on demand",
    ),
    (control.Fault.HUGE_WORKSPACE, torch.OutOfMemoryError, "out of memory"),
    pytest.param(
        control.Fault.PHASE_TWO,
        RuntimeError,
        "(?s)aclnn.*561000.*failed on demand",
        marks=pytest.mark.skipif(TASK_QUEUE != "0", reason="it would stop the task queue for good"),
    ),
]


@stand_in_only
@pytest.mark.parametrize("call", [real_div, fmod, partial(div, rounding_mode="round")])
@pytest.mark.parametrize("dtype", [torch.float32, torch.int8, torch.int32, torch.uint64], ids=str)
@pytest.mark.parametrize(("fault", "error", "message"), FAILURES)
def test_a_failure_at_any_launch_raises_and_leaves_out_untouched(
    call, dtype, fault, error, message
):
    x, y = torch.tensor([8, 9, 10], dtype=dtype), torch.tensor([2, 4, 5], dtype=dtype)
    out, divisor = x.npu(), y.npu()
    with launches() as names:
        call(out, divisor)
    assert names
    gc.collect()  # tensors in the tracebacks of earlier tests
    allocated = torch.npu.memory_allocated()
    for position in range(len(names)):
        control.arm(fault, after=position)
        with pytest.raises(error, match=message):
            call(out, divisor, out=out)
        assert_matches(out, x)
        assert torch.npu.memory_allocated() == allocated
    assert_matches(call(out, divisor, out=out), call(x, y))


def test_a_result_larger_than_the_device_is_out_of_memory():
    x = torch.full((1,), 6.0).npu()
    with pytest.raises(torch.OutOfMemoryError):
        div_v3(x.expand(2**20, 1), x.expand(2**20))
    assert div_v3(x, 2).tolist() == [3.0]
