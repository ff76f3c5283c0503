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
    only_on,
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
@pytest.mark.parametrize("dtype", DIV_V3_FLOATS, ids=str)
@pytest.mark.parametrize("mode", range(3))
def test_div_v3_is_the_only_launch(dtype, mode):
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
def test_only_float_remainders_fall_to_the_ai_cpu(dtype):
    if CHIP == "other" and dtype.is_floating_point:
        pytest.skip("the AI CPU also rounds these")
    x = on_npu([[1, 2], [3, 4]], dtype)
    calls = [*ROUNDED, remainder, fmod, divmod, real_div, greater]
    for other in (x, x[0], 3, 4, torch.tensor(3, dtype=dtype), *[0.1] * dtype.is_floating_point):
        is_on_device = torch.is_tensor(other) and other.is_npu
        has_stages = dtype == torch.float16 if is_on_device else other != 0.1
        falls = CHIP == "910B" and dtype.is_floating_point and not has_stages
        found = [call for call in calls if cost_of(call, x, other).uses_ai_cpu]
        assert found == [remainder, fmod, divmod] * falls


@stand_in_only
@pytest.mark.parametrize("dtype", [torch.float64, torch.complex64], ids=str)
def test_only_the_division_of_wide_floats_falls_to_the_ai_cpu(dtype):
    assert cost_of(div_v3, on_npu([1, 2], dtype), 0.1).kernels == ["AiCpuRealDiv"]


class Intercepting(torch.Tensor):
    """It knows only PyTorch's functions."""

    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        if getattr(function, "__module__", "").startswith("torch_divv3"):
            return NotImplemented
        return super().__torch_function__(function, types, args, kwargs)


@pytest.mark.parametrize("dtype", DIV_V3_FLOATS, ids=str)
def test_a_float_divisor_is_rounded_to_float32_first(dtype):
    x = on_npu([1, -1], dtype)
    for y in (0.1, torch.tensor(0.1)):
        assert floor_divide(x, y).tolist() == divmod(x, y)[0].tolist() == [9, -10]
        assert div(x, y, rounding_mode="ceil").tolist() == [10, -9]
        assert div_v3(x, 0.1, 2).tolist() == [10, -10]


class Marked(torch.Tensor):
    pass


@pytest.mark.parametrize("dtype", [torch.int16, torch.int32, torch.int64, torch.float32], ids=str)
@pytest.mark.parametrize("kind", [Marked, Intercepting])
def test_a_subclass_gets_our_values(kind, dtype):
    x, y = torch.tensor([2**31 - 1, -(2**24) - 3, 41]).to(dtype), torch.tensor([3, 2, 41]).to(dtype)
    for call in (*ROUNDED, remainder, fmod):
        for divisor in (y.npu(), 41):
            assert (
                call(x.npu().as_subclass(kind), divisor).tolist() == call(x.npu(), divisor).tolist()
            )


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
def test_int32_never_takes_div_v3():
    x, y = on_npu([-7, 2**24 + 1], torch.int32), on_npu([2, 1], torch.int32)
    assert div_v3(x, y, 2).tolist() == [-4, 2**24 + 1]


@only_on("other")
def test_bfloat16_is_refused_by_the_name_of_the_chip():
    x = on_npu([1.0], torch.bfloat16)
    for call in (*ROUNDED, remainder, fmod, divmod, div_v3, greater):
        with pytest.raises(
            RuntimeError, match=f"the {torch.npu.get_device_name()} has no bfloat16"
        ):
            call(x, x)


@stand_in_only
@only_on("910B")
def test_the_counts_that_canns_host_code_gives():
    one, row = on_npu(7, torch.int64), on_npu([3, 4], torch.int16)
    assert len(cost_of(remainder, one, one).kernels) == 5
    assert not cost_of(remainder, 7, row).uses_ai_cpu
    x = on_npu([[1, 2], [3, 4]], torch.int64)
    assert not cost_of(floor_divide, x, x, out=x.new_empty(2, 4)[:, ::2]).uses_ai_cpu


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
