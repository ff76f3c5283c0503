"""Every route against the CPU, which tests/test_values.py holds against the oracle."""

import samples
import torch
from npu_support import assert_matches, can_be_passed
from samples import DTYPES_AND_MODES, INTEGERS, ORDERED, each

from torch_divv3 import div, div_v3, floor_divide, greater


@each("dtype, mode", DTYPES_AND_MODES)
def test_div_v3(dtype, mode):
    pairs = [samples.random_pair(dtype, 2000)]
    if not dtype.is_complex:
        pairs.append(samples.edge_pairs(dtype))
    if dtype in INTEGERS:
        pairs.append(samples.nearly_exact_pairs(dtype, 2000))
    for x, y in pairs:
        # A stride with no factor in common with a row still meets every value of both operands.
        step = 11 if len(x) > 30_000 else 1
        x, y = x[::step].clone(), y[::step].clone()
        assert_matches(div_v3(x.npu(), y.npu(), mode), div_v3(x, y, mode))


@each("dtype", ORDERED)
def test_greater(dtype):
    values = samples.edge_values(dtype)
    x, y = values.view(-1, 1), values[::7].clone()
    assert_matches(greater(x.npu(), y.npu()), greater(x, y))


@each("dtype", INTEGERS)
def test_integers_as_numbers(dtype):
    x, limits = samples.edge_values(dtype), torch.iinfo(dtype)
    for number in filter(can_be_passed, (limits.min or 1, 7, limits.max)):
        for mode in range(3):
            assert_matches(div_v3(x.npu(), number, mode), div_v3(x, number, mode))
    bounds = (limits.min - 1, limits.min, 7, limits.max - 1, limits.max + 1)
    for number in filter(can_be_passed, bounds):
        assert_matches(greater(x.npu(), number), greater(x, number))


@each("dtype", INTEGERS)
@each("rounding", ["trunc", "floor"])
def test_the_drop_in_divides_integers_exactly(dtype, rounding):
    x, y = samples.nearly_exact_pairs(dtype, 500)
    for operands in ((x, y), (x, 7), (100, y)):
        on_npu = (o.npu() if isinstance(o, torch.Tensor) else o for o in operands)
        assert_matches(div(*on_npu, rounding_mode=rounding), div(*operands, rounding_mode=rounding))


def test_the_drop_in_promotes_and_leaves_floats_to_torch_npu():
    x, y = torch.tensor([2**40 + 1, -7]), torch.tensor([1, 2], dtype=torch.int8)
    assert floor_divide(x.npu(), y.npu()).tolist() == [2**40 + 1, -4]
    x, y = (operand.npu() for operand in samples.random_pair(torch.float32, 500))
    for rounding in (None, "trunc", "floor"):
        expected = torch.div(x, y, rounding_mode=rounding).cpu()
        assert_matches(div(x, y, rounding_mode=rounding), expected)
    x, y = (torch.tensor([value, value]).bfloat16().npu() for value in (560, 3))
    assert floor_divide(x, y).tolist() == [186, 186]
