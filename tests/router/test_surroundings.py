"""Each function in many surroundings, beside PyTorch's. Ours must work wherever PyTorch's does.

The operands are seeded, and small enough for PyTorch's results to be right.
"""

import contextlib

import numpy as np
import pytest
import torch
from releases import has
from samples import each
from torch.testing._internal.two_tensor import TwoTensor
from torch.utils.checkpoint import checkpoint

import torch_divv3


def by_pytorchs_rules(module):
    def calls(x, y):
        quotients = [module.div(x, y, rounding_mode=mode) for mode in (None, "trunc", "floor")]
        return torch.stack([*quotients, module.remainder(x, y), module.fmod(x, y)])

    return calls


def our_others(x, y):
    d = torch_divv3
    quotient, remainder = d.divmod(x, y)
    results = [quotient, remainder, d.floor_divide(x, y), d.div_no_nan(x, y)]
    results += [d.div(x, y, rounding_mode="ceil"), d.div_v3(x, y, d.Mode.TRUNC), d.real_div(x, y)]
    return torch.stack([*results, d.reshape(d.greater(x, y).float(), x.shape)])


def pytorchs_others(x, y):
    floor = torch.div(x, y, rounding_mode="floor")
    results = [floor, x % y, floor, x / y, -torch.div(-x, y, rounding_mode="floor")]
    return torch.stack([*results, torch.div(x, y, rounding_mode="trunc"), x / y, (x > y).float()])


def compiled(function, backend="aot_eager", **options):
    return torch.compile(function, backend=backend, fullgraph=True, **options)


class Bare(torch.Tensor):
    pass


class Logged(torch.Tensor):
    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        return super().__torch_function__(function, types, args, kwargs or {})


class Doubling(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        return result * 2 if function in (torch.fmod, torch_divv3.fmod) else result


def of_a_computed_subclass(f, x, y):
    def run(x):
        result = f(x + 1, y)
        return result, torch.tensor(isinstance(result, Logged))

    return compiled(run, "eager")(x.as_subclass(Logged))


def in_a_backward(f, x, y):
    class Divided(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            return x.clone()

        @staticmethod
        def backward(ctx, gradient):
            return f(gradient, 4.0).sum(0)

    leaf = x.clone().requires_grad_()
    return torch.autograd.grad(compiled(lambda x: Divided.apply(x))(leaf), leaf, y)


def in_a_checkpoint(f, x, y):
    leaf = x.clone().requires_grad_()
    loss = compiled(lambda x: checkpoint(f, x, y, use_reentrant=False).sum())(leaf)
    return torch.autograd.grad(loss, leaf)


def in_a_branch(f, x, y):
    return compiled(lambda x, y: torch.cond(x.sum() > 0, f, lambda x, y: f(-x, y), (x, y)))(x, y)


def in_a_loop(f, x, y):
    def loop(x):
        start = torch.tensor(0), x
        return torch.while_loop(lambda i, x: i < 2, lambda i, x: (i + 1, f(x, y).sum(0)), start)

    return compiled(loop)(x)


def by_changing_scalars(f, x, y):
    run = compiled(lambda x, scalar: f(x, scalar).clamp(max=scalar / 2))
    return [run(x, scalar) for scalar in (2.0, 4.0, 0.5, 2, 4, 8)]


def from_a_warm_cache(f, x, y):
    results = []
    for scalar in (2.0, 4.0, 2.0):
        torch.compiler.reset()
        results.append(compiled(f, "inductor", dynamic=True)(x, scalar))
    return results


def after_a_graph_break(f, x, y):
    def broken(x):
        torch._dynamo.graph_break()
        return f(x, y)

    return torch.compile(broken, backend="eager")(x)


def under(context):
    def run(f, x, y):
        with context():
            return f(x, y), compiled(f)(x, y)

    return run


def exported(f, x, y):
    class Program(torch.nn.Module):
        def forward(self, x):
            return f(x, y)

    return [torch.export.export(Program(), (x,), strict=s).module()(x) for s in (False, True)]


SURROUNDINGS = {
    "a backward": in_a_backward,
    "a checkpoint": in_a_checkpoint,
    "a branch": in_a_branch,
    "a loop": in_a_loop,
    "changing scalars": by_changing_scalars,
    "a warm cache": from_a_warm_cache,
    "a graph break": after_a_graph_break,
    "export": exported,
    "a NumPy scalar": lambda f, x, y: compiled(f)(x, np.float64(4)),
    "a size": lambda f, x, y: compiled(lambda x: f(x, x.shape[0]), dynamic=True)(x),
    "vmap": lambda f, x, y: compiled(torch.vmap(f, (0, None)))(x, y),
    "grad": lambda f, x, y: compiled(torch.func.grad(lambda x: f(x, y).sum()))(x),
    "a bare subclass": lambda f, x, y: compiled(f, "inductor")(x.as_subclass(Bare), y),
    "a computed subclass": of_a_computed_subclass,
    "a function mode": under(Doubling),
    "an item": lambda f, x, y: compiled(lambda x, y: f(x, y.max().item()), "inductor")(x, y),
    "a wrapper": lambda f, x, y: [g(TwoTensor(x, -x), y).b for g in (f, compiled(f))],
    "a parameter": lambda f, x, y: compiled(f)(torch.nn.Parameter(x), y),
    "inference mode": under(torch.inference_mode),
    "autocast": under(lambda: torch.autocast("cpu")),
    "a default device": under(lambda: torch.device("cpu")),
    "exact()": under(torch_divv3.exact),
    "nothing": under(contextlib.nullcontext),
}


@each("surrounding", SURROUNDINGS)
@each("pair", {"namesakes": 0, "others": 1})
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_ours_works_wherever_pytorchs_does(surrounding, pair):
    generator = torch.Generator().manual_seed(pair)
    x = torch.randint(-99, 99, (4, 3), generator=generator) / 4
    y = 2.0 ** torch.randint(-2, 4, (3,), generator=generator)
    sides = [
        (by_pytorchs_rules(torch), by_pytorchs_rules(torch_divv3)),
        (pytorchs_others, our_others),
    ]
    y = y.expand(4, 3) if surrounding is in_a_backward else y
    results = []
    for function in sides[pair]:
        torch.compiler.reset()
        # From a cache, PyTorch's functions may get the graph of another float.
        with torch._functorch.config.patch(enable_autograd_cache=bool(results)):
            try:
                results.append(surrounding(function, x, y))
            except torch._dynamo.exc.TorchDynamoException:
                if not results and torch.__version__ < "2.13":
                    pytest.skip("PyTorch's own functions fail here")
                raise
    torch.testing.assert_close(results[1], results[0], rtol=0, atol=0)


def test_an_unfused_division_of_a_bare_subclass_under_accelerate():
    box, points = torch.tensor([0.5, 0.25, 0.125]), (torch.arange(6000.0) / 16).view(2000, 3)
    with torch_divv3.accelerate():
        result = torch.compile(lambda p: p % box)(points.as_subclass(Bare))
    assert torch.equal(result, points % box)


@pytest.mark.skipif(not has("item() under Dynamo"), reason="Inductor cannot read a float")
@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_an_item_as_pytorchs_divisor_under_exact(backend):
    run = compiled(lambda x, y: x // y.item(), backend)
    with torch_divv3.exact(), torch._dynamo.config.patch(capture_scalar_outputs=True):
        quotients = [run(torch.tensor([16777222.0]), torch.tensor(y)).item() for y in (3.0, 7.0)]
    assert quotients == [5592407, 2396746]
