"""torch_divv3.div against eager torch.div, and against the oracle where PyTorch is wrong."""

import itertools
from functools import partial

import as_written
import numpy as np
import oracle
import pytest
import samples
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from layouts import SHAPES, views
from oracle import FLOOR, TRUNC, assert_same
from samples import FLOATS, each
from torch.testing._internal.common_methods_invocations import op_db

import torch_divv3
from torch_divv3 import div, floor_divide, fmod, remainder

ROUNDINGS = [None, "trunc", "floor"]
NARROW = (torch.float16, torch.bfloat16)
PYTORCHS_DTYPES = [torch.bool, torch.uint8, *samples.SIGNED, *FLOATS]
NUMBERS = [True, 3, -7, 0.1, -0.0, 2049.0]


def is_tensor(operand):
    return isinstance(operand, torch.Tensor)


def keeps_both(x, y, dtype):
    """Whether PyTorch's conversions change no operand. tests/support/as_written.py has the rest."""
    tensors = [n if is_tensor(n) else torch.from_numpy(np.array(n)) for n in (x, y)]
    if dtype in (torch.float32, torch.float64) and all(n.is_floating_point() for n in tensors):
        return True
    return all(((n.to(dtype).to(n.dtype) == n) | (n != n)).all() for n in tensors)


def expected_result(x, y, rounding):
    """PyTorch's result, with the oracle's values where it rounds an operand, or rounds twice."""
    result = torch.div(x, y, rounding_mode=rounding)
    dtype = result.dtype
    if not (dtype in NARROW or (dtype.is_floating_point and rounding == "floor")):
        return result
    mode = TRUNC if rounding else oracle.REAL
    right = oracle.floor_divide if rounding == "floor" else partial(oracle.divide, mode=mode)
    if rounding != "floor" or keeps_both(x, y, dtype):
        wide = torch.promote_types(dtype, torch.float32)
        return result.copy_(right(torch.as_tensor(x, dtype=wide), y))
    return result.copy_(as_written.right_tensor("//", x, y))


def assert_right(result, expected, x, y):
    if expected.dtype in samples.COMPLEX:
        operands = (torch.as_tensor(operand, dtype=expected.dtype) for operand in (x, y))
        few = [operand.expand(result.shape).flatten()[:50] for operand in operands]
        assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
        oracle.assert_complex_quotient(result.flatten()[:50], *few)
    else:
        assert_same(result, expected)


def assert_as_pytorch(x, y, rounding):
    try:
        expected = expected_result(x, y, rounding)
    except RuntimeError:
        with pytest.raises(RuntimeError):
            div(x, y, rounding_mode=rounding)
        return
    results = [div(x, y, rounding_mode=rounding)]
    if rounding == "floor":
        results.append(floor_divide(x, y))
    for result in results:
        assert_right(result, expected, x, y)
        assert (result.stride(), result.device) == (expected.stride(), expected.device)
    out = expected.new_empty(0)
    assert div(x, y, rounding_mode=rounding, out=out) is out
    assert_same(out, results[0])


@pytest.mark.parametrize(
    "info",
    [info for info in op_db if info.name in ("div", "floor_divide")],
    ids=lambda i: i.full_name,
)
@each("dtype", [*PYTORCHS_DTYPES, *samples.COMPLEX])
def test_pytorchs_own_samples(info, dtype, device):
    if not info.supports_dtype(dtype, device):
        with pytest.raises(RuntimeError):
            floor_divide(*[torch.ones(2, dtype=dtype, device=device)] * 2)
        return
    count = 0
    for sample in info.reference_inputs(device, dtype):
        x, (y,) = sample.input, sample.args
        rounding = "floor" if info.name == "floor_divide" else sample.kwargs.get("rounding_mode")
        if rounding and dtype in samples.SIGNED and is_tensor(x):
            x = x.clamp(min=torch.iinfo(x.dtype).min + 1)  # PyTorch would die
        assert_as_pytorch(x, y, rounding)
        count += 1
    assert count > 20


@each("ours, right", {"remainder": (remainder, oracle.remainder), "fmod": (fmod, oracle.fmod)})
@each("dtype", PYTORCHS_DTYPES[1:])
def test_pytorchs_own_samples_of_remainders(ours, right, dtype):
    (info,) = [info for info in op_db if info.name == ours.__name__]
    count = 0
    for sample in info.reference_inputs("cpu", dtype):
        x, (y,) = sample.input, sample.args
        if dtype in samples.SIGNED and is_tensor(x):
            x = x.clamp(min=torch.iinfo(x.dtype).min + 1)
        try:
            pytorchs = info.op(x, y)
        except RuntimeError:
            with pytest.raises(RuntimeError):
                ours(x, y)
            continue
        result = ours(x, y)
        if is_tensor(y) and (y.numel() > 1 or pytorchs.dtype not in NARROW):
            y = y.to(pytorchs.dtype)
        assert_same(result, right(torch.as_tensor(x, dtype=pytorchs.dtype), y))
        assert result.stride() == pytorchs.stride()
        count += 1
    assert count > 20


@each("dtype", NARROW)
def test_a_single_divisor_is_pytorchs(dtype):
    x = samples.random_values(dtype, 5000)
    for y in (0.1, torch.tensor(0.1), torch.tensor([2049])):
        assert_same(floor_divide(x, y), x // y)
        assert_same(x // y, oracle.floor_divide(x, y))


@pytest.mark.kernels
@each("dtype", PYTORCHS_DTYPES[1:])
@each("rounding", ROUNDINGS)
def test_random_bits_and_large_quotients(dtype, rounding, device):
    x, y = (samples.random_bits(dtype, 200_003, seed) for seed in (0, 1))
    pairs = [(x, samples.without_zeros(y)), samples.edge_pairs(dtype)]
    if dtype.is_floating_point:
        pairs.append(samples.large_quotients(dtype))
    for x, y in pairs:
        if rounding and dtype in samples.SIGNED:
            x = x.clamp(min=torch.iinfo(dtype).min + 1)
        x, y = x.to(device), y.to(device)
        # Fractions give the values beside 0.1 and 0.3, and are slow.
        for operands in ((x, y), (x, 7), (x[-3000:], 0.1), (x, y[5]), (100, y), (0.3, y[-3000:])):
            assert_as_pytorch(*operands, rounding)


@each("rounding", ROUNDINGS)
def test_type_promotion(rounding, device):
    values = torch.tensor([100.3, 7.7, 1.0, 55.1], device=device)
    tensors = [values.to(dtype) for dtype in [*PYTORCHS_DTYPES, *samples.COMPLEX]]
    operands = [*tensors, *(t[1] for t in tensors), *(t[1:2] for t in tensors), True, 3, 0.1, 2j]
    for x, y in itertools.product(operands, repeat=2):
        if is_tensor(x) or is_tensor(y):
            assert_as_pytorch(x.flip(0) if is_tensor(x) else x, y, rounding)


@each("rounding", ROUNDINGS)
def test_two_numbers_and_the_default_dtype(rounding):
    for x, y in itertools.product(NUMBERS, repeat=2):
        assert_as_pytorch(x, y, rounding)
    torch.set_default_dtype(torch.float64)
    try:
        assert_as_pytorch(torch.tensor([1, 7]), 3, rounding)
        assert_as_pytorch(torch.tensor([1, 7]), 0.1, rounding)
    finally:
        torch.set_default_dtype(torch.float32)


@settings(max_examples=300)
@given(data=st.data(), shapes=SHAPES)
def test_any_shapes_and_strides(data, shapes):
    dtypes = st.sampled_from([torch.int16, torch.bfloat16, torch.float32])
    x, y = (data.draw(views(data.draw(dtypes), shape)) for shape in shapes.input_shapes)
    rounding = data.draw(st.sampled_from(ROUNDINGS))
    for operands in ((x, y), (x, 3), (3, y)):
        assert_as_pytorch(*operands, rounding)


def test_any_rank_and_any_out():
    x = torch.arange(2**10).view([2] * 10)
    assert_as_pytorch(x.mT, x + 1, "floor")
    assert_same(floor_divide(x, 3, out=torch.empty(x.shape)), (x // 3).float())
    assert_same(floor_divide(x.float(), 0.1, out=x.half()), (x.float() // 0.1).half())
    with pytest.raises(RuntimeError, match="can't be cast"):
        div(x, 3, out=x)
    with pytest.raises(RuntimeError, match="overlap"):
        floor_divide(x.view(-1)[1:], 3, out=x.view(-1)[:-1])
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        floor_divide(x + 1, x, out=x)
    with pytest.raises(RuntimeError, match="rounding_mode"):
        div(x, 3, rounding_mode="nearest")
    assert x.flatten().tolist() == list(range(2**10))


@each("dtype", samples.INTEGERS)
def test_all_integers_divide_over_their_whole_range(dtype, device):
    x, y = samples.edge_pairs(dtype)
    for rounding, mode in (("trunc", TRUNC), ("floor", FLOOR)):
        result = div(x.to(device), y.to(device), rounding_mode=rounding)
        assert_same(result, oracle.divide(x, y, mode))
        assert_same(div(x.to(device), 7, rounding_mode=rounding), oracle.divide(x, 7, mode))


def test_a_number_never_wraps(device):
    x = torch.tensor([2], dtype=torch.uint8, device=device)
    assert (floor_divide(x, 256).item(), floor_divide(256, x).item()) == (0, 128)
    assert div(x, 256).item() == 2 / 256


@each("dtypes", [(dtype, dtype) for dtype in FLOATS] + [(torch.float16, torch.float64)])
def test_gradients_are_pytorchs(dtypes, device):
    x, y = samples.random_pair(torch.float64, (5, 40), 40)
    inputs = [t.to(device, dtype).requires_grad_() for t, dtype in zip((x, y), dtypes, strict=True)]

    def gradients(divide, **options):
        result = divide(*inputs, **options) + divide(3, inputs[1]) + divide(inputs[0], 0.1)
        return torch.autograd.grad(result, inputs, torch.full_like(result, 0.3))

    for rounding in ROUNDINGS:
        found = (gradients(function, rounding_mode=rounding) for function in (div, torch.div))
        for got, right in zip(*found, strict=True):
            assert_same(got, right)


def test_derivatives_of_real_by_complex():
    x, y = samples.random_values(torch.float64, 3), samples.random_values(torch.complex128, (2, 3))
    for inputs in ((x.requires_grad_(), y.requires_grad_()), (y, x)):
        assert torch.autograd.gradcheck(div, inputs, check_forward_ad=True)
        assert torch.autograd.gradgradcheck(div, inputs)


def test_the_strides_for_an_expanded_lazy_view_are_pytorchs():
    x, y = torch.ones(4, 1, dtype=torch.complex64).conj().imag.expand(4, 5), torch.ones(5, 4).t()
    assert remainder(x, y).stride() == torch.remainder(x, y).stride()


@each("name", ["div", "floor_divide", "remainder", "fmod", "divmod", "div_no_nan"])
def test_an_integer_beyond_64_bits_overflows(name):
    for operands in ((torch.ones(1), 2**64), (-(2**63) - 1, torch.tensor([1]))):
        with pytest.raises(OverflowError, match=f"{name} takes no integer beyond 64 bits"):
            getattr(torch_divv3, name)(*operands)
