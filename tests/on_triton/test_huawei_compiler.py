"""Every kernel through Huawei's compiler, and what triton-ascend is asked to do for a call."""

from functools import partial

import pytest
import torch
import triton
from fake_cann import control
from on_triton import driver, huawei, user_kernels
from on_triton.driver import LAYOUTS, call_in_layout, empty, recording, source_of
from on_triton.support import DTYPES, FLOATS, FUNCTIONS
from samples import each

from examples import paged_cache
from torch_divv3 import divmod, remainder, unravel_index

pytestmark = pytest.mark.usefixtures("switched_on", "trusted")
driver.install("npu", "Ascend910B1", 0)

TILE = 1024


def users_source(name, dtype, y=None, kernel=user_kernels.by_block, count=TILE, tile=TILE):
    """With a count of None nothing is masked."""
    second = y if isinstance(y, torch.dtype) else dtype
    x = empty(tile, dtype)
    results = empty(tile, torch.promote_types(dtype, second)) if second in DTYPES else x
    divisor = y if isinstance(y, int | float) else empty(tile, second)
    return source_of(lambda: kernel[(1,)](x, divisor, results, results, count, name, tile))


# docs/triton.md shows these.
@each(
    "dtype, counts",
    [
        *((dtype, [26, 20, 19, 8]) for dtype in (torch.int8, torch.uint8, torch.int16)),
        (torch.int32, [26, 22, 21, 4]),
    ],
)
def test_the_cost_of_divmod(dtype, counts):
    divisors = [(None, user_kernels.by_block), (7, user_kernels.by_number)]
    divisors += [(7, user_kernels.by_constant), (64, user_kernels.by_constant)]
    texts = [huawei.lower(users_source("divmod", dtype, *divisor)) for divisor in divisors]
    assert [huawei.loops(text) for text in texts] == [0] * 4
    assert [len(huawei.vector_instructions(text)) for text in texts] == counts


@each("divisor, counts", [((), [36, 204]), ((7, user_kernels.by_number), [29, 173])])
def test_the_cost_of_int64_divmod_in_its_largest_tile(divisor, counts):
    text = huawei.lower(users_source("divmod", torch.int64, *divisor, tile=2048))
    before_the_long_way = text.partition("} else {")[0]
    assert huawei.loops(text) == 0
    assert [len(huawei.vector_instructions(part)) for part in (before_the_long_way, text)] == counts


@each("name, counts", [("floor_divide", [139, 0]), ("fmod", [112, 1]), ("divmod", [214, 1])])
def test_the_cost_of_floats(name, counts):
    text = huawei.lower(users_source(name, torch.float32))
    assert [len(huawei.vector_instructions(text)), huawei.loops(text)] == counts


@each("dtype, y", [(torch.float16, 0.1), (torch.bfloat16, 360), (torch.int16, 2.5)])
def test_floats_by_a_constant_compile(dtype, y):
    text = huawei.lower(users_source("divmod", dtype, y, user_kernels.by_constant))
    assert huawei.loops(text) == 1


@each("dtype", [torch.int32, torch.int64])
def test_a_scalar_dividend_compiles(dtype):
    out, x = empty(1, dtype), torch.iinfo(dtype).max
    source = source_of(lambda: user_kernels.scalars[(1,)](x, 7, out, out, "divmod"))
    assert "store" in huawei.lower(source)


@each("operands, message", user_kernels.REFUSED)
def test_other_operands_are_refused_by_name(operands, message):
    kernel = (
        user_kernels.by_block if isinstance(operands[1], torch.dtype) else user_kernels.by_constant
    )
    with pytest.raises(triton.CompilationError) as refusal:
        huawei.triton_ir(users_source("remainder", *operands, kernel))
    assert message in str(refusal.value)


@each("dtype", [torch.int32, torch.int64])
def test_the_example_divides_outside_the_loop_of_its_gather(dtype):
    ints = empty((2, 8), dtype)
    source = source_of(lambda: paged_cache.slot_mapping(ints[0], ints[1], ints, 384))
    division, gather = huawei.lower(source).split("{DiscreteMemAccess}", 1)
    assert "vdiv" in division
    assert "f32" not in gather


def calls(cases):
    names = {"divmod": divmod, **{name: pair[1] for name, pair in FUNCTIONS.items()}}
    return each(
        "call",
        {
            f"{dtype}-{layout}-{name}": partial(call_in_layout, layout, dtype, names[name])
            for dtype, layout, name in cases
        },
    )


@calls([(torch.int32, layout, "divmod") for layout in LAYOUTS])
def test_our_kernels_loop_only_over_tiles_on_a_910b(call):
    text = huawei.lower(source_of(call()))
    assert huawei.loops(text) == 1
    assert "vdiv" in huawei.vector_instructions(text)


@calls(
    [
        (torch.int32, "tensor", "divmod"),
        (torch.int16, "number", "round_divide"),
        (torch.uint8, "column by row", "ceil_divide"),
        *((dtype, "tensor", "divmod") for dtype in FLOATS),
        (torch.float32, "number", "floor_divide"),
        (torch.bfloat16, "row", "remainder"),
        (torch.int64, "tensor", "divmod"),
    ]
)
def test_our_kernels_compile_for_a_950(call):
    assert "regbaseintrins" in huawei.lower(source_of(call()), "950")


def test_a_new_size_or_divisor_compiles_nothing():
    def compilations(rows, columns, number):
        before, whole = len(driver.sources), empty(rows * columns + 1, torch.int64)
        x = whole[rows % 2 :][: rows * columns].view(rows, columns)
        with recording() as started:
            for y in (number, x, x[0], x[:, :1], x[1, :1]):
                divmod(x, y)
            unravel_index(x, (rows, abs(number)))
        assert len(started) == 6
        return len(driver.sources) - before

    compilations(3, 5, 7)
    for case in [(2, 2, 1), (16, 16, 16), (33, 1001, -1), (5, 2**16, 2**31), (7, 3, 2**62)]:
        assert compilations(*case) == 0


def test_a_call_is_one_launch_on_the_current_stream_with_no_wait_and_no_temporary():
    x, stream = empty((8, 512), torch.int32).to("npu:1"), torch.npu.Stream("npu:1")
    with torch.npu.stream(stream):
        torch.npu.set_device(0)
        torch.npu.synchronize(1)
        control.take_launches()
        waits, allocations = control.synchronisations(), allocations_on(1)
        with recording() as started:
            for y in (7, torch.tensor(7), x, x[0], x[:, :1]):
                remainder(x, y, out=x.detach() if isinstance(y, int) else None)
        assert (control.synchronisations(), torch.npu.current_device()) == (waits, 0)
    assert allocations_on(1) - allocations == 4
    assert [start[2:] for start in started] == [(1, stream)] * 5
    torch.npu.synchronize(1)
    assert control.take_launches() == []


def allocations_on(device):
    return torch.npu.memory_stats(device)["allocation.all.allocated"]


def test_a_capture_compiles_nothing_and_takes_a_kernel_that_is_ready():
    x, compiled = empty(100, torch.int32), len(driver.sources)
    with recording() as started, torch.npu.graph(torch.npu.NPUGraph()):
        divmod(x, 7)
    assert (started, len(driver.sources)) == ([], compiled)
    divmod(x, 7)
    with recording() as started, torch.npu.graph(torch.npu.NPUGraph()):
        divmod(x, 7)
        assert started[0][3] == torch.npu.current_stream() != torch.npu.default_stream()


@each("count, programs", [(1, 1), (4096, 2), (48 * 32 * 2048, 48), (48 * 32 * 2048 + 1, 96)])
def test_the_grid_is_a_multiple_of_the_cores(count, programs, monkeypatch):
    monkeypatch.setattr("torch_divv3._triton.launch._vector_cores", lambda _: 48)
    with recording() as started:
        remainder(empty(count, torch.int8), 7)
    assert started[0][1] == programs
