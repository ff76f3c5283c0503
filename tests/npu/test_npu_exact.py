"""exact() on an NPU: torch_npu's operators give the CPU's values."""

import itertools
import operator
from functools import partial

import overloads
import pytest
import samples
import torch
import torch_npu
from npu_support import (
    FRACTAL_NZ,
    assert_divides,
    assert_matches,
    cost_of,
    needs_capture,
    only_on,
    route,
    stand_in_only,
)
from samples import FLOATS, ORDERED, SIGNED, each

import torch_divv3
from torch_divv3 import exact
from torch_divv3._self_check.npu.comparison import OPERATIONS, expected_of_torch_npu

ROUNDING = ["//", "trunc", "%", "fmod"]


def hard_pair(dtype):
    if dtype in FLOATS:
        return [part[::7].clone() for part in samples.hard_float_pairs(dtype, 200)]
    return samples.nearly_exact_pairs(dtype, 200)


@each("dtype", ORDERED)
def test_every_rounding_overload_gives_the_cpus_values(dtype):
    x, y = (operand.npu() for operand in hard_pair(dtype))
    for name in overloads.ROUNDING:
        for theirs, ours in overloads.calls_of(name, x, y, 0.1 if dtype in FLOATS else 41):
            with exact():
                result = theirs()
            assert_divides(partial(ours.func, **ours.keywords), result, *ours.args)


@each("dtype", FLOATS)
def test_real_division_divides(dtype):
    x, y = samples.random_pair(dtype, 100)
    for name in set(overloads.NAMES) - set(overloads.ROUNDING):
        for theirs, ours in overloads.calls_of(name, x.npu(), y.npu(), 0.1):
            with exact():
                result = theirs()
            assert_divides(torch_divv3.div, result, *ours.args)
    wholes = torch.arange(1, 200).to(dtype).npu()
    with exact():
        assert all((wholes[n - 1] / float(n), n / wholes[n - 1]) == (1, 1) for n in range(1, 200))
    limits = torch.finfo(dtype)
    for size, number in ((limits.max, 1e5), (limits.tiny, 1e-8), (limits.tiny, 2e-38)):
        x = torch.tensor([size], dtype=dtype)
        with exact():
            result = (x.npu() / number).cpu()
        torch.testing.assert_close(result, x / number, rtol=limits.eps, atol=0)


def test_integers_by_a_float64_on_the_cpu():
    x, y = torch.tensor([1700000001]), torch.tensor(3.0, dtype=torch.float64)
    with exact():
        assert_matches(x.npu() / y, x / y)


def test_mixed_dtypes_and_scalars_on_either_side():
    dtypes = [torch.bool, torch.uint8, torch.int16, torch.int32, torch.int64]
    dtypes += [torch.float16, torch.float32, torch.float64]
    values = torch.tensor([2**31 - 1, 2**24 + 1, 2047, -41, 1]), torch.tensor([3, 1, 41, 41, 7])
    for name, left, right in itertools.product(ROUNDING, dtypes, dtypes):
        ours, theirs = OPERATIONS[name]
        x, y = values[0].to(left), values[1].to(right)
        pairs = [(x, y, x.npu(), y.npu()), (x, y[2], x.npu(), y[2]), (x, y[2], x.npu(), y[2].npu())]
        pairs += [(x, y[2].item(), x.npu(), y[2].item()), (x[4], y, x[4].npu(), y.npu())]
        pairs += [(x[4].item(), y, x[4].item(), y.npu())] * (name != "fmod")
        for a, b, *on_npu in pairs:
            if torch.result_type(a, b) != torch.bool:
                with exact():
                    result = theirs(*on_npu)
                assert_divides(ours, result, a, b)


@only_on("910B", "950")
@pytest.mark.skipif(route(torch.float32) == "DivV3", reason="the stock CANN runs them")
@each("dtype", [*FLOATS, *SIGNED, torch.uint8])
def test_pytorchs_own_samples(dtype):
    for theirs, ours, operands, keywords in overloads.opinfo_calls(dtype, "npu"):
        with exact():
            result = theirs(*operands, **keywords)
        right = ours(*(n.cpu() if torch.is_tensor(n) else n for n in operands), **keywords)
        if ours is torch_divv3.div and not keywords.get("rounding_mode"):
            torch.testing.assert_close(result.cpu(), right, equal_nan=True)
        else:
            assert_matches(result, right)
        name = {"remainder": "%", "fmod": "fmod"}.get(ours.__name__, "//")
        if expected_of_torch_npu(name, dtype, [result]) != "refused":
            plain = theirs(*operands, **keywords)
            assert (result.dtype, result.stride()) == (plain.dtype, plain.stride())


@each("name", ROUNDING)
def test_strides_and_version_counters_stay_torch_npus(name):
    theirs = OPERATIONS[name][1]
    x = torch.arange(1, 25, dtype=torch.float16).view(1, 2, 3, 4)
    for operand in (x.npu().mT, x.npu().permute(0, 3, 1, 2), x.npu()[..., ::2]):
        plain = theirs(operand, operand).stride()
        with exact():
            assert theirs(operand, operand).stride() == plain
    x = x.npu()
    before = x._version
    with exact():
        x //= 0.1
    assert x._version == before + 1


def test_a_call_without_an_answer_goes_to_torch_npu():
    x = torch.tensor([7, 9], dtype=torch.int32).npu()
    plain = (x % 0).tolist()
    with exact() as handle:
        assert (x % 0).tolist() == plain
    assert handle.calls == 0


def test_an_overlap_is_no_reason_to_hand_a_call_on():
    b = torch.tensor([[1301049985, 1009]], dtype=torch.int32).npu()
    with exact():
        b %= b[:, 1:]
    assert b.tolist() == [[989, 0]]


def test_a_private_format_is_kept(private_formats):
    x = torch.arange(512, dtype=torch.float32).view(16, 32) * 1e6
    blocked = torch_npu.npu_format_cast(x.npu(), FRACTAL_NZ)
    with exact():
        results = blocked % 7, blocked.clone().remainder_(7)
    for result in results:
        assert torch_npu.get_npu_format(result) == FRACTAL_NZ
        assert_matches(result, x % 7)


@only_on("910B")
def test_in_jit_mode_no_call_is_trusted_to_torch_npu():
    x = torch.tensor([2**40 + 1]).npu()
    with exact() as handle:
        x // 3
        assert handle.calls == 0
        torch.npu.set_compile_mode(jit_compile=True)
        try:
            result = x // 3
        finally:
            torch.npu.set_compile_mode(jit_compile=False)
        x // 3
    assert (handle.calls, result.item()) == (1, (2**40 + 1) // 3)


@stand_in_only
@needs_capture
def test_a_graph_keeps_the_route_that_it_was_captured_with():
    x = torch.zeros(2, dtype=torch.int32).npu()
    graph = torch.npu.NPUGraph()
    with exact(), torch.npu.graph(graph):
        results = x % 1009, x.float() // 0.1
    ids = torch.tensor([1301049985, 1], dtype=torch.int32)
    x.copy_(ids)
    graph.replay()
    assert_matches(results[0], ids % 1009)
    assert_matches(results[1], torch_divv3.floor_divide(ids.float(), 0.1))


@stand_in_only
@only_on("910B", "950")
def test_a_right_call_with_a_scalar_dividend_or_in_place_adds_no_kernel():
    x = torch.tensor([3, 4]).npu()
    for call in (partial(operator.mod, 7, x), partial(operator.ifloordiv, x, 1), partial(x.div, 2)):
        plain = cost_of(call).kernels
        with exact():
            assert cost_of(call).kernels == plain


@each("default", [torch.float16, torch.bfloat16, torch.float64])
@only_on("910B", "950")
def test_integers_keep_torch_npus_float32_under_another_default_dtype(default):
    x, y = torch.tensor([100001]).npu(), torch.tensor([1]).npu()
    torch.set_default_dtype(default)
    try:
        with exact():
            results = x / y, x / 1
    finally:
        torch.set_default_dtype(torch.float32)
    assert [(each.dtype, each.item()) for each in results] == [(torch.float32, 100001)] * 2


def test_a_0_dim_cpu_divisor_is_not_narrowed_to_a_0_dim_dividend():
    with exact():
        quotient = torch.tensor(100.0).half().npu() / torch.tensor(102400.0)
    assert (quotient.dtype, quotient.item()) == (torch.float32, 2**-10)


@only_on("910B", "950")
def test_destinations_that_only_torch_npu_accepts():
    out, expanded = torch.zeros(()).npu(), torch.tensor([1e9]).npu().expand(2)
    with exact():
        assert torch.floor_divide(torch.tensor(1.0), torch.tensor(0.1), out=out).item() == 9
        expanded %= 7
    assert expanded.tolist() == [6, 6]


@each("dtype", [torch.float32, torch.bfloat16])
@only_on("910B", "950")
def test_the_largest_floats_by_large_powers_of_two(dtype):
    x = torch.tensor([1, -1, 0.88, -0.88], dtype=dtype) * torch.finfo(dtype).max
    for power, sign, name in itertools.product(
        (104, 105, 120, 126, 127), (1, -1), ("remainder", "fmod", "floor_divide")
    ):
        function = getattr(torch_divv3, name)
        assert_matches(function(x.npu(), sign * 2.0**power), function(x, sign * 2.0**power))
