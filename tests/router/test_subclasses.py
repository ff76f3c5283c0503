"""The drop-in on tensors that are not plain. DTensor is in test_distributed.py."""

from functools import partial

import oracle
import pytest
import samples
import torch
from oracle import assert_same
from samples import each
from torch.testing._internal.two_tensor import TwoTensor
from torch.utils.checkpoint import checkpoint

import torch_divv3
from torch_divv3 import div, divmod, floor_divide, fmod, remainder, unravel_index

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # about prototypes


class Marked(torch.Tensor):
    pass


class OnlyDivides(torch.Tensor):
    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        names = ("div", "floor_divide", "remainder", "fmod", "__get__")
        if function.__name__ not in names:
            return NotImplemented
        with torch._C.DisableTorchFunctionSubclass():
            return function(*args, **kwargs or {})


KINDS = {
    "masked": (
        lambda t: torch.masked.masked_tensor(t, torch.ones_like(t, dtype=bool)),
        lambda t: t.get_data(),
    ),
    "jagged": (
        lambda t: torch.nested.nested_tensor([t[:1], t[1:]], layout=torch.jagged),
        lambda t: t.values(),
    ),
    "nested": (
        lambda t: torch.nested.nested_tensor([t[:1], t[1:]]),
        lambda t: torch.cat(t.unbind()),
    ),
    "sparse": (lambda t: t.to_sparse(), lambda t: t.to_dense()),
    "wrapper": (lambda t: TwoTensor(t, t.clone()), lambda t: t.a),
    "few functions": (lambda t: t.as_subclass(OnlyDivides), lambda t: t),
}


EVERY_CALL = {"div", "floor_divide", "remainder", "fmod", "trunc", "floor"}
TAKEN_BY_PYTORCH = dict.fromkeys(KINDS, EVERY_CALL) | {
    "masked": EVERY_CALL - {"trunc", "floor"},
    "jagged": EVERY_CALL - {"floor_divide"},
    "nested": {"div"},
    "sparse": EVERY_CALL - {"remainder", "fmod"},
}


@each("kind", list(KINDS))
def test_it_works_wherever_pytorchs_namesake_does(kind):
    wrap, unwrap = KINDS[kind]
    calls = [(name, {}) for name in ("div", "floor_divide", "remainder", "fmod")]
    calls += [("div", {"rounding_mode": rounding}) for rounding in ("trunc", "floor")]
    worked = set()
    for dtype in (torch.int32, torch.int64, torch.float16, torch.float32):
        x = wrap(torch.tensor([7, -9, 12], dtype=dtype))
        for name, keywords in calls:
            for y in (2, x):
                try:
                    expected = unwrap(getattr(torch, name)(x, y, **keywords))
                except (RuntimeError, TypeError, ValueError, AssertionError):
                    continue
                assert_same(unwrap(getattr(torch_divv3, name)(x, y, **keywords)), expected)
                worked.add(keywords.get("rounding_mode", name))
    assert worked >= TAKEN_BY_PYTORCH[kind]


@each("dtype", samples.ORDERED)
def test_a_wrapper_gets_the_right_values_where_pytorchs_are_wrong(dtype):
    x, y = samples.edge_pairs(dtype)
    functions = {
        floor_divide: oracle.floor_divide,
        partial(div, rounding_mode="trunc"): partial(oracle.divide, mode=oracle.TRUNC),
        partial(div, rounding_mode="ceil"): oracle.ceil_divide,
        partial(div, rounding_mode="round"): oracle.round_divide,
        remainder: oracle.remainder,
        fmod: oracle.fmod,
        lambda x, y: divmod(x, y)[1]: oracle.remainder,
    }
    for ours, right in functions.items():
        assert_same(ours(TwoTensor(x, x), TwoTensor(y, y)).a, right(x, y))
        assert_same(ours(TwoTensor(x, x), 7).b, right(x, 7))
        assert_same(ours(7, TwoTensor(y, y)).b, right(torch.tensor(7, dtype=dtype), y))


@each("kind", ["masked", "jagged", "sparse", "wrapper", "few functions"])
def test_every_kind_of_tensor_gets_our_values(kind):
    wrap, unwrap = KINDS[kind]
    lowest = torch.tensor([-(2**63), 7])
    assert unwrap(floor_divide(wrap(torch.tensor([16777222.0] * 2)), 3))[0] == 5592407
    if kind != "masked":
        assert unwrap(div(wrap(lowest), -1, rounding_mode="trunc")).tolist() == [-(2**63), -7]
    if kind != "sparse":
        huge = torch.full((40,), 1e30)
        assert_same(unwrap(fmod(wrap(huge), 1e-10)), oracle.fmod(huge, 1e-10))


def test_an_override_sees_our_function():
    class Logged(torch.Tensor):
        @classmethod
        def __torch_function__(cls, function, types, args=(), kwargs=None):
            seen.append(function)
            return super().__torch_function__(function, types, args, kwargs)

    x = torch.tensor([6, 9]).as_subclass(Logged)
    functions = [div, floor_divide, remainder, fmod, torch_divv3.div_v3, torch_divv3.greater]
    for function, other in [*((f, 5) for f in functions), (torch_divv3.reshape, [2, 1])]:
        seen = []
        assert type(function(x, other)) is Logged
        assert seen == [function]


@each("kind", ["masked", "jagged", "nested", "sparse"])
def test_a_function_that_pytorch_lacks_is_refused_clearly(kind):
    x = KINDS[kind][0](torch.tensor([7.0, 0, 2]))
    for call in (torch_divv3.div_no_nan, partial(div, rounding_mode="ceil")):
        with pytest.raises(NotImplementedError, match="no sparse, nested or masked tensor"):
            call(x, 2)


def test_a_wrapper_has_the_same_refusals():
    x = TwoTensor(*[torch.tensor([0, 7], dtype=torch.int32)] * 2)
    for divisor, message in ((-(2**40), "does not fit"), (0, "ZeroDivision"), (x, "ZeroDivision")):
        with pytest.raises(RuntimeError, match=message):
            remainder(x, divisor)
    with pytest.raises((RuntimeError, ValueError), match="outside the shape"):
        unravel_index(x, (2, 2))
    assert [coordinate.a.tolist() for coordinate in unravel_index(x, (2, 4))] == [[0, 1], [0, 3]]


def test_unravel_index_of_a_class_that_refuses_our_functions():
    class OnlyPyTorch(torch.Tensor):
        @classmethod
        def __torch_function__(cls, function, types, args=(), kwargs=None):
            if function is unravel_index:
                return NotImplemented
            return super().__torch_function__(function, types, args, kwargs)

    coordinates = unravel_index(torch.tensor([1, 5]).as_subclass(OnlyPyTorch), (2, 3))
    assert [(type(c), c.tolist()) for c in coordinates] == [
        (OnlyPyTorch, [0, 1]),
        (OnlyPyTorch, [1, 2]),
    ]


def test_a_parameter_subclass_that_intercepts_nothing_gets_our_kernel():
    class Weight(torch.nn.Parameter):
        pass

    with torch.profiler.profile() as profile:
        assert floor_divide(Weight(torch.tensor([7, -7]), False), 2).tolist() == [3, -4]
    assert "torch_divv3::div" in {event.name for event in profile.events()}


def test_a_plain_subclass_and_meta():
    x, y = torch.tensor([560.0, 560.0]).bfloat16(), torch.tensor([3.0, 3.0]).bfloat16()
    marked = floor_divide(x.as_subclass(Marked), y)
    assert (type(marked), marked.tolist()) == (Marked, [186, 186])
    meta = floor_divide(torch.ones(2, 1, device="meta"), torch.ones(3, dtype=torch.int8).to("meta"))
    assert (meta.is_meta, meta.shape, meta.dtype) == (True, (2, 3), torch.float32)


def test_a_wrapper_that_is_no_tensor_and_knows_only_pytorchs_functions():
    class Box:
        def __init__(self, tensor):
            self.tensor = tensor

        @classmethod
        def __torch_function__(cls, function, types, args=(), kwargs=None):
            if function not in (torch.floor_divide, torch.div):
                return NotImplemented
            return function(args[0].tensor, *args[1:], **(kwargs or {}))

    assert torch_divv3.floor_divide(Box(torch.tensor([16777222.0])), 3).item() == 5592407
    lowest = Box(torch.tensor([-(2**31)], dtype=torch.int32))
    assert torch_divv3.div(lowest, -1, rounding_mode="trunc").item() == -(2**31)


@each("wrap", [lambda t: t, lambda t: t.as_subclass(Marked)])
@each("divide", [lambda x: div(3, x), lambda x: 3 / x])
def test_a_division_may_end_a_checkpoint(wrap, divide):
    """The backward pass stops the second run with an exception, which must get through."""
    x = torch.tensor([2.0], requires_grad=True)
    with torch_divv3.exact():
        result = checkpoint(lambda x: divide(wrap(x)), x, use_reentrant=False)
        result.as_subclass(torch.Tensor).sum().backward()
    assert x.grad == -0.75


def test_the_gradient_takes_a_scalar_dividend_that_the_dtype_does_not_hold():
    values = torch.tensor([100.0, 100], dtype=torch.float16, requires_grad=True)
    x = torch.nested.nested_tensor_from_jagged(values, torch.tensor([0, 1, 2]))
    with torch_divv3.exact():
        div(1e5, x).values().sum().backward()
    assert values.grad.tolist() == [-10, -10]
