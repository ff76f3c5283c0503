"""Numbers as the second operand, and the overloads that each way of calling reaches."""

import numpy as np
import oracle
import samples
import torch
from oracle import FLOOR, assert_quotient, assert_same
from samples import DTYPES, INTEGERS, each

import torch_divv3
import torch_divv3.export
from torch_divv3 import Mode, div_v3, greater, real_div

cann = torch.ops.cann


@each("dtype", INTEGERS)
def test_any_integer_that_fits_divides(dtype):
    x = samples.edge_values(dtype)
    limits = torch.iinfo(dtype)
    for number in {limits.min or 1, limits.max, limits.max // 2 + 1, True}:
        assert_quotient(div_v3(x, number, FLOOR), x, int(number), FLOOR)
        assert_quotient(real_div(x, number), x, int(number))


@each("dtype", INTEGERS)
def test_an_integer_outside_the_range_compares_by_value(dtype):
    x = samples.edge_values(dtype)
    limits = torch.iinfo(dtype)
    for number in (limits.min - 1, limits.min, -1, limits.max, limits.max + 1, 2**70, -(2**70)):
        expected = oracle.greater(x, number)
        assert_same(greater(x, number), expected)
        assert_same(greater(x, number, out=~expected), expected)


@each("number", [np.int8(-3), np.uint64(7), np.float32(0.1), np.float16(2.5), np.longdouble(3)])
def test_numpy_scalars(number):
    x = torch.tensor([7.0, -7.0, 0.5], dtype=torch.float64)
    assert_quotient(div_v3(x, number), x, float(number))
    assert_same(greater(x, number), oracle.greater(x, float(number)))


def test_a_numpy_integer_divides_integers_exactly():
    x = torch.tensor([2**64 - 1], dtype=torch.uint64)
    assert div_v3(x, np.uint64(2**63 + 1)).tolist() == [1]


@each("dtype", samples.COMPLEX)
@each("number", [3, 0.1, 2 - 5j, 0])
def test_a_complex_tensor_takes_any_number(dtype, number):
    x = samples.random_values(dtype, 37)
    assert_quotient(div_v3(x, number), x, number)


def test_a_float_tensor_takes_an_integer_of_any_size():
    assert div_v3(torch.tensor([2.0**80], dtype=torch.float64), 2**70).tolist() == [1024]


@each("dtype", DTYPES)
def test_every_overload(dtype):
    x, y = samples.random_pair(dtype, (3, 37), 37)
    for other, functional, with_out in ((y, "default", "out"), (3, "Scalar", "Scalar_out")):
        quotient = div_v3(x, other)
        assert_quotient(quotient, x, other)
        assert_same(getattr(cann.div_v3_, functional)(x.clone(), other), quotient)
        expected = {"div_v3": quotient, "real_div": quotient}
        if not dtype.is_complex:
            expected["greater"] = oracle.greater(x, other)
        for name, result in expected.items():
            packet, function = getattr(cann, name), getattr(torch_divv3, name)
            for call in (packet, getattr(packet, functional), function):
                assert_same(call(x, other), result)
            for call in (packet, getattr(packet, with_out), function):
                for out in (torch.empty_like(result), result.new_empty(0)):
                    assert call(x, other, out=out) is out
                    assert_same(out, result)


def test_the_modes_by_name():
    results = [div_v3(torch.tensor([-7.0]), 2, mode).item() for mode in Mode]
    assert dict(zip(Mode.__members__, results, strict=True)) == {
        "REAL": -3.5,
        "TRUNC": -3,
        "FLOOR": -4,
    }
