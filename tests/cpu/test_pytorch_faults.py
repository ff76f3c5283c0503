"""Inputs on which PyTorch 2.13 is wrong or dies, with the right values written out."""

import math

import pytest
import torch
from oracle import FLOOR, TRUNC, assert_same
from samples import each

from torch_divv3 import div, div_v3, divmod, floor_divide, greater, remainder

ROUNDINGS = {TRUNC: "trunc", FLOOR: "floor"}


@pytest.fixture(params=[1, 2, 131], ids="{} elements".format)
def full(request):
    return lambda value, dtype: torch.tensor([value] * request.param, dtype=dtype)


@pytest.mark.kernels
@each(
    "dtype, x, mode, y, right",
    [
        (torch.bfloat16, 560, FLOOR, 3, 186),
        (torch.float16, 2158, FLOOR, 3, 719),
        (torch.float16, 86.5625, TRUNC, 28.859375, 2),
        (torch.int32, -(2**31), TRUNC, -1, -(2**31)),
        (torch.int64, -(2**63), TRUNC, -1, -(2**63)),
        (torch.uint16, 7, FLOOR, 2, 3),
        (torch.uint32, 9, FLOOR, 2, 4),
        (torch.uint64, 9, FLOOR, 2, 4),
    ],
)
def test_quotients(full, dtype, x, mode, y, right):
    for divisor in (full(y, dtype), y):
        assert_same(div_v3(full(x, dtype), divisor, mode), full(right, dtype))
        assert_same(div(full(x, dtype), divisor, rounding_mode=ROUNDINGS[mode]), full(right, dtype))


def test_each_floor_keeps_its_rule_when_compiled():
    def both(x, y):
        return div_v3(x, y, FLOOR), floor_divide(x, y)

    x, y = torch.tensor([1.0, -2.3] * 33), torch.tensor([0.1, math.inf] * 33)
    for call in (both, torch.compile(both, fullgraph=True)):
        canns, pythons = call(x, y)
        assert_same(canns, torch.tensor([10.0, -0.0] * 33))
        assert_same(pythons, torch.tensor([9.0, -1.0] * 33))


def test_a_number_never_wraps(full):
    with pytest.raises(RuntimeError, match="32768, which does not fit dtype int16"):
        div_v3(full(1, torch.int16), 32768, FLOOR)
    assert not floor_divide(full(1, torch.int16), 32768).any()
    assert not greater(full(1, torch.uint8), 256).any()
    assert greater(full(1, torch.uint8), -19).all()


@each("dtype", [torch.uint16, torch.uint32, torch.uint64])
def test_wide_unsigned_integers_compare(full, dtype):
    assert greater(full(7, dtype), full(2, dtype)).all()


@pytest.mark.kernels
@each("dtype", [torch.complex64, torch.complex128])
def test_the_largest_complex_number_by_itself(full, dtype):
    largest = full(torch.finfo(dtype).max * (1 + 1j), dtype)
    for divide in (div_v3, div):
        assert divide(largest, largest).tolist() == full(1, dtype).tolist()


def test_a_float16_gradient_does_not_overflow_on_the_way(full):
    x, y, incoming = (full(value, torch.float16) for value in (1, 0.001, 0.001))
    (gradient,) = torch.autograd.grad(div_v3(x, y.requires_grad_()), y, incoming)
    assert_same(gradient, full(-999.6, torch.float16))


def test_floor_divide_has_a_zero_gradient(full):
    x, y = (full(value, torch.float32).requires_grad_() for value in (7, 2))
    floor_divide(x, y).sum().backward()
    assert not x.grad.any() and not y.grad.any()


@pytest.mark.kernels
def test_remainders_of_huge_quotients_and_of_a_number_that_is_not_narrowed(full):
    assert_same(remainder(full(1e38, torch.float32), 1e-3), full(9.2319795e-05, torch.float32))
    assert_same(remainder(full(-1.703125, torch.bfloat16), 1.7), full(1.6953125, torch.bfloat16))


def test_a_compiled_remainder_is_exact():
    compiled = torch.compile(lambda x: remainder(x, 3), fullgraph=True)
    assert compiled(torch.full((67,), 1e20)).tolist() == [2] * 67


def test_divmod_and_a_ceiling_that_does_not_overflow(full):
    quotient, rest = divmod(full(-7, torch.int64), 3)
    assert_same(quotient, full(-3, torch.int64))
    assert_same(rest, full(2, torch.int64))
    assert_same(div(full(250, torch.uint8), 16, rounding_mode="ceil"), full(16, torch.uint8))
