import pytest
import samples
import torch
from expecttest import assert_expected_inline
from hypothesis import given
from hypothesis import strategies as st
from oracle import assert_same, to_numpy
from samples import DTYPES, each

from torch_divv3 import reshape


@each("dtype", [*DTYPES, torch.bool])
def test_it_is_a_view(dtype):
    base = torch.zeros(30, dtype=dtype)
    view = reshape(base[6:], [2, -1, 4])
    assert view.shape == (2, 3, 4)
    assert (view._base is base, view.storage_offset(), view._version) == (True, 6, 0)
    view[1, 2, 3] = 1
    assert (base[-1].item(), base._version, view._version) == (1, 1, 1)


@given(st.lists(st.integers(1, 4), max_size=6), st.data())
def test_any_shape_of_the_same_count(shape, data):
    x = samples.random_values(torch.int32, tuple(shape))
    target = data.draw(st.permutations([*shape, 1]))
    expected = torch.from_numpy(to_numpy(x).reshape(target))
    assert_same(reshape(x, target), expected)
    target[data.draw(st.integers(0, len(shape)))] = -1
    assert_same(reshape(x, target), expected)
    assert reshape(x.to("meta"), target).shape == expected.shape


def test_no_dimensions():
    assert reshape(torch.tensor(5), [1]).tolist() == reshape(torch.tensor(5), [-1]).tolist() == [5]
    assert reshape(torch.tensor([5]), []).tolist() == 5


def test_gradients():
    x = torch.randn(2, 6, dtype=torch.float64, requires_grad=True)
    options = {"check_forward_ad": True, "check_batched_grad": True}
    assert torch.autograd.gradcheck(lambda x: reshape(x, [3, -1]).square(), x, **options)
    leaf = torch.ones(4, requires_grad=True)
    base = leaf.clone()
    reshape(base, [2, 2])[0].mul_(3)
    assert torch.autograd.grad(base.sum(), leaf)[0].tolist() == [3, 3, 1, 1]


@each("device", ["cpu", "meta"])
def test_refusals(device):
    x = torch.zeros(2, 6, device=device)
    wraps_to_12 = [4, 2**62 + 3]
    shapes = ([0, 12], [-1, -1], [-2, 6], [5, 2], [5, -1], [], wraps_to_12, [-1, 2**32, 2**32])
    messages = []
    for tensor, shape in [(x.T, [12]), (x[:0], [0]), *((x, shape) for shape in shapes)]:
        with pytest.raises(RuntimeError) as caught:
            reshape(tensor, shape)
        messages.append(str(caught.value))
    assert_expected_inline(
        "\n".join(messages),
        """\
cann::reshape: self of shape [6, 2] and strides [1, 6] is not contiguous; call .contiguous() first
cann::reshape: shape [0] has the size 0, but each must be positive or -1
cann::reshape: shape [0, 12] has the size 0, but each must be positive or -1
cann::reshape: shape [-1, -1] has more than one -1
cann::reshape: shape [-2, 6] has the size -2, but each must be positive or -1
cann::reshape: shape [5, 2] does not fit the 12 elements of self of shape [2, 6]
cann::reshape: shape [5, -1] does not fit the 12 elements of self of shape [2, 6]
cann::reshape: shape [] does not fit the 12 elements of self of shape [2, 6]
cann::reshape: shape [4, 4611686018427387907] has more elements than 64 bits can count
cann::reshape: shape [-1, 4294967296, 4294967296] has more elements than 64 bits can count""",
    )
