import math

import oracle
import pytest
import samples
import torch
from oracle import assert_same
from samples import COMPLEX, FLOATS, each
from torch.autograd import grad, gradcheck, gradgradcheck
from torch.testing._internal.two_tensor import TwoTensor

from torch_divv3 import div, div_no_nan
from torch_divv3.export import decompositions, onnx_translation_table


def right(x, y):
    return torch.where(torch.as_tensor(y) == 0, 0, oracle.divide(x, y))


@pytest.mark.kernels
@each("dtype", FLOATS)
def test_values(dtype):
    x, y = samples.edge_pairs(dtype)
    for divisor in (y, y[:1], 0, -0.0, 0.1, math.nan):
        assert_same(div_no_nan(x, divisor), right(x, divisor))
    assert_same(div_no_nan(TwoTensor(x, x), TwoTensor(y, y)).a, right(x, y))
    assert_same(div_no_nan(x, y, out=y.clone()), right(x, y))


@pytest.mark.kernels
@each("dtype", COMPLEX)
def test_complex_values(dtype):
    x, y = (operand[::7].clone() for operand in samples.edge_pairs(dtype))
    result, is_zero = div_no_nan(x, y), y == 0
    assert_same(result[is_zero], torch.zeros(is_zero.sum(), dtype=dtype))
    oracle.assert_complex_quotient(result[~is_zero], x[~is_zero], y[~is_zero])


def test_integers_become_floats():
    assert_same(div_no_nan(torch.tensor([7, 7]), torch.tensor([2, 0])), torch.tensor([3.5, 0]))
    assert_same(div_no_nan(7, torch.tensor([True, False])), torch.tensor([7.0, 0]))


@each("dtype", [torch.float64, torch.complex128])
def test_derivatives_are_divs(dtype):
    inputs = [t.requires_grad_() for t in samples.random_pair(dtype, (2, 3), 3)]
    for call in (div_no_nan, lambda x, y: div_no_nan(x, 0.3) * div_no_nan(2, y)):
        assert gradcheck(call, inputs, check_forward_ad=True, check_batched_grad=True)
        assert gradgradcheck(call, inputs, check_fwd_over_rev=True)
    ours, divs = (grad(f(*inputs), inputs, inputs[0].detach()) for f in (div_no_nan, div))
    assert all(map(torch.equal, ours, divs))


@each("value", [1.0, 0.0, math.inf, math.nan])
def test_every_derivative_is_zero_where_the_divisor_is(value):
    x, y = torch.tensor([value, 1], requires_grad=True), torch.tensor([0.0, 2], requires_grad=True)
    incoming = torch.tensor([value, 1])
    first = grad(div_no_nan(x, y), (x, y), incoming, create_graph=True)
    second = grad(first, (x, y), (incoming, incoming))
    tangent = torch.func.jvp(div_no_nan, (x, y), (incoming, incoming))[1]
    assert [t.tolist() for t in first] == [[0, 0.5], [0, -0.25]]
    assert [t.tolist() for t in (*second, tangent)] == [[0, -0.25], [0, 0], [0, 0.25]]
    assert grad(div_no_nan(x, 0), x, incoming)[0].tolist() == [0, 0]
    assert grad(div_no_nan(value, y), y, incoming)[0][0] == 0


class Ratio(torch.nn.Module):
    def forward(self, x, y):
        return div_no_nan(x, y)


def test_vmap_compile_and_export():
    x, y = samples.edge_pairs(torch.float32)
    program = torch.export.export(Ratio(), (x, y))
    calls = [torch.vmap(div_no_nan), torch.compile(div_no_nan, fullgraph=True), program.module()]
    calls += [program.run_decompositions(decompositions()).module()]
    for call in calls:
        assert_same(call(x, y), right(x, y))


def test_onnx():
    x, y = samples.edge_pairs(torch.float32)
    program, table = torch.export.export(Ratio(), (x, y)), onnx_translation_table()
    in_onnx = torch.onnx.export(program, custom_translation_table=table, verbose=False)
    assert_same(in_onnx(x, y)[0], right(x, y))
