import random

import numpy as np
import oracle
import pytest
import samples
import torch
from oracle import FLOOR, TRUNC, assert_same, from_numpy, gradient_terms
from samples import FLOATS, each
from torch.autograd import forward_ad, grad, gradcheck, gradgradcheck
from torch.utils.checkpoint import checkpoint

from benchmarks.random_layouts import random_shape, random_view
from torch_divv3 import div, div_v3, divmod, fmod, greater, real_div, remainder

div_v3_ = torch.ops.cann.div_v3_


def on_a_view_in_place(x, y):
    base = (x + 0 * y).clone()
    div_v3_(base[1:], y.expand_as(base)[1:])
    return base


def by_itself_in_place(x, y):
    both = x * y
    return div_v3_(both, both) + x


CALLS = {
    "div_v3": div_v3,
    "real_div": real_div,
    "number": lambda x, y: div_v3(x, 0.3) * real_div(y, 2 - 1j if y.is_complex() else 2),
    "constant dividend": lambda x, y: div_v3(torch.ones_like(x), y),
    "constant divisor": lambda x, y: div_v3(x, torch.full_like(y, 3)),
    "in place": lambda x, y: div_v3_(x + 0 * y, y),
    "in place by a number": lambda x, y: div_v3_(x * y, 3),
    "in place on a view": on_a_view_in_place,
    "in place by itself": by_itself_in_place,
}


def leaves(dtype, *shapes):
    return [operand.requires_grad_() for operand in samples.random_pair(dtype, *shapes)]


@each("call", CALLS)
@each("dtype", [torch.float64, torch.complex128])
@each("shapes", [((2, 3), (2, 3)), ((2, 1), (3,)), ((3,), ())])
def test_first_and_second_derivatives(call, dtype, shapes):
    inputs = leaves(dtype, *shapes)
    batched = {"check_batched_grad": True, "fast_mode": True}
    assert gradcheck(
        call, inputs, check_forward_ad=True, check_batched_forward_grad=True, **batched
    )
    assert gradgradcheck(call, inputs, check_fwd_over_rev=True, **batched)


def test_derivatives_of_lazily_conjugated_views():
    def call(x, y):
        return div_v3(x.conj(), y.conj())

    # PyTorch cannot batch the tangents of conj(), whatever follows it.
    assert gradcheck(call, leaves(torch.complex128, (2, 3), 3), check_forward_ad=True)
    assert gradgradcheck(call, leaves(torch.complex128, (2, 3), 3))


@each("mode", [TRUNC, FLOOR])
def test_rounding_has_zero_derivatives_even_where_it_is_infinite(mode):
    x, y = leaves(torch.float32, (2, 3), 3)
    for result in (div_v3(x, y * 0, mode), div_v3_(x.clone(), y, mode)):
        for_x, for_y = grad(result, (x, y), torch.full((2, 3), torch.inf))
        assert (for_x.tolist(), for_y.tolist()) == ([[0] * 3] * 2, [0] * 3)
    assert not torch.func.jvp(lambda x: div_v3(x, 0.1, mode), (x,), (x,))[1].any()


def test_greater_is_not_differentiable():
    x, y = leaves(torch.float32, 3)
    assert not greater(x, y).requires_grad
    assert not greater(x, y, out=torch.empty(3, dtype=torch.bool)).requires_grad


@pytest.mark.kernels
@each("dtype", FLOATS)
@each("create_graph", [False, True])
def test_the_bits_of_the_gradients(dtype, create_graph):
    for length in (1, 2, 7, 33, 5001):
        g, x, y = (samples.random_bits(dtype, length, seed) for seed in range(3))
        inputs = x.requires_grad_(), y.requires_grad_()
        found = grad(div_v3(*inputs), inputs, g, create_graph=create_graph)
        for gradient, terms in zip(found, gradient_terms(g, x, y), strict=True):
            assert_same(gradient, from_numpy(terms, dtype))


@pytest.mark.kernels
@each("dtype", FLOATS[:3])
def test_the_bits_of_the_gradients_by_a_repeated_divisor(dtype):
    """Half of the rows are of moderate size, and have a quicker way. Each sum has one term."""
    g, x, y = (samples.random_bits(dtype, 20_000 * n, n).view(-1, n) for n in (32, 33, 1))
    for values in (g, x, y):
        values[::2] = samples.random_values(dtype, values[::2].shape, seed=values.shape[1])
    x = torch.where(torch.arange(32) == 5, x[:, :32], 0)
    g, y = g.nan_to_num(-0.0, 0, 0), y.masked_fill(y == 0, 1)
    g[:, :2] = torch.tensor([0.0, -0.0])
    inputs = x.requires_grad_(), y.requires_grad_()
    for_x, for_y = grad(div_v3(*inputs), inputs, g)
    quotients, terms = gradient_terms(g, *inputs, summed=True)
    assert_same(for_x, from_numpy(quotients, dtype))
    expected = (torch.from_numpy(terms[:, 5:6]).double() / y.detach()).to(dtype)
    torch.testing.assert_close(for_y, expected, rtol=0, atol=0, equal_nan=True)


BROADCASTS = [
    ((517, 515), (517, 1)),
    ((517, 515), (515,)),
    ((517, 1), (515,)),
    ((), (300, 301)),
    ((30_001, 3), (3,)),
    ((30_001, 3), (30_001, 1)),
    ((200_001,), ()),
    ((70, 1101), (70, 1)),
    ((5, 7, 33, 35), (7, 1, 1)),
    ((5, 1, 33, 1), (7, 1, 35)),
    ((9001, 3, 3), (9001, 1, 3)),
    ((2001, 1, 2, 1, 3), (1, 3, 2, 5, 1)),
]


@pytest.mark.kernels
@each("dtype", FLOATS)
@each("shapes", BROADCASTS)
def test_broadcast_gradients_are_summed_before_they_are_rounded(set_threads, dtype, shapes):
    inputs, limits = leaves(dtype, *shapes), torch.finfo(dtype)
    result = div_v3(*inputs)
    plain = samples.random_values(dtype, result.shape) / 2**16
    transposed = plain.transpose(0, -1).contiguous().transpose(0, -1)
    for g in (plain, transposed, plain.flatten()[0].expand_as(plain)):
        set_threads(1)
        found = grad(result, inputs, g, retain_graph=True)
        is_summed = inputs[1].numel() < g.numel()
        products = map(torch.from_numpy, gradient_terms(g, *inputs, summed=is_summed))
        divisors = 1, inputs[1].detach() if is_summed else 1
        for gradient, terms, divisor in zip(found, products, divisors, strict=True):
            terms = terms.double().expand_as(g) / divisor
            exact, size = (t.sum_to_size(gradient.shape) for t in (terms, terms.abs()))
            bound = limits.eps * (exact.abs() + limits.tiny) + 1e-14 * size
            assert ((gradient - exact).abs() <= bound).all()
        if dtype != torch.float64:  # whose sums are PyTorch's
            set_threads(3)
            assert all(map(torch.equal, grad(result, inputs, g, retain_graph=True), found))


def test_the_one_pass_gives_the_gradients_of_the_traced_steps_in_any_layout():
    for seed in range(300):
        rng = random.Random(seed)
        shape, dtype = random_shape(rng, (3, 16)), rng.choice(FLOATS)

        def view(sizes, rng=rng, dtype=dtype):
            return random_view(rng, sizes, lambda whole: (torch.rand(whole) + 1).to(dtype))

        sizes = [[rng.choice((1, size, size)) for size in shape] for _ in "xy"]
        x, y = (view(each[rng.randrange(2) :]).requires_grad_() for each in sizes)
        result = div_v3(x, y)
        g, inputs = view(list(result.shape)) / 2**10, rng.choice([(x, y), (y,)])
        found = [grad(result, inputs, g, True, create_graph=traces) for traces in (False, True)]
        torch.testing.assert_close(*found)


@each("dtype", [torch.float32, torch.bfloat16])
@each("divisor_shape", [(512, 512), (512, 1), (1,)])
def test_the_backward_pass_allocates_no_temporary(dtype, divisor_shape):
    inputs = leaves(dtype, (512, 512), divisor_shape)
    result = div_v3(*inputs)
    with torch.profiler.profile(profile_memory=True) as profile:
        gradients = grad(result, inputs, result.detach())
    allocated = sum(max(event.self_cpu_memory_usage, 0) for event in profile.events())
    assert 0 <= allocated - sum(gradient.nbytes for gradient in gradients) < result.nbytes / 50


def test_a_sum_meets_special_divisors_as_its_terms_would():
    x = torch.tensor([[1.0] * 40, [1.0, -1.0] * 20, [0.0] * 40]).view(3, 1, 40)
    y = torch.tensor([0.0, -0.0, torch.inf, torch.nan]).repeat(3, 1).view(3, 4, 1).requires_grad_()
    g = torch.ones(3, 4, 40)
    with np.errstate(invalid="ignore"):
        expected = gradient_terms(g, x, y)[1].sum(-1, keepdims=True)
    np.testing.assert_array_equal(grad(div_v3(x, y), y, g)[0], expected)


def test_only_what_the_gradients_use_is_saved():
    x, y = leaves(torch.float32, (2, 3), 3)

    def saved_shapes(*arguments):
        shapes = []
        with torch.autograd.graph.saved_tensors_hooks(lambda t: shapes.append(t.shape), id):
            div_v3(*arguments)
        return sorted(shapes)

    assert saved_shapes(x, y) == saved_shapes(x.detach(), y) == [x.shape, y.shape]
    assert saved_shapes(x, y.detach()) == [y.shape]
    assert saved_shapes(x, 2) == saved_shapes(x, y, FLOOR) == []


def test_writing_counts_a_version_and_spoils_what_was_saved():
    x, y = leaves(torch.float32, 3)
    for write in (lambda t: div_v3_(t, 2), lambda t: real_div(t, t, out=t)):
        divisor = y.detach().clone()
        result = div_v3(x, divisor)
        write(divisor)
        assert divisor._version == 1
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            result.sum().backward()


def test_a_leaf_and_out_are_refused_and_left_as_they_were():
    x, y = leaves(torch.float32, 3)
    before, out = x.detach().clone(), torch.zeros(3)
    for target in (x, x[1:]):
        with pytest.raises(RuntimeError, match="leaf Variable that requires grad"):
            div_v3_(target, 2)
    for arguments, target in (((x, 2), out), ((before, y), out), ((before, 2), x)):
        with pytest.raises(RuntimeError, match="out= does not support automatic differentiation"):
            div_v3(*arguments, out=target)
    with forward_ad.dual_level(), pytest.raises(RuntimeError, match="has a tangent"):
        real_div(forward_ad.make_dual(before, before), 2, out=out)
    assert torch.equal(x, before) and not out.any()
    with torch.no_grad():
        assert_same(div_v3_(x, 2), oracle.divide(before, 2))


@each("reentrant", [False, True])
def test_activation_checkpointing(reentrant):
    def block(x, y):
        return div_v3_(real_div(x, y).sin(), y)

    inputs = leaves(torch.float32, (2, 3), 3)
    checkpoint(block, *inputs, use_reentrant=reentrant).sum().backward()
    for leaf, expected in zip(inputs, grad(block(*inputs).sum(), inputs), strict=True):
        assert_same(leaf.grad, expected)


def test_autocast_promotes_mixed_floats():
    x, y = leaves(torch.float32, (3, 3), 3)
    with torch.autocast("cpu", torch.bfloat16):
        narrow = x @ x
        assert narrow.dtype == div_v3(narrow, narrow).dtype == div_v3(narrow, 3).dtype
        assert_same(div_v3(narrow, y, FLOOR), oracle.divide(narrow.float(), y, FLOOR))
        assert_same(greater(y, narrow), oracle.greater(y, narrow.float()))
        result = real_div(y, narrow)
        with pytest.raises(RuntimeError, match="convert one of them"):
            div_v3(narrow, y.long())
    assert narrow.dtype == torch.bfloat16
    assert [gradient.dtype for gradient in grad(result.sum(), (x, y))] == [torch.float32] * 2


def test_inference_mode():
    x, y = leaves(torch.float32, 3)
    with torch.inference_mode():
        result = div_v3_(div_v3(x, y), 2)
    assert result.is_inference() and not result.requires_grad
    with pytest.raises(RuntimeError, match="inference tensor"):
        div_v3_(result, 2)
    assert_same(result, oracle.divide(oracle.divide(x, y), 2))


DROP_IN_CALLS = {
    "remainder": remainder,
    "fmod": fmod,
    "divmod": lambda x, y: torch.stack(divmod(x, y)) ** 2,
    "ceil": lambda x, y: div(x, y, rounding_mode="ceil") * x,
    "round": lambda x, y: div(x, y, rounding_mode="round") * x,
    "numbers": lambda x, y: remainder(x, 0.3) * fmod(70.1, y) + div(3, y),
}


@each("call", DROP_IN_CALLS)
@each("shapes", [((2, 3), (2, 3)), ((2, 1), (3,)), ((3,), ())])
def test_derivatives_of_the_drop_in(call, shapes):
    inputs = leaves(torch.float64, *shapes)
    batched = {"check_batched_grad": True, "check_batched_forward_grad": True}
    assert gradcheck(call, inputs, check_forward_ad=True, **batched)
    assert gradgradcheck(call, inputs, check_fwd_over_rev=True)


def test_a_remainders_gradient_uses_its_own_quotient():
    x, y = torch.tensor([1.0, -1.0]), torch.full((2,), 0.1, requires_grad=True)
    assert grad(remainder(x, y).sum(), y)[0].tolist() == [-9, 10]
    assert grad(divmod(x, y)[1].sum(), y)[0].tolist() == [-9, 10]
    assert grad(divmod(x, y)[0].sum(), y)[0].tolist() == [0, 0]
    assert grad(fmod(x, y).sum(), y)[0].tolist() == [-9, 9]


@each("ours, pytorchs", [(div_v3, torch.div), (div, torch.div), (remainder, torch.remainder)])
@each("divisor", [2.0, torch.tensor(2.0), torch.full((3,), 2.0, requires_grad=True)])
def test_a_sparse_gradient(ours, pytorchs, divisor):
    def gradient(divide, sparse):
        weight = torch.arange(12.0).view(4, 3).requires_grad_()
        rows = torch.nn.functional.embedding(
            torch.tensor([1, 1, 3]), divide(weight, divisor), sparse=sparse
        )
        return grad(rows.sum(), weight)[0]

    found = gradient(ours, True)
    assert_same(found.to_dense(), gradient(pytorchs, False))
    assert found.is_sparse or divisor.requires_grad


@each("ours", [div_v3, div, remainder])
@each("dtype", [torch.bfloat16, torch.float64])
@each("needed", [[0], [1], [0, 1]])
def test_saved_tensors_that_come_back_in_another_dtype(ours, dtype, needed):
    operands = torch.arange(40.0), torch.full((40,), 4.0)
    inputs = [operands[index].requires_grad_() for index in needed]
    with torch.autograd.graph.saved_tensors_hooks(lambda t: t.to(dtype), lambda t: t):
        result = ours(*operands)
    for got, right in zip(*(grad(r.sum(), inputs) for r in (result, ours(*operands))), strict=True):
        assert_same(got, right)


@each("dtype", FLOATS)
@each("shapes", [((0,), ()), ((0, 4), (4,)), ((3, 0), (3, 1))])
def test_an_empty_batch_gives_a_zero_divisor_no_gradient(dtype, shapes):
    x, y = (torch.zeros(shape, dtype=dtype, requires_grad=True) for shape in shapes)
    assert_same(grad(real_div(x, y).sum(), y)[0].abs(), torch.zeros_like(y))
