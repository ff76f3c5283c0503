"""Each refusal names its cause, reads alike on CPU and Meta, and writes nothing."""

import itertools

import pytest
import samples
import torch
from expecttest import assert_expected_inline
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import assert_same
from samples import INTEGERS, each

import torch_divv3
from torch_divv3 import div_v3, greater, real_div

div_v3_ = torch.ops.cann.div_v3_
ZERO_DIVISION = "ZeroDivisionError.*division by zero"

# x is a (2, 3) int32 tensor, and doubles as the destination.
REFUSED = {
    "mode 3": lambda x: div_v3(x, x, 3, out=x),
    "mode -1": lambda x: div_v3_(x, 2, -1),
    "two dtypes": lambda x: div_v3(x, x.long(), out=x),
    "two dtypes, 0-dim": lambda x: greater(x, x[0, 0].float()),
    "bool": lambda x: real_div(x.bool(), x.bool()),
    "float8": lambda x: div_v3(x.to(torch.float8_e4m3fn), 2),
    "complex floor": lambda x: div_v3(x.cfloat(), 2, 2),
    "complex greater": lambda x: greater(x.cfloat(), 2),
    "shapes": lambda x: div_v3(x, x.T, out=x),
    "rank of self": lambda x: greater(x.view([1] * 7 + [2, 3]), x),
    "rank of other": lambda x: div_v3(x, x.view([1] * 7 + [2, 3])),
    "dtype of out": lambda x: div_v3(x.long(), 2, out=x),
    "dtype of greater's out": lambda x: greater(x, 2, out=x),
    "shape of out": lambda x: real_div(x[0].clone(), 2, out=x),
    "shape in place": lambda x: div_v3_(x[0], x.clone()),
    "out overlaps itself": lambda x: div_v3(x.clone(), 2, out=x[0].expand(2, 3)),
    "out overlaps self": lambda x: div_v3(x.view(-1)[1:], 2, out=x.view(-1)[:-1]),
    "self overlaps other": lambda x: div_v3_(x, x[0]),
    "empty out on an input": lambda x: div_v3(x, 2, out=x[:0]),
    "float number": lambda x: div_v3(x, 2.0, out=x),
    "float number for greater": lambda x: greater(x, 0.5),
    "complex number": lambda x: div_v3(x.float(), 1j),
    "number too large": lambda x: div_v3_(x, 2**31),
    "number too small": lambda x: real_div(x.byte(), -1),
    "number beyond 64 bits": lambda x: div_v3(x, 2**64, out=x),
    "zero number": lambda x: div_v3_(x, 0, 2),
    "zero on the host": lambda x: real_div(x, torch.tensor(0, dtype=x.dtype), out=x),
}


def message(call, x):
    with pytest.raises(RuntimeError) as caught:
        call(x)
    return str(caught.value)


def operand(device="cpu"):
    return torch.arange(10, 16, dtype=torch.int32).view(2, 3).to(device)


def test_texts():
    assert_expected_inline(
        "\n".join(message(call, operand()) for call in REFUSED.values()),
        """\
cann::div_v3: mode must be 0 (real), 1 (trunc) or 2 (floor), but is 3
cann::div_v3: mode must be 0 (real), 1 (trunc) or 2 (floor), but is -1
cann::div_v3: self has dtype int32, but other has int64; convert one of them
cann::greater: self has dtype int32, but other has float32; convert one of them
cann::real_div: self has dtype bool, which is not supported
cann::div_v3: self has dtype float8_e4m3fn, which is not supported
cann::div_v3: mode must be 0 (real) for dtype complex64, but is 2
cann::greater: self has dtype complex64, which has no order
cann::div_v3: self of shape [2, 3] and other of shape [3, 2] do not broadcast
cann::greater: self has rank 9, but at most 8 is supported
cann::div_v3: other has rank 9, but at most 8 is supported
cann::div_v3: out must have dtype int64, but has int32
cann::greater: out must have dtype bool, but has int32
cann::real_div: out has shape [2, 3], but the result has shape [3]
cann::div_v3: self has shape [3], but the result has shape [2, 3]
cann::div_v3: out of shape [2, 3] and strides [0, 1] has elements that overlap in memory
cann::div_v3: out partly overlaps self in memory; clone one of them
cann::div_v3: self partly overlaps other in memory; clone one of them
cann::div_v3: out of shape [0, 3] cannot be resized, because it shares memory with an input
cann::div_v3: other must be an integer for dtype int32, but is the float 2
cann::greater: other must be an integer for dtype int32, but is the float 0.5
cann::div_v3: other must be real for dtype float32, but is (0,1)
cann::div_v3: other is 2147483648, which does not fit dtype int32 (-2147483648 to 2147483647)
cann::real_div: other is -1, which does not fit dtype uint8 (0 to 255)
cann::div_v3: other is 18446744073709551616, which does not fit dtype int32
cann::div_v3: ZeroDivisionError: integer division by zero (other holds a 0)
cann::real_div: ZeroDivisionError: integer division by zero (other holds a 0)""",
    )


@each("call", REFUSED)
def test_meta_refuses_alike_and_nothing_is_written(call):
    x = operand()
    assert message(call, x) == message(call, operand("meta"))
    assert_same(x, operand())
    assert x._version == 0


def test_devices_and_layouts():
    x = operand()
    calls = (
        lambda x: div_v3(x, x.to("meta")),
        lambda x: div_v3(x.to("meta"), 2, out=x),
        lambda x: div_v3(x, x.to_sparse()),
    )
    assert_expected_inline(
        "\n".join(message(call, x) for call in calls),
        """\
cann::div_v3: self is on device cpu, but other is on meta
cann::div_v3: out is on device cpu, but the result is on meta
cann::div_v3: other must be a strided tensor, but has layout Sparse""",
    )


@each("bad", ["2", None, [2]])
@each("function", [div_v3, real_div, greater])
def test_an_operand_that_is_no_tensor_or_number(function, bad):
    with pytest.raises((RuntimeError, TypeError), match="other"):
        function(operand(), bad)
    with pytest.raises((RuntimeError, TypeError), match="self"):
        function(bad, operand())


@pytest.mark.kernels
@each("dtype", INTEGERS)
@each("length", [1, 3, 64, 131, 600_001])
def test_a_zero_divisor_is_found_anywhere_before_anything_is_written(set_threads, dtype, length):
    set_threads(2)
    x = samples.random_values(dtype, length)
    out, empty = x.clone(), x.new_empty(0)
    for position in {0, length // 2, length - 1}:
        for step in (1, 2):
            y = torch.ones(step * length, dtype=dtype)[::step]
            y[position] = 0
            calls = (
                lambda y: div_v3(x, y, 2),
                lambda y: div_v3(x[0], y, 1),
                lambda y: real_div(x, y, out=out),
                lambda y: div_v3(x, y, out=empty),
                lambda y: div_v3_(out, y, 2),
                lambda y: div_v3(x.view(-1, 1).expand(-1, 3), y.view(-1, 1)),
            )
            for call in calls:
                with pytest.raises(RuntimeError, match=ZERO_DIVISION):
                    call(y)
    assert_same(out, x)
    assert empty.shape == (0,)


def test_a_zero_that_divides_nothing_is_not_refused():
    y = torch.tensor([2, 0, 4, 0])
    assert div_v3(torch.tensor([8, 8]), y[::2], out=torch.empty_like(y[:2])).tolist() == [4, 2]
    assert div_v3(torch.ones(0, 4, dtype=y.dtype), y).shape == (0, 4)


@settings(max_examples=500)
@given(st.data())
def test_overlap_is_refused_exactly_when_there_is_some(data):
    shape = data.draw(st.lists(st.integers(1, 4), min_size=1, max_size=3))
    strides = st.lists(st.integers(0, 9), min_size=len(shape), max_size=len(shape))
    layouts = [(shape, data.draw(strides), data.draw(st.integers(0, 9))) for _ in "xo"]
    read, written = (torch.arange(100).as_strided(*at).flatten().tolist() for at in layouts)
    storage = torch.arange(100) * 2
    x, out = (storage.as_strided(*at) for at in layouts)
    if len(set(written)) < len(written) or (read != written and set(read) & set(written)):
        with pytest.raises(RuntimeError, match="overlap"):
            div_v3(x, 2, out=out)
    else:
        assert div_v3(x, 2, out=out).flatten().tolist() == read


def test_a_mode_given_by_name_points_to_the_enum():
    with pytest.raises(RuntimeError, match=r"Mode\.FLOOR, but is 'floor'"):
        torch_divv3.div_v3(torch.ones(2), 7, "floor")


@each("function", [torch_divv3.floor_divide, torch_divv3.remainder, torch_divv3.fmod])
@each("dtype", [torch.int32, torch.int64])
def test_the_drop_in_leaves_out_untouched_when_it_refuses(function, dtype):
    x, y = torch.tensor([7, 8, 9]), torch.tensor([2], dtype=dtype)
    empty, full = torch.empty(0, dtype=dtype), torch.full((3,), 5, dtype=dtype)
    with pytest.raises(RuntimeError, match="doesn't match the broadcast shape"):
        function(x, y, out=y)
    for divisor, out in itertools.product((0, x - 9, (x - 9).int(), x > 7), (empty, full, x)):
        with pytest.raises(RuntimeError, match="ZeroDivisionError"):
            function(x, divisor, out=out)
    with pytest.raises(NotImplementedError, match="complex64"):
        function(x, 2j)
    assert [t.tolist() for t in (x, y, empty, full)] == [[7, 8, 9], [2], [], [5, 5, 5]]


@each("function", [torch_divv3.div_v3, torch_divv3.div])
def test_disjoint_slices_are_accepted_at_any_size(function):
    count = 2_100_000
    memory = torch.ones(6 * count)
    for source, out in ((memory[1::4], memory[::2]), (memory[1::6], memory[::4])):
        assert function(source[:count], 2.0, out=out[:count]).eq(0.5).all()
    with pytest.raises(RuntimeError, match="overlaps"):
        function(memory[2::6], 2.0, out=memory[::4][:count])
