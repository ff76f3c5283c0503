"""Calls that our Triton kernels serve give the CPU's values."""

import math

import as_written
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from on_triton.support import (
    DEVICE,
    DTYPES,
    FLOAT_FUNCTIONS,
    FLOATS,
    FUNCTIONS,
    assert_equal,
    hard_tensors,
    kernels_started,
    on_device,
)
from samples import each

import torch_divv3
from torch_divv3 import divmod, floor_divide, remainder, unravel_index
from torch_divv3._triton import switch

pytestmark = pytest.mark.usefixtures("switched_on")

CALLS = {
    **{name: functions[1] for name, functions in FUNCTIONS.items()},
    "divmod": divmod,
    **{
        f"div_v3 {m}": lambda x, y, m=m, **out: torch_divv3.div_v3(x, y, m, **out) for m in range(3)
    },
    "torch.ops": lambda x, y, **out: torch.ops.cann.div_v3(x, y, 2, **out),
}
# The operands, made from two tensors of 70 by 70.
LAYOUTS = {
    "number": lambda x, y: (x[:3], 7),
    "number first": lambda x, y: (100, y[:3]),
    "host scalar": lambda x, y: (x[:3], y[1, 5]),
    "one element": lambda x, y: (x[:3], y[1:2, 5:6]),
    "one element first": lambda x, y: (x[:1, :1], y[:3]),
    "lone element": lambda x, y: (x[2, 3:4], y[2, 3:4]),
    "row": lambda x, y: (x[:35], y[1]),
    "row first": lambda x, y: (x[1], y[:3]),
    "column": lambda x, y: (x[:35], y[1, :35, None]),
    "column with gaps": lambda x, y: (x[:3], y[:3, 4:5]),
    "column by row": lambda x, y: (x[1, :3, None], y[1]),
    "expanded": lambda x, y: (x[:3], y[1].expand(3, 70)),
    "both expanded": lambda x, y: (x[1, 1].expand(9), y[1, 1].expand(9)),
    "transposed": lambda x, y: (x[:3].T, y[:3].T),
    "transposed by row": lambda x, y: (x[:3].T, y[1, :3]),
    "short rows": lambda x, y: (x[1:4, 2:7], y[5:8, 1:6]),
    "three dimensions by row": lambda x, y: (x[:6].view(2, 3, 70), y[1]),
    "three dimensions by column": lambda x, y: (x[:6].view(2, 3, 70), y[1, :2, None, None]),
    "planes by column": lambda x, y: (x[:6].view(2, 3, 70), y[1, :3, None]),
    "stacks": lambda x, y: (x[:12].view(2, 3, 2, 70), y[:3].view(3, 1, 70)),
    "five dimensions": lambda x, y: (x[1, :8].view(2, 1, 2, 1, 2), y[1, :4].view(2, 1, 2, 1)),
    "gaps": lambda x, y: (x[1, ::2], y[1, ::2]),
    "two orders": lambda x, y: (x[:3, :3], y[:3, :3].T),
}


def square(dtype):
    return [operand.view(70, 70) for operand in hard_tensors(dtype, 4900)]


def moved(operand):
    return operand if getattr(operand, "ndim", 0) == 0 else on_device(operand)


def check(call, x, y, kernels=(1,)):
    operands = moved(x), moved(y)
    with kernels_started(*kernels):
        got = call(*operands)
    right = call(x, y)
    for ours, theirs in zip(
        *(r if isinstance(r, tuple) else [r] for r in (got, right)), strict=True
    ):
        assert ours.stride() == theirs.stride()
        assert_equal(ours, theirs)


@each("call", CALLS)
@each("dtype", DTYPES)
def test_each_function_of_integers(dtype, call):
    """test_costs.py shows which of them a kernel of ours takes."""
    x, y = hard_tensors(dtype, 300)
    check(call, x, y, kernels=(0, 1))
    check(call, x, torch.iinfo(dtype).max // 3, kernels=(0, 1))


@each("name", [*FLOAT_FUNCTIONS, "divmod"])
@each("dtype", FLOATS)
def test_each_function_of_floats(dtype, name):
    x, y = hard_tensors(dtype, 3000)
    check(CALLS[name], x, y)
    for number in (0.1, -7, 360.0, 1e-40, 3e38, 65520.0, 0.0, math.inf, math.nan):
        check(CALLS[name], x[:1000], number)
        check(CALLS[name], number, y[:1000])


def test_every_kind_of_operand():
    with kernels_started(*range(40, 10**5)):
        found = as_written.sweep(DEVICE, 1, 0.015, as_written.may_be_a_chips_quotient)
        assert list(found) == []


@each("dtype", [torch.int16, torch.int32, torch.int64])
def test_integers_by_a_whole_float(dtype):
    x = hard_tensors(dtype, 500)[0]
    for call in (divmod, torch_divv3.fmod, CALLS["ceil_divide"]):
        for number in (1.0, 1e3, 86400e9):
            check(call, x, number)


@each("layout", LAYOUTS)
@each("dtype", [torch.uint8, torch.int32, torch.int64, torch.bfloat16])
def test_each_layout_is_one_kernel(dtype, layout):
    check(divmod, *layout(*square(dtype)))


@each("number", [1, -1, 16, 2**31 - 1, 2**31, 2**32 - 1, 2**32, -(2**63), 2**63 - 1, True])
def test_numbers_of_every_size(number):
    x, y = hard_tensors(torch.int64, 100)
    check(divmod, x, number)
    check(divmod, number, y)


@each("second", DTYPES)
@each("first", DTYPES)
def test_two_dtypes(first, second):
    check(divmod, hard_tensors(first, 100)[0], hard_tensors(second, 100)[1])


def test_a_wider_0_dim_divisor_is_never_wrapped():
    x, too_large = hard_tensors(torch.int8, 100)[0], torch.tensor(259)
    for divisor in (too_large, too_large.to(DEVICE)):
        with kernels_started(1):
            assert_equal(floor_divide(x.to(DEVICE), divisor), floor_divide(x, 259))


@each("count", [1, 2047, 2048, 2049, 3 * 2048 + 1, 70_000])
def test_lengths_around_a_tile(count):
    check(divmod, *hard_tensors(torch.int32, count))


@each("shape", [(31, 63), (32, 64), (33, 65), (1100, 2), (2, 2200)])
def test_shapes_around_a_tile(shape):
    x, y = (t.view(shape) for t in hard_tensors(torch.int32, shape[0] * shape[1]))
    check(divmod, x, y[0])
    check(divmod, x, y[:, :1].contiguous())


@pytest.mark.usefixtures("overflow_traps")
def test_debug_mode_traps_nothing():
    x, y = hard_tensors(torch.int64, 100)
    check(divmod, x, y)
    # The offsets of a tile's masked rows pass 2^31.
    far_apart = torch.empty_strided((2, 3), (2**31 // 31 + 1, 1), dtype=torch.int8, device=DEVICE)
    values = torch.tensor([[7, -7, 8], [9, 100, -128]], dtype=torch.int8)
    far_apart.copy_(values)
    with kernels_started(2):
        assert_equal(remainder(far_apart, far_apart[:, :1]), values % values[:, :1])
        assert_equal(remainder(far_apart, 5, out=far_apart), values % 5)


@each("name", [name for name in CALLS if name != "divmod"])
@each("part", {"slice": (1, slice(3, 40)), "short rows": (slice(1, 4), slice(2, 7))})
def test_in_place_writes_nothing_else(part, name):
    x, y = square(torch.int32)
    whole, divisor = x.to(DEVICE), on_device(y[part])
    view, version = whole[part], whole._version
    with kernels_started(1):
        assert CALLS[name](view, divisor, out=view) is view
    assert whole._version > version
    CALLS[name](x[part], y[part], out=x[part])
    assert_equal(whole, x)


def test_the_in_place_operator_and_out_as_the_divisor():
    x, y = hard_tensors(torch.int32, 100)
    dividend, divisor = x.to(DEVICE), y.to(DEVICE)
    with kernels_started(2):
        remainder(dividend, divisor, out=divisor)
        torch.ops.cann.div_v3_(dividend, 7, 2)
    assert_equal(divisor, remainder(x, y))
    assert_equal(dividend, floor_divide(x, 7))


@each("dtype", [torch.int32, torch.int8])
def test_an_out_that_is_resized_or_narrower(dtype):
    x, y = hard_tensors(torch.int32, 100)
    with kernels_started(1):
        out = floor_divide(
            x.to(DEVICE), y.to(DEVICE), out=torch.empty(0, dtype=dtype, device=DEVICE)
        )
    assert_equal(out, floor_divide(x, y).to(dtype))


@settings(max_examples=60)
@given(st.lists(st.integers(1, 4), min_size=1, max_size=4), st.data())
def test_random_views_are_right_whoever_serves_them(shape, data):
    def view(values):
        order = data.draw(st.permutations(range(len(shape))))
        own = [data.draw(st.sampled_from([size, size, 1])) for size in shape]
        padded = [own[dim] + data.draw(st.sampled_from([0, 0, 0, 1])) for dim in order]
        whole = values[: torch.Size(padded).numel()].view(padded)
        return whole.permute([order.index(dim) for dim in range(len(shape))])[
            tuple(map(slice, own))
        ]

    x, y = map(view, hard_tensors(torch.int32, 625))
    assert_equal(remainder(on_device(x), on_device(y)), remainder(x, y))
    assert switch.failure is None


@each(
    "operands",
    {
        "empty": lambda x, y: (x[:0], y[:0]),
        "uint32": lambda x, y: (x[1].view(torch.uint32), y[1].view(torch.uint32)),
        "float64": lambda x, y: (x[1], 0.3),
    },
)
def test_other_calls_take_the_usual_route(operands):
    check(floor_divide, *operands(*square(torch.int32)), kernels=(0,))


def test_an_out_with_gaps():
    x, y = square(torch.int32)
    whole = x.to(DEVICE)
    with kernels_started(1):
        remainder(whole[:, ::2], y[:, :35].to(DEVICE), out=whole[:, ::2])
    remainder(x[:, ::2], y[:, :35], out=x[:, ::2])
    assert_equal(whole, x)


def test_a_lazily_negated_view():
    x = torch.arange(1, 9, dtype=torch.int32)
    assert_equal(torch_divv3.div_v3(x.to(DEVICE)._neg_view(), 3, 2), -x // 3)


@pytest.mark.skipif(DEVICE != "npu", reason="needs an NPU")
def test_a_private_format_takes_the_usual_route():
    import torch_npu

    x = square(torch.int32)[0]
    torch.npu.config.allow_internal_format = True
    try:
        tiled = torch_npu.npu_format_cast(x.npu(), 29)
        with kernels_started(0):
            assert_equal(floor_divide(tiled, 7), floor_divide(x, 7))
    finally:
        torch.npu.config.allow_internal_format = False


def test_refusals_stay():
    x = torch.arange(4, dtype=torch.int8).to(DEVICE)
    with kernels_started(0):
        for refused in (lambda: remainder(x, 0), lambda: torch_divv3.real_div(x, x)):
            with pytest.raises(RuntimeError, match="ZeroDivisionError"):
                refused()
        with pytest.raises(RuntimeError, match="ZeroDivisionError"):
            unravel_index(x, (2, 0))


@each("shape", [(7,), (5, 7, 641), (3, 2**33 + 1)])
@each("dtype", [torch.uint8, torch.int32, torch.int64])
def test_unravel_index(dtype, shape):
    indices = hard_tensors(dtype, 1100 if len(shape) == 3 else 100)[0].view(10, -1)
    with kernels_started(1):
        coordinates = unravel_index(indices.to(DEVICE), shape)
    for got, right in zip(coordinates, torch.unravel_index(indices.long(), shape), strict=True):
        assert_equal(got, right)


@each("count, shape", [(0, (2, 3)), (9, (2,) * 9)])
def test_unravel_index_of_nothing_and_of_a_high_rank(count, shape):
    indices = torch.arange(count) * 50
    coordinates = unravel_index(indices.to(DEVICE), shape)
    for got, right in zip(coordinates, unravel_index(indices, shape), strict=True):
        assert_equal(got, right)


def test_compiled_code_calls_the_kernels():
    x = hard_tensors(torch.int32, 100)[0]
    compiled = torch.compile(lambda x, n: remainder(x, n), backend="aot_eager", fullgraph=True)
    for number in (3, 5, 7):
        with kernels_started(1):
            assert_equal(compiled(x.to(DEVICE), number), remainder(x, number))


def test_dynamo_does_not_trace_a_launch():
    graphs, x = [], torch.arange(9, dtype=torch.int32).to(DEVICE)

    @torch.compiler.disable(recursive=False)
    def untraced(x):
        return torch.ops.cann.div_v3(x, 2, 2)

    with kernels_started(1):
        torch.compile(lambda x: untraced(x), backend=lambda g, _: graphs.append(g) or g)(x)
    assert not graphs
