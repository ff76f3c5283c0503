"""Which of CANN's operators run, and the faults that the routes exist to avoid."""

import os
from functools import partial

import pytest
import torch
from fake_cann import control
from npu_support import (
    CHIP,
    assert_matches,
    cost_of,
    launches,
    needs_div_v3,
    route,
    stand_in_only,
)
from samples import INTEGERS, SIGNED

from torch_divv3 import div, div_v3, divmod, floor_divide, fmod, greater, real_div, remainder

DIV_V3_FLOATS = [torch.float32, torch.float16, torch.bfloat16]
ROUNDED = [partial(div, rounding_mode=name) for name in ("trunc", "floor", "ceil", "round")]


def on_npu(values, dtype):
    return torch.tensor(values, dtype=dtype).npu()


@stand_in_only
def test_div_v3_is_found_exactly_when_it_is_installed():
    is_installed = os.environ.get("FAKE_CANN_DIV_V3", "1") != "0" and CHIP == "910B"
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
    saves_casts = (dtype, mode) in ((torch.float16, 1), (torch.float16, 2), (torch.bfloat16, 1))
    for operands in ((x, x[0]), (x[:, :1], x)):
        assert ("DivV3" in cost_of(div_v3, *operands, mode).calls) == saves_casts
    assert "DivV3" not in cost_of(div_v3, x, 2, mode).calls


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
    calls = [*ROUNDED, remainder, fmod, divmod, real_div, greater]
    for other in (x, x[0], 3, 4, torch.tensor(3, dtype=dtype), *[0.1] * dtype.is_floating_point):
        assert [call for call in calls if cost_of(call, x, other).uses_ai_cpu] == []


@stand_in_only
@pytest.mark.parametrize("dtype", [torch.float64, torch.complex64], ids=str)
def test_only_the_division_of_wide_floats_falls_to_the_ai_cpu(dtype):
    assert cost_of(div_v3, on_npu([1, 2], dtype), 0.1).kernels == ["AiCpuRealDiv"]


class Intercepting(torch.Tensor):
    """The formulas serve it, in torch_npu's own operators."""

    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        return super().__torch_function__(function, types, args, kwargs)


@pytest.mark.parametrize("kind", [torch.Tensor, Intercepting])
@pytest.mark.parametrize("dtype", DIV_V3_FLOATS, ids=str)
def test_a_float_divisor_never_reaches_cann_as_a_double(kind, dtype):
    x = on_npu([1, -1], dtype).as_subclass(kind)
    calls = [lambda y: div(x, y, rounding_mode="ceil"), lambda y: divmod(x, y)[0]]
    if kind is torch.Tensor or dtype != torch.float32:  # or it gets torch.floor_divide itself
        calls.append(lambda y: floor_divide(x, y))
    for call in calls:
        for y in (0.1, torch.tensor(0.1)):
            assert call(y).tolist() == [10, -10]
            assert not (control.IS_ACTIVE and cost_of(call, y).uses_ai_cpu)


@pytest.mark.parametrize("dtype", [torch.int32, torch.int64], ids=str)
def test_a_subclass_s_integers_are_exact(dtype):
    x, y = torch.tensor([2**31 - 1, -(2**24) - 3], dtype=dtype), torch.tensor([3, 2], dtype=dtype)
    for call in (*ROUNDED[:3], remainder, fmod):
        assert call(x.npu().as_subclass(Intercepting), y.npu()).tolist() == call(x, y).tolist()


@stand_in_only
@pytest.mark.parametrize("dtype", SIGNED, ids=str)
@pytest.mark.parametrize("quirk", [control.Quirk.NONE, control.Quirk.SATURATING_CASTS])
def test_min_by_minus_one_wraps_whether_or_not_casts_do(dtype, quirk):
    lowest = torch.iinfo(dtype).min
    x = on_npu([lowest, lowest + 1], dtype)
    with control.behaving_with(quirk):
        for divisor in (-1, on_npu([-1, -1], dtype)):
            quotient, rest = divmod(x, divisor)
            for result in (quotient, *(call(x, divisor) for call in ROUNDED)):
                assert result.tolist() == [lowest, -(lowest + 1)]
            for result in (rest, remainder(x, divisor), fmod(x, divisor)):
                assert result.tolist() == [0, 0]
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
    (torch.float64, 2.0**24 + 1, 1, "trunc"),
    (torch.float16, 86.5625, 28.859375, "trunc"),
    (torch.bfloat16, 86.5, 28.875, "trunc"),
]


@pytest.mark.parametrize(("dtype", "x", "y", "rounding"), FAULTS, ids=str)
def test_values_that_cann_s_own_division_gets_wrong(dtype, x, y, rounding):
    x, y = torch.tensor([x], dtype=dtype), torch.tensor([y], dtype=dtype)
    mode = 1 if rounding == "trunc" else 2
    expected = div_v3(x, y, mode)
    assert_matches(div_v3(x.npu(), y.npu(), mode), expected)
    if control.IS_ACTIVE and CHIP != "950":
        assert torch.div(x.npu(), y.npu(), rounding_mode=rounding).tolist() != expected.tolist()
