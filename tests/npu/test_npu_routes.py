"""Which of CANN's operators run, and the faults that the routes exist to avoid."""

import os

import pytest
import torch
from fake_cann import control
from npu_support import ai_cpu_kernels, assert_matches, launches, needs_div_v3, route, stand_in_only
from samples import INTEGERS

from torch_divv3 import div_v3, greater, real_div

DIV_V3_FLOATS = [torch.float32, torch.float16, torch.bfloat16]


def on_npu(values, dtype):
    return torch.tensor(values, dtype=dtype).npu()


@stand_in_only
def test_div_v3_is_found_exactly_when_it_is_installed():
    is_installed = os.environ.get("FAKE_CANN_DIV_V3", "1") != "0"
    x = on_npu([1.0], torch.float32)
    with launches() as names:
        div_v3(x, x)
    assert names == ["DivV3" if is_installed else "Div"]


@stand_in_only
@needs_div_v3
@pytest.mark.parametrize("dtype", [*DIV_V3_FLOATS, torch.int32], ids=str)
@pytest.mark.parametrize("mode", range(3))
def test_div_v3_is_the_only_launch(dtype, mode, monkeypatch):
    monkeypatch.setenv("TORCH_DIVV3_NPU_INT32", "native")
    x, blocks = torch.ones(4, 6, dtype=dtype).npu(), torch.ones(3, 16, dtype=dtype).npu()
    with launches() as names:
        div_v3(x, x, mode)
        div_v3(x[0], x[1], mode)
        div_v3(x[:3, :3].t(), x[1:, ::2], mode)
        torch.ops.cann.div_v3_(x.t(), x.t(), mode)
        torch.ops.cann.div_v3_(blocks[1], blocks[0], mode)
    assert names == ["DivV3"] * 5


@stand_in_only
@needs_div_v3
@pytest.mark.parametrize("dtype", [*DIV_V3_FLOATS, torch.int16], ids=str)
@pytest.mark.parametrize("mode", range(3))
def test_div_v3_broadcasts_only_where_that_saves_casts(dtype, mode):
    x = torch.ones(4, 6, dtype=dtype).npu()
    saves_casts = dtype in (torch.float16, torch.bfloat16) and mode != 0
    for operands in ((x, 2), (x, x[0]), (x[:, :1], x)):
        with launches() as names:
            div_v3(*operands, mode)
        assert ("DivV3" in names) == saves_casts


@stand_in_only
@pytest.mark.parametrize("dtype", DIV_V3_FLOATS, ids=str)
def test_a_true_division_into_part_of_a_tensor_is_one_launch(dtype):
    x = torch.ones(4, 6, dtype=dtype).npu()
    with launches() as names:
        torch.ops.cann.div_v3_(x[0], x[1])
        torch.ops.cann.div_v3_(x[:, ::2], x[:, 1::2])
    assert names == ["Div"] * 2


@stand_in_only
@pytest.mark.parametrize("dtype", [*DIV_V3_FLOATS, *INTEGERS], ids=str)
def test_nothing_falls_to_the_ai_cpu(dtype):
    x = on_npu([[1, 2], [3, 4]], dtype)
    with ai_cpu_kernels() as names:
        for other in (x, x[0], 3, torch.tensor(3, dtype=dtype)):
            for mode in range(3):
                div_v3(x, other, mode)
            real_div(x, other)
            greater(x, other)
    assert names == []


@stand_in_only
@pytest.mark.parametrize("dtype", [torch.float64, torch.complex64], ids=str)
def test_only_the_division_of_wide_floats_falls_to_the_ai_cpu(dtype):
    x = on_npu([1, 2], dtype)
    with ai_cpu_kernels() as names:
        div_v3(x, 0.1)
    assert names == ["RealDiv"]


@stand_in_only
@pytest.mark.parametrize("dtype", [torch.int8, torch.int16, torch.int32, torch.int64], ids=str)
@pytest.mark.parametrize("quirk", [control.Quirk.NONE, control.Quirk.WRAPPING_CASTS])
def test_min_by_minus_one_wraps_whether_or_not_casts_do(dtype, quirk):
    lowest = torch.iinfo(dtype).min
    x = on_npu([lowest, lowest + 1], dtype)
    with control.behaving_with(quirk):
        for mode in range(3):
            for divisor in (-1, on_npu([-1, -1], dtype)):
                assert div_v3(x, divisor, mode).tolist() == [lowest, -(lowest + 1)]
        assert div_v3(torch._neg_view(x), 1).tolist() == [lowest, -(lowest + 1)]


@stand_in_only
@pytest.mark.parametrize("dtype", [torch.float16, torch.int8, torch.int64], ids=str)
def test_greater_is_one_launch_and_an_empty_result_none(dtype):
    x = on_npu([[1, 2]], dtype)
    with launches() as names:
        greater(x, x.t())
        div_v3(x[:0], x, 1)
    assert names == ["GtTensor"]


@needs_div_v3
def test_int32_is_exact_unless_native_is_asked_for(monkeypatch):
    x, y = on_npu([-7, 2**24 + 1], torch.int32), on_npu([2, 1], torch.int32)
    monkeypatch.delenv("TORCH_DIVV3_NPU_INT32", raising=False)
    assert div_v3(x, y, 2).tolist() == [-4, 2**24 + 1]
    monkeypatch.setenv("TORCH_DIVV3_NPU_INT32", "native")
    assert route(torch.int32) == "DivV3"
    assert div_v3(x, y, 2).tolist() == [-4, 2**24]


def test_native_int32_needs_div_v3(monkeypatch):
    monkeypatch.setenv("TORCH_DIVV3_NPU_INT32", "native")
    assert (route(torch.int32) == "DivV3") == (route(torch.float32) == "DivV3")
    assert div_v3(on_npu([-7], torch.int32), 2, 1).tolist() == [-3]


def test_a_misspelt_int32_setting_is_refused(monkeypatch):
    monkeypatch.setenv("TORCH_DIVV3_NPU_INT32", "nativ")
    with pytest.raises(RuntimeError, match="TORCH_DIVV3_NPU_INT32 is 'nativ'"):
        div_v3(on_npu([4], torch.int32), 2)


@stand_in_only
def test_a_result_too_large_for_div_v3_takes_the_stock_route():
    x = torch.ones(1, dtype=torch.float16).npu().expand(2**32 + 1)
    torch.npu.synchronize()
    # The refusal names the operator, and spares the stand-in the work.
    control.arm(control.Fault.PHASE_ONE)
    with pytest.raises(RuntimeError, match="aclnnDivGetWorkspaceSize"):
        div_v3(x, x)
    torch.npu.empty_cache()


FAULTS = [
    (torch.int32, 2**24 + 1, 1, "floor"),
    (torch.int64, 2**53 + 1, 1, "trunc"),
    (torch.int8, -128, -1, "floor"),
    (torch.float64, 2.0**24 + 1, 1, "trunc"),
    (torch.float16, 86.5625, 28.859375, "trunc"),
    (torch.bfloat16, 560, 3, "floor"),
]


@pytest.mark.parametrize(("dtype", "x", "y", "rounding"), FAULTS, ids=str)
def test_values_that_cann_s_own_division_gets_wrong(dtype, x, y, rounding):
    x, y = torch.tensor([x], dtype=dtype), torch.tensor([y], dtype=dtype)
    mode = 1 if rounding == "trunc" else 2
    expected = div_v3(x, y, mode)
    assert_matches(div_v3(x.npu(), y.npu(), mode), expected)
    if control.IS_ACTIVE:
        assert torch.div(x.npu(), y.npu(), rounding_mode=rounding).tolist() != expected.tolist()


@stand_in_only
@pytest.mark.parametrize(("function", "small"), [(torch.remainder, 2), (torch.fmod, -1)])
def test_cann_s_own_remainders_lose_the_low_bits_of_int32(function, small):
    for dtype, large in ((torch.int64, 2), (torch.int32, 1)):
        x = on_npu([-7, 2**24 + 1], dtype)
        for y in (3, on_npu([3, 3], dtype)):
            assert function(x, y).tolist() == [small, large]
