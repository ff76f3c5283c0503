"""Layouts, numbers, host scalars, lazy views, private formats, `out` and in place."""

import math
from functools import partial

import pytest
import torch
import torch_npu
from npu_support import FRACTAL_NZ, NC1HWC0, ND, assert_divides, assert_matches, to_npu
from releases import can_be_passed

from torch_divv3 import div, div_no_nan, div_v3, divmod, fmod, greater, real_div, remainder, reshape

# One dtype for each route.
DTYPES = [
    torch.float32,
    torch.float16,
    torch.float64,
    torch.int8,
    torch.uint16,
    torch.int32,
    torch.uint32,
    torch.int64,
    torch.uint64,
]
CALLS = {
    "real": real_div,
    "trunc": partial(div_v3, mode=1),
    "floor": partial(div_v3, mode=2),
    "greater": greater,
}
LAYOUTS = {
    "transposed": lambda make: (make(4, 5).t(), make(4, 5).t()),
    "mixed order": lambda make: (make(4, 5).t(), make(5, 4)),
    "channels last": lambda make: (make(2, 4, 5, 3).permute(0, 3, 1, 2), make(3, 1, 1)),
    "gaps and offsets": lambda make: (make(6, 9)[1::2, 2::3], make(4, 4)[1:, 1:]),
    "outer": lambda make: (make(4, 1), make(5)),
    "small dividend": lambda make: (make(1), make(3, 5)),
    "expanded": lambda make: (make(5).expand(3, 5), make(3, 1).expand(3, 5)),
    "0-dim": lambda make: (make(), make()),
    "0-dim divisor": lambda make: (make(7), make(3)[2]),
    "empty": lambda make: (make(0, 3), make(3)),
    "rank 8": lambda make: (make(2, 1, 2, 1, 2, 1, 2, 1), make(2, 1, 2, 1, 2, 1, 2)),
}
every_dtype = pytest.mark.parametrize("dtype", DTYPES, ids=str)
every_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


def maker(dtype):
    generator = torch.Generator().manual_seed(0)

    def make(*shape):
        values = torch.randint(1, 100, shape, generator=generator)
        if dtype.is_signed:
            values = values * (torch.randint(2, shape, generator=generator) * 2 - 1)
        return (values * (1 + 0.5j) + 3 if dtype.is_complex else values).to(dtype)

    return make


@every_dtype
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(dtype, layout):
    x, y = LAYOUTS[layout](maker(dtype))
    for call in CALLS.values():
        actual, expected = call(to_npu(x), to_npu(y)), call(x, y)
        assert_matches(actual, expected, call is real_div)
        assert actual.stride() == expected.stride()


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int16, *DTYPES[3:]], ids=str)
def test_the_drop_in_on_any_layout_and_over_its_inputs(dtype):
    rounded = [partial(div, rounding_mode=name) for name in ("trunc", "floor", "ceil", "round")]
    for layout in LAYOUTS.values():
        x, y = layout(maker(dtype))
        for other in (y, 7, 8):
            on_npu = to_npu(x), to_npu(y) if other is y else other
            for actual, expected in zip(divmod(*on_npu), divmod(x, other), strict=True):
                assert_matches(actual, expected)
    x, y = maker(dtype)(3, 8), maker(dtype)(3, 4)
    for call in (*rounded, remainder, fmod):
        for other in (y, 7, 8):
            whole, expected = x.npu(), x.clone()
            call(whole[:, ::2], y.npu() if other is y else other, out=whole[:, ::2])
            call(expected[:, ::2], other, out=expected[:, ::2])
            assert_matches(whole, expected)
        divisor = y.npu()
        assert_matches(call(to_npu(x[:, :4]), divisor, out=divisor), call(x[:, :4], y))


def test_div_no_nan_may_overwrite_its_divisor():
    x, y = torch.tensor([7.0, 7.0]).npu(), torch.tensor([2.0, 0.0]).npu()
    assert div_no_nan(x, y, out=y).tolist() == [3.5, 0]


@every_dtype
@every_call
@pytest.mark.parametrize("divisor", ["tensor", "row", "number"])
def test_out_is_written_and_its_surroundings_are_not(dtype, call, divisor):
    make = maker(dtype)
    x, y = make(3, 4), {"tensor": make(3, 4), "row": make(4), "number": 7}[divisor]
    for select in (
        lambda t: t[1::2, 2:6],
        lambda t: t.view(3, 12)[:, ::3],
        lambda t: t[2:4].view(4, 3).t(),
        lambda t: t[2:4].view(3, 4),
    ):
        expected = make(6, 6).to(call(x, y).dtype)
        whole = expected.npu()
        out = select(whole)
        assert call(x.npu(), y if divisor == "number" else y.npu(), out=out) is out
        call(x, y, out=select(expected))
        assert_matches(whole, expected, call is real_div)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.int32], ids=str)
@pytest.mark.parametrize("length", [1, 5, 8, 12, 16, 17])
def test_a_row_divided_in_place_spares_the_next_row(dtype, length, monkeypatch):
    monkeypatch.setenv("TORCH_DIVV3_NPU_INT32", "native")
    make = maker(dtype)
    expected, y = make(18, length), make(length)
    rows = expected.npu()
    for row, mode in enumerate(range(3)):
        torch.ops.cann.div_v3_(rows[row], y.npu(), mode)
        torch.ops.cann.div_v3_(expected[row], y, mode)
        assert_matches(rows, expected, is_real_quotient=mode == 0)
        expected = rows.cpu()


def test_borrowed_memory_is_not_taken_to_be_padded():
    whole = torch.full((16,), 6.0).npu()
    borrowed = torch.empty(0, device="npu").set_(whole.untyped_storage()[:20], 0, [5], [1])
    div_v3(whole[8:13], whole[8:13], out=borrowed)
    assert whole.tolist() == [1.0] * 5 + [6.0] * 11


@every_call
def test_an_empty_out_is_resized(call):
    make = maker(torch.float32)
    x, y = make(4, 3).t(), make(4)
    expected = call(x, y)
    out = torch.empty(0, dtype=expected.dtype, device="npu")
    call(to_npu(x), y.npu(), out=out)
    assert_matches(out, expected, call is real_div)
    assert out.stride() == expected.stride()


@every_dtype
@pytest.mark.parametrize("mode", range(3))
def test_the_result_may_overwrite_an_input(dtype, mode):
    make = maker(dtype)
    x, y = make(3, 8)[:, ::2], make(3, 4)
    assert_matches(torch.ops.cann.div_v3_(to_npu(x), y.npu(), mode), div_v3(x, y, mode), mode == 0)
    assert_matches(torch.ops.cann.div_v3_(to_npu(x), 7, mode), div_v3(x, 7, mode), mode == 0)
    divisor = y.npu()
    assert_matches(div_v3(to_npu(x), divisor, mode, out=divisor), div_v3(x, y, mode), mode == 0)


@every_dtype
@every_call
def test_a_0_dim_cpu_tensor_goes_on_either_side(dtype, call):
    make = maker(dtype)
    x, host = make(9), make()
    assert_matches(call(x.npu(), host), call(x, host), call is real_div)
    assert_matches(call(host, x.npu()), call(host, x), call is real_div)


@pytest.mark.parametrize(
    "dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64], ids=str
)
@pytest.mark.parametrize(
    "number", [3, 0.1, 2049, 1e5, 1e-9, 1e300, 2**63 + 1, 0, -0.0, math.inf, math.nan, True]
)
def test_a_float_tensor_and_a_number(dtype, number):
    if not can_be_passed(number):
        pytest.skip("this torch cannot pass the number")
    x = torch.cat([torch.arange(-99, 100) * 3.0, torch.tensor([0.1, 2048, 6e4, math.inf])]).to(
        dtype
    )
    for call in CALLS.values():
        assert_divides(call, call(x.npu(), number), x, number)


@pytest.mark.parametrize("dtype", [torch.complex64, torch.complex128], ids=str)
@pytest.mark.parametrize("number", [3, 0.1, 2 - 5j])
def test_a_complex_tensor_and_a_number(dtype, number):
    x = maker(dtype)(9)
    assert_matches(div_v3(x.npu(), number), div_v3(x, number))


@pytest.mark.parametrize(
    "dtype", [torch.complex64, torch.float32, torch.int16, torch.uint8], ids=str
)
def test_lazily_conjugated_and_negated_views(dtype):
    assert_quotients = partial(assert_matches, is_real_quotient=True)
    make = maker(dtype)
    x, y, host = make(6), make(6), make()
    views = [torch._neg_view]
    if dtype.is_complex:
        views += [torch.conj, lambda tensor: torch._neg_view(tensor.conj())]
    for view in views:
        assert_quotients(div_v3(view(x.npu()), y.npu()), div_v3(view(x), y))
        assert_quotients(real_div(x.npu(), view(y.npu())), real_div(x, view(y)))
        assert_quotients(div_v3(x.npu(), view(host)), div_v3(x, view(host)))
        if dtype.is_floating_point or dtype.is_complex:
            stored = x.npu()
            div(x.npu(), y.npu(), out=view(stored))
            assert_quotients(stored, view(div_v3(x, y)).clone())
        stored, expected = x.npu(), x.clone()
        torch.ops.cann.div_v3_(view(stored), y.npu())
        torch.ops.cann.div_v3_(view(expected), y)
        assert_quotients(stored, expected)


@pytest.mark.parametrize("dtype", [torch.uint16, torch.uint32], ids=str)
def test_a_lazily_negated_unsigned_out_with_gaps(dtype):
    stored = torch.zeros(4, 4, dtype=dtype).npu()
    div_v3(torch.full((2, 2), 7, dtype=dtype).npu(), 2, out=torch._neg_view(stored[::2, ::2]))
    minus_three = torch.iinfo(dtype).max - 2
    assert stored.tolist() == [[minus_three, 0] * 2, [0] * 4] * 2


@every_call
@pytest.mark.parametrize("dtype", [torch.float16, torch.int32], ids=str)
@pytest.mark.parametrize(("format", "shape"), [(FRACTAL_NZ, (18, 35)), (NC1HWC0, (2, 19, 3, 2))])
def test_private_formats(private_formats, call, dtype, format, shape):
    make = maker(dtype)
    x, y = make(*shape), make(*shape)
    packed_x, packed_y = (torch_npu.npu_format_cast(tensor.npu(), format) for tensor in (x, y))
    assert_matches(call(packed_x, packed_y), call(x, y))
    assert_matches(call(packed_x[1:], 3), call(x[1:], 3))
    if call is not greater:
        assert_matches(call(packed_x, y.npu(), out=packed_x), call(x, y))
    assert torch_npu.get_npu_format(packed_x) == torch_npu.get_npu_format(packed_y) == format


def test_reshape_is_a_view_that_becomes_nd_when_the_rank_changes():
    x = maker(torch.float32)(2, 3, 4, 5)
    on_npu = x.npu()
    named_format = torch_npu.get_npu_format(on_npu)
    assert named_format != ND
    assert torch_npu.get_npu_format(reshape(on_npu, [3, 2, 5, 4])) == named_format
    with torch.inference_mode():
        assert torch_npu.get_npu_format(reshape(x.npu(), [-1])) == ND
    view = reshape(on_npu, [6, -1])
    assert torch_npu.get_npu_format(view) == ND
    assert view.data_ptr() == on_npu.data_ptr()
    assert_matches(view, x.view(6, 20))


def test_reshape_does_not_copy_out_of_a_private_format(private_formats):
    x = maker(torch.float16)(18, 20)
    packed = torch_npu.npu_format_cast(x.npu(), FRACTAL_NZ)
    assert_matches(reshape(packed, [20, 18]), x.view(20, 18))
    with pytest.raises(RuntimeError, match=r"private format.*npu_format_cast"):
        reshape(packed, [-1])
