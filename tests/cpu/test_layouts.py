"""Shapes, strides, lazy views, aliasing, threads and large results."""

import itertools
import math
import random

import as_written
import differential
import numpy as np
import oracle
import pytest
import samples
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from layouts import SHAPES, views
from oracle import FLOOR, REAL, assert_quotient, assert_same
from samples import DTYPES, each

from torch_divv3 import div, div_v3, divmod, floor_divide, greater, real_div, remainder

pytestmark = pytest.mark.kernels

ONE_OF_EACH_SIZE = [torch.int8, torch.bfloat16, torch.float32, torch.int64, torch.complex128]


def mode_for(dtype):
    return REAL if dtype.is_complex else FLOOR


def flat_result(operator, x, y, *mode):
    """The oracle's. For complex numbers it only gives bounds, so there the contiguous path's."""
    x, y = (tensor.contiguous() for tensor in torch.broadcast_tensors(x, y))
    if x.is_complex():
        return operator(x, y, *mode)
    if operator is greater:
        return oracle.greater(x, y)
    if mode == (FLOOR,) and not x.is_floating_point():  # Python's integers would take minutes
        with np.errstate(over="ignore"):
            return torch.from_numpy(np.asarray(oracle.to_numpy(x) // oracle.to_numpy(y)))
    return oracle.divide(x, y, *mode)


@each("dtype", DTYPES)
@settings(max_examples=40)
@given(data=st.data(), shapes=SHAPES)
def test_any_shapes_and_strides(dtype, data, shapes):
    x, y = (data.draw(views(dtype, shape)) for shape in shapes.input_shapes)
    mode = mode_for(dtype)
    result = div_v3(x, y, mode)
    assert_same(result, flat_result(div_v3, x, y, mode))
    on_meta = (torch.empty_strided(t.shape, t.stride(), dtype=dtype, device="meta") for t in (x, y))
    assert div_v3(*on_meta, mode).stride() == result.stride()
    if not dtype.is_complex:
        assert_quotient(result, x, y, mode)
        assert_same(greater(x, y), oracle.greater(x, y))

    out = data.draw(views(dtype, shapes.result_shape))
    storage = torch.empty(0, dtype=dtype).set_(out.untyped_storage())
    expected = storage.clone()
    expected.as_strided(out.shape, out.stride(), out.storage_offset()).copy_(result)
    assert div_v3(x, y, mode, out=out) is out
    assert_same(storage, expected)


@each("dtype", ONE_OF_EACH_SIZE)
@each("lead", [-64, 16, 64, 512])
def test_an_out_that_starts_just_after_its_inputs_in_a_page(dtype, lead):
    count, spacing = 65_900, (2**21 + lead) // dtype.itemsize
    x, y, out = samples.random_values(dtype, 3 * spacing).view(3, -1)[:, :count]
    y.copy_(samples.without_zeros(y))
    mode = mode_for(dtype)
    for other in (y, 7):
        others = y.split(1000) if other is y else [other] * 66
        pieces = [div_v3(a, b, mode) for a, b in zip(x.split(1000), others, strict=True)]
        assert_same(div_v3(x, other, mode, out=out), torch.cat(pieces))
    rows = x.view(100, -1)
    for other in (y[:659], y[:100, None]):
        expected = flat_result(div_v3, rows, other, mode)
        assert_same(div_v3(rows, other, mode, out=out.view_as(rows)), expected)
    expected = div_v3(x, y, mode)
    assert_same(div_v3(x, y, mode, out=y), expected)


@each("dtype", [torch.int16, torch.float32])
def test_every_small_contiguous_broadcast(dtype):
    for shape in itertools.product((1, 3), repeat=3):
        x = samples.random_values(dtype, shape)
        for rank in range(5):
            for other_shape in itertools.product((1, 3), repeat=rank):
                y = samples.without_zeros(samples.random_values(dtype, other_shape, seed=1))
                assert_quotient(div_v3(x, y, FLOOR), x, y, FLOOR)
                assert floor_divide(x, y).stride() == (x // y).stride()


@each("dtype", ONE_OF_EACH_SIZE)
def test_small_inner_blocks_at_any_rank(set_threads, dtype):
    set_threads(2)
    rng, mode = random.Random(0), mode_for(dtype)
    for _ in range(40):
        inner = [rng.choice((2, 3, 5, 17, 70)) for _ in range(rng.randint(2, 3))]
        shape = [rng.choice((3000, 100_000)) // math.prod(inner) + 2, *inner]
        x, y = (
            differential.tensor(rng, [rng.choice((1, n, n)) for n in shape], dtype) for _ in "xy"
        )
        y = y if y.all() else torch.ones_like(y)
        expected = flat_result(div_v3, x, y, mode)
        assert_same(div_v3(x, y, mode), expected)
        assert_same(
            div_v3(x, y, mode, out=differential.tensor(rng, expected.shape, dtype, False)), expected
        )
        if not dtype.is_complex:
            assert_same(divmod(x, y)[0], floor_divide(x.contiguous(), y.contiguous()))
            assert_same(divmod(x, y)[1], remainder(x.contiguous(), y.contiguous()))


@each("dtype", [torch.bool, *samples.ORDERED])
def test_mixed_dtypes_in_any_layout(dtype):
    x = samples.random_bits(torch.uint8 if dtype == torch.bool else dtype, (21, 131)).to(dtype)
    for other in (*samples.FLOATS, *([] if dtype in samples.UNSIGNED[1:] else samples.SIGNED)):
        y = samples.random_values(other, (21, 131))
        right = as_written.right_tensor("//", x, y)
        for part in (np.s_[:], np.s_[:, 1:], np.s_[::2, ::3]):
            assert_same(floor_divide(x[part], y[part]), right[part])
            out = torch.empty_like(right)[part]
            assert_same(floor_divide(x[part], y[part], out=out), right[part])


def test_mixed_dtypes_need_no_full_size_temporary():
    pixels = samples.random_values(torch.uint8, (512, 512))
    with torch.profiler.profile(profile_memory=True) as profile:
        result = div(pixels, pixels.T)
    assert sum(max(event.self_cpu_memory_usage, 0) for event in profile.events()) == result.nbytes


LARGE_LAYOUTS = {
    "by a row": lambda make, n: (make(3001, n), make(n)),
    "by a column": lambda make, n: (make(3001, n), make(3001, 1)),
    "column by row": lambda make, n: (make(3001, 1), make(n)),
    "gaps between rows": lambda make, n: (make(3001, n + 1)[:, 1:], make(3001, n)),
    "every other": lambda make, n: (make(1501, 2 * n)[:, ::2], make(1501, 3 * n)[:, 1::3]),
    "divisor transposed": lambda make, n: (make(301, 5 * n), make(5 * n, 301).T),
    "dividend transposed": lambda make, n: (make(301, n).T, make(n, 301)),
    "channels last": lambda make, n: (make(3, 17, 19, n).permute(0, 3, 1, 2), make(n, 1, 1)),
}


@each("dtype", [*ONE_OF_EACH_SIZE, torch.complex64])
@each("layout", LARGE_LAYOUTS)
def test_layouts_of_many_tiles(dtype, layout):
    values, mode = samples.random_values(dtype, 400_000), mode_for(dtype)

    def make(*shape):
        count = np.prod(shape)
        return values[count % 97 :][:count].view(shape)

    for inner in (2, 3, 4, 5, 7, 8, 15, 16, 17, 33, 64, 70):
        x, y = layout(make, inner)
        expected = flat_result(div_v3, x, y, mode)
        assert_same(div_v3(x, y, mode), expected)
        reversed_out = torch.empty(expected.shape[::-1], dtype=dtype)
        out = reversed_out.permute(*reversed(range(expected.dim())))
        assert_same(div_v3(x, y, mode, out=out), expected)
        if not dtype.is_complex:
            assert_same(greater(x, y), flat_result(greater, x, y))


def test_a_result_keeps_the_memory_format():
    images = torch.ones(2, 3, 4, 5).contiguous(memory_format=torch.channels_last)
    for operator in (div_v3, real_div, greater):
        for other in (images, torch.ones(3, 1, 1), torch.ones(()), 2):
            assert operator(images, other).stride() == images.stride()
        assert operator(torch.ones(3, 1, 1), images).stride() == images.stride()
        assert operator(images, 2, out=operator(torch.ones(0), 2)).stride() == images.stride()


@each("dtype", DTYPES)
@each("length", [1, 5, 64, 67, 5000])
def test_out_may_be_an_input(dtype, length):
    mode = mode_for(dtype)
    x, y = samples.random_pair(dtype, 2 * length)
    for part in (slice(length), slice(None, None, 2)):
        expected = div_v3(x[part], y[part], mode)
        left, right, both = x.clone()[part], y.clone()[part], y.clone()[part]
        assert torch.ops.cann.div_v3_(left, y[part], mode) is left
        assert_same(left, expected)
        assert_same(div_v3(x[part], right, mode, out=right), expected)
        assert_same(div_v3(both, both, mode, out=both), div_v3(y[part], y[part], mode))
        assert_same(torch.ops.cann.div_v3_(x.clone()[part], 3, mode), div_v3(x[part], 3, mode))


def test_interleaved_views_of_one_storage_do_not_overlap():
    pairs = torch.tensor([[8, 2], [9, 3], [20, 5]])
    torch.ops.cann.div_v3_(pairs[:, 0], pairs[:, 1])
    assert pairs.tolist() == [[4, 2], [3, 3], [4, 5]]


@each("dtype", [torch.int16, torch.float16, torch.float64, *samples.COMPLEX])
@each("length", [1, 3, 5000])
def test_lazily_negated_and_conjugated_views(dtype, length):
    x, y = samples.random_pair(dtype, length)
    lazy_views = [torch._neg_view]
    if dtype.is_complex:
        lazy_views += [torch.conj, lambda tensor: torch._neg_view(tensor.conj())]
    for view in lazy_views:
        lazy_x, lazy_y = view(x), view(y)
        assert_same(div_v3(lazy_x, y), div_v3(lazy_x.clone(), y))
        assert_same(real_div(x, lazy_y), div_v3(x, lazy_y.clone()))
        assert_same(div_v3(x, y, out=view(torch.empty_like(x))), div_v3(x, y))
        assert_same(torch.ops.cann.div_v3_(view(x.clone()), y), div_v3(lazy_x.clone(), y))
        if not dtype.is_complex:
            assert_same(greater(lazy_x, y), oracle.greater(lazy_x, y))


def test_no_memory_beyond_the_result():
    x, y = torch.ones(512, 512, dtype=torch.complex64), torch.ones(512, 1, dtype=torch.complex64)
    with torch.profiler.profile(profile_memory=True) as profile:
        result = div_v3(x.T.conj(), y)
    allocated = sum(max(event.self_cpu_memory_usage, 0) for event in profile.events())
    assert allocated == result.nbytes


@each("dtype", ONE_OF_EACH_SIZE)
def test_a_result_does_not_depend_on_the_threads(set_threads, dtype):
    x, y = samples.random_pair(dtype, (1031, 1031))
    operands = ((x, y), (x, y.T), (x, y[0]), (x, 7), (x.view(-1, 1), y[0, :3]))
    set_threads(1)
    expected = [div_v3(*pair, mode_for(dtype)) for pair in operands]
    for count in (2, 3):
        set_threads(count)
        for pair, alone in zip(operands, expected, strict=True):
            assert torch.equal(div_v3(*pair, mode_for(dtype)), alone)


@each("dtype", ONE_OF_EACH_SIZE)
@each("offset", [0, 1])
def test_an_out_so_large_that_it_is_written_past_the_cache(dtype, offset):
    mode, repeats = mode_for(dtype), (17 << 20) // dtype.itemsize // 1009
    short_x, short_y = samples.random_pair(dtype, 1009)
    x, y = short_x.repeat(repeats), short_y.repeat(repeats)
    storage = torch.zeros(len(x) + offset + 1, dtype=dtype)
    for long, short in (((x, y), (short_x, short_y)), ((x, 7), (short_x, 7))):
        result = div_v3(*long, mode, out=storage[offset:-1])
        assert torch.equal(result, div_v3(*short, mode).repeat(repeats))
    assert not storage[:offset].any() and storage[-1] == 0
