"""opcheck, torch.func, and what else the dispatcher gives an operator."""

import itertools
import warnings
from functools import partial

import pytest
import samples
import torch
from oracle import FLOOR, REAL, assert_same
from releases import has
from samples import each
from torch import func
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from torch_divv3 import div, div_v3, divmod, fmod, greater, real_div, remainder, reshape
from torch_divv3._table.operators import OPERATORS

cann = torch.ops.cann
ELEMENTWISE = [overload for operator in OPERATORS.values() for overload in operator.overloads()]
CALLS = {
    "real": div_v3,
    "floor": lambda x, y: div_v3(x, y, FLOOR),
    "real_div": real_div,
    "greater": greater,
    "drop-in": lambda x, y: div(x, y, rounding_mode="floor"),
}


@pytest.fixture(autouse=True)
def vmap_never_falls_back_to_a_loop():
    torch._C._functorch._set_vmap_fallback_enabled(False)
    yield
    torch._C._functorch._set_vmap_fallback_enabled(True)


@pytest.mark.parametrize("overload", ELEMENTWISE, ids=str)
@each("dtype", [torch.float32, torch.int64])
def test_opcheck(overload, dtype):
    names = [argument.name for argument in overload._schema.arguments]
    x, y = samples.random_pair(dtype, (4, 3), 4)
    differentiates = dtype.is_floating_point and not overload._schema.is_mutable
    x = x.T.detach().requires_grad_(differentiates)
    arguments = [x, 3 if "Scalar" in str(overload) else y.requires_grad_(differentiates)]
    if "Scalar_Tensor" in str(overload):
        arguments.reverse()
    if "mode" in names:
        arguments.append(REAL if differentiates else FLOOR)
    to_float = torch.float32 if "div_no_nan" in str(overload) else dtype
    result_dtype = torch.bool if "greater" in str(overload) else to_float
    options = {"out": torch.zeros(3, 4, dtype=result_dtype)} if "out" in names else {}
    torch.library.opcheck(overload, arguments, options)


def test_opcheck_of_reshape():
    torch.library.opcheck(cann.reshape.default, (torch.randn(2, 6, requires_grad=True), [3, -1]))


@each("call", CALLS)
@each("shapes", [((4,), (4,)), ((), (2, 4)), ((2, 1), (4,)), ((2,) + (1,) * 7, (2,))])
@each("dims", [(0, 0), (-1, 0), (0, None), (None, -1)])
def test_vmap_equals_a_loop(call, shapes, dims):
    x, y = samples.random_pair(torch.float32, *((3, *shape) for shape in shapes))
    operands = [
        t[0] if dim is None else t.movedim(0, dim) for t, dim in zip((x, y), dims, strict=True)
    ]
    rows = [(x[0 if dims[0] is None else i], y[0 if dims[1] is None else i]) for i in range(3)]
    assert_same(func.vmap(call, dims)(*operands), torch.stack([call(*row) for row in rows]))
    assert_same(func.vmap(lambda x: call(x, 3))(x), torch.stack([call(row, 3) for row in x]))


DROP_IN = {
    "real": div,
    "floor": lambda x, y: div(x, y, rounding_mode="floor"),
    "ceil": lambda x, y: div(x, y, rounding_mode="ceil"),
    "round": lambda x, y: div(x, y, rounding_mode="round"),
    "remainder": remainder,
    "fmod": fmod,
    "divmod": lambda x, y: torch.stack(divmod(x, y)),
}


def outcome(call):
    try:
        return call()
    except RuntimeError as error:
        return str(error)


@each("call", DROP_IN)
def test_vmap_promotes_and_refuses_as_a_loop_does(call):
    values = torch.tensor([[100.3, 7.7], [3.3, 55.1]])
    dtypes = [torch.bool, torch.uint8, torch.int64, torch.bfloat16, torch.float64, torch.complex64]
    batches = [t.to(dtype) for dtype in dtypes for t in (values, values[0], values[:, :1])]
    operands = [(batch, 0) for batch in batches] + [(batch[0], None) for batch in batches]
    operands += [(number, None) for number in (1000, 3, 0, 0.1, True)]
    refusals = 0
    for (x, x_dim), (y, y_dim) in itertools.product(operands, repeat=2):
        if x_dim is None and y_dim is None:
            continue
        rows = [(x if x_dim is None else x[i], y if y_dim is None else y[i]) for i in range(2)]
        looped = outcome(lambda rows=rows: torch.stack([call(*row) for row in rows]))
        batched = outcome(partial(func.vmap(call, (x_dim, y_dim)), x, y))
        if isinstance(looped, str):
            assert batched == looped
            refusals += 1
        else:
            assert_same(batched, looped)
    assert refusals or call is div


def test_vmap_nested_in_place_and_over_reshape():
    x, y = samples.random_pair(torch.int32, (3, 4), 5)
    outer = func.vmap(func.vmap(div_v3, (None, 0)), (0, None))
    assert_same(outer(x, y), div_v3(x.view(3, 1, 4), y.view(5, 1)))
    target = x.clone()
    func.vmap(cann.div_v3_, (1, 0))(target, y[:4])
    assert_same(target, div_v3(x, y[:4]))
    with pytest.raises(RuntimeError, match="self must be batched"):
        func.vmap(lambda y: cann.div_v3_(target, y))(y)
    assert_same(func.vmap(lambda row: reshape(row, [2, -1]))(x), x.view(3, 2, 2))


def ours(x, y):
    return cann.div_v3_(real_div(reshape(x, [2, 2]), y).sin(), y).sum() + div_v3(x, 3).sum()


def twin(x, y):
    return ((x.view(2, 2) / y).sin() / y).sum() + (x / 3).sum()


TRANSFORMS = {
    "grad": lambda f: func.grad(f, (0, 1)),
    "jvp": lambda f: lambda *inputs: func.jvp(f, inputs, inputs),
    "hessian": lambda f: func.hessian(f, (0, 1)),
    "forward over forward": lambda f: func.jacfwd(func.jacfwd(f, 1), 1),
    "reverse over forward": lambda f: func.jacrev(func.jacfwd(f, 1), 1),
    "per-sample gradients": lambda f: (
        lambda x, y: func.vmap(func.grad(f, 1), (0, None))(torch.stack([x, 2 * x]), y)
    ),
    "functionalize": func.functionalize,
}


@each("transform", TRANSFORMS)
def test_transforms_agree_with_pytorchs_division(transform):
    inputs = samples.random_pair(torch.float64, 4, 2)
    torch.testing.assert_close(transform(ours)(*inputs), transform(twin)(*inputs))


def test_the_python_functions_are_seen_by_modes_subclasses_the_profiler_and_tracers():
    x, seen = torch.tensor([7, 9]), []

    class Functions(TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            seen.append(function)
            return function(*args, **kwargs or {})

    class Operators(TorchDispatchMode):
        __torch_dispatch__ = Functions.__torch_function__

    class Subclass(torch.Tensor):
        pass

    for mode in (Functions(), Operators()):
        with mode:
            div_v3(x, 2)
    assert [f for f in seen if f.__name__ != "__get__"] == [div_v3, cann.div_v3.Scalar]
    assert type(greater(x, x.as_subclass(Subclass))) is Subclass
    with torch.profiler.profile() as profile:
        real_div(x, x)
    assert "cann::real_div" in [event.name for event in profile.events()]

    def halve(x):
        return div_v3(x, 2, FLOOR)

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        traces = [torch.fx.symbolic_trace(halve)]
        traces += [torch.jit.trace(halve, x)] if has("TorchScript") else []
    for traced in traces:
        assert traced(-x).tolist() == [-4, -5]
