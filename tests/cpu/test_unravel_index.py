import math

import numpy as np
import pytest
import samples
import torch
from oracle import assert_same
from samples import each
from torch.testing._internal.common_methods_invocations import op_db

from torch_divv3 import unravel_index


def assert_as_numpy(indices, shape, unravel=unravel_index):
    found = unravel(indices, shape)
    expected = np.unravel_index(indices.numpy().astype(np.int64), shape)
    assert type(found) is tuple
    for got, right in zip(found, expected, strict=True):
        assert_same(got, torch.tensor(right))


@pytest.mark.kernels
@each("shape", [(7,), (1, 1), (64, 3, 480, 640), (2**20, 1, 2**42 - 1), (2,) * 30])
@each("count", [0, 1, 5, 1025, 100_003])
def test_values(set_threads, shape, count):
    set_threads(2)
    indices = torch.randint(math.prod(shape), (count,), generator=torch.Generator().manual_seed(0))
    indices[-1:] = math.prod(shape) - 1
    assert_as_numpy(indices, shape)


@each("dtype", samples.INTEGERS)
def test_any_integers_in_any_layout(dtype):
    indices = torch.arange(120).view(4, 5, 6).to(dtype)
    for view in (
        indices,
        indices.mT,
        indices[1, ::2],
        indices[1, 2, 3],
        indices[:, :1].expand(4, 5, 6),
    ):
        assert_as_numpy(view, (3, 1000, 7))


@each("shape", [12, np.int32(12), [3, 4], torch.Size([3, 4]), np.array([3, 4]), (np.int64(3), 4)])
def test_any_form_of_shape(shape):
    assert_as_numpy(torch.arange(12), shape)


def test_pytorchs_own_samples():
    (info,) = [info for info in op_db if info.name == "unravel_index"]
    found = list(info.sample_inputs("cpu", torch.int32))
    for sample in found:
        ours, pytorchs = (f(sample.input, *sample.args) for f in (unravel_index, info.op))
        for got, right in zip(ours, pytorchs, strict=True):
            assert_same(got, right)
    assert len(found) > 10


@each(
    "index, shape",
    [(4, (2, 2)), (-1, (2, 2)), (4, (4,)), (-(2**63), (2, 2)), (0, (2, 0)), (0, (0, 2))],
)
@each("length", [1, 3000])
def test_an_index_outside_the_shape_is_refused(index, shape, length):
    indices = torch.zeros(length, dtype=torch.int64)
    indices[length // 2] = index
    with pytest.raises(ValueError, match=f"index {index} is outside the shape"):
        unravel_index(indices, shape)


def test_a_shape_without_dimensions_has_only_the_index_0():
    assert unravel_index(torch.tensor(0), ()) == ()
    with pytest.raises(ValueError, match="outside the shape"):
        unravel_index(torch.tensor(5), ())


def test_other_refusals():
    with pytest.raises(ValueError, match=f"index {2**64 - 1} is outside the range of int64"):
        unravel_index(torch.tensor([2**64 - 1], dtype=torch.uint64), (2**32, 2**32))
    with pytest.raises(ValueError, match="impossible size -1"):
        unravel_index(torch.tensor([0]), (2, -1))
    for indices, shape in (
        (torch.ones(1), 2),
        (torch.tensor([True]), 2),
        (1, 2),
        (torch.tensor(1), [2.0]),
    ):
        with pytest.raises(TypeError, match="integers"):
            unravel_index(indices, shape)


def test_vmap_compile_and_other_devices():
    indices = torch.arange(24).view(4, 6)
    assert_as_numpy(indices, (2, 3, 4), torch.vmap(unravel_index, (1, None), out_dims=1))
    assert_as_numpy(indices.T, (2, 3, 4), torch.compile(unravel_index, fullgraph=True))
    formula = torch.ops.torch_divv3.unravel_index.default._op_dk
    key = torch.DispatchKey.CompositeExplicitAutograd
    assert_as_numpy(indices.T, (2, 3, 4), lambda *arguments: tuple(formula(key, *arguments)))
    assert unravel_index(indices.to("meta"), (6, 4))[1].shape == (4, 6)
