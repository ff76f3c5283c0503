import itertools
import operator
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import samples
import torch
from oracle import assert_same
from processes import run_python
from samples import FLOATS, each

from torch_divv3 import accelerate

FORMS = {
    "//": operator.floordiv,
    "//=": lambda x, y: operator.ifloordiv(x.clone(), y),
    "number //": lambda x, y: 100 // y if isinstance(y, torch.Tensor) else x // y,
    "floor_divide out": lambda x, y: torch.floor_divide(x, y, out=x.new_empty(0)),
    "div floor": lambda x, y: torch.div(x, y, rounding_mode="floor"),
    "div_ trunc": lambda x, y: x.clone().div_(y, rounding_mode="trunc"),
    "div trunc out": lambda x, y: torch.div(x, y, rounding_mode="trunc", out=torch.empty_like(x)),
}


def outcome(call, *operands):
    try:
        return call(*operands)
    except RuntimeError as error:
        return error


def assert_unchanged(call, *operands):
    """Returns how many calls were taken."""
    expected = outcome(call, *operands)
    with accelerate() as handle:
        result = outcome(call, *operands)
    assert type(result) is type(expected)
    if isinstance(expected, torch.Tensor):
        assert_same(result, expected)
        assert (result.stride(), result._version) == (expected.stride(), expected._version)
    return handle.calls


@each("form", FORMS)
@each("dtype", [torch.uint8, *samples.SIGNED, *FLOATS])
def test_every_form_keeps_pytorchs_bits(form, dtype):
    x, y = (samples.random_bits(dtype, (101, 103), seed) for seed in (0, 1))
    y = samples.without_zeros(y)
    if dtype in samples.SIGNED:
        x = x.clamp(min=torch.iinfo(dtype).min + 1)
    hands_on = dtype in (torch.float16, torch.bfloat16)
    for operands in ((x, y), (x.T, y[:, 0]), (x[:, ::2], y[:, :1])):
        assert assert_unchanged(form, *operands) == (0 if hands_on else 1)
    for single in (7, y[0, 0], y[0, :1]):
        assert assert_unchanged(form, x, single) == 1
    if dtype.is_floating_point:
        assert assert_unchanged(form, x, 0.1) == 1
        assert_unchanged(form, *samples.large_quotients(dtype))


@each("form", FORMS)
def test_promotion_and_refusals_stay_pytorchs(form):
    values = torch.tensor([100.3, 7.7, 1.0, 55.1])
    tensors = [values.to(dtype) for dtype in (torch.bool, *samples.DTYPES)]
    singles = [*(t[1] for t in tensors), *(t[1:2] for t in tensors), 3, 300, -1, 0, 0.1, True]
    others = [*tensors, *singles, torch.ones(2, 4), torch.ones(3), torch.tensor([1, 0, 1, 1])]
    for x, y in itertools.product([*tensors, *(t[:1] for t in tensors)], others):
        assert_unchanged(form, x, y)


def test_real_division_is_handed_on():
    x = torch.tensor([7.0, 9.0])
    assert assert_unchanged(lambda: torch.div(x, 2, rounding_mode=None) / 2) == 0
    assert assert_unchanged(lambda: torch.div(x, 2, rounding_mode="round")) == 0


def test_the_lowest_integer_no_longer_kills_the_process():
    with accelerate():
        assert torch.tensor([-(2**63)]).div(-1, rounding_mode="trunc").item() == -(2**63)


def test_autograd_still_sees_the_call():
    x = torch.tensor([7.0], requires_grad=True)
    with accelerate() as handle:
        x.div(2, rounding_mode="floor").backward()
        with pytest.raises(RuntimeError, match="leaf Variable"):
            x //= 2
    assert (x.grad.item(), x.item(), handle.calls) == (0, 7, 1)


def test_handles_nest_in_any_order():
    x = torch.tensor([7])
    outer = accelerate()
    x //= 1
    with accelerate() as inner:
        outer.remove()
        outer.remove()
        x //= 1
        x //= 1
    x //= 1
    assert (outer.calls, inner.calls) == (1, 2)


def test_switching_while_other_threads_divide():
    x, y = samples.random_pair(torch.int32, 1000)
    expected, stop = x // y, threading.Event()
    accelerate().remove()

    def divide():
        while not stop.is_set():
            assert torch.equal(x // y, expected)

    with ThreadPoolExecutor(3) as pool:
        workers = [pool.submit(divide) for _ in range(3)]
        taken = 0
        while taken < 2000 and not any(worker.done() for worker in workers):
            with accelerate() as handle:
                stop.wait(0.0001)
            taken += handle.calls
        stop.set()
    assert [worker.result() for worker in workers] == [None] * 3


def test_the_first_call_is_silent():
    source = """
        import os, warnings, torch, torch_divv3
        os.dup2(1, 2)
        warnings.simplefilter("error")
        handle = torch_divv3.accelerate()
        print(torch.tensor([7]) // 2, handle.calls)
    """
    assert run_python(source) == "tensor([3]) 1\n"


@pytest.mark.skipif(not hasattr(torch.Tensor, "names"), reason="this release has no named tensors")
def test_named_dimensions_are_kept():
    x = torch.ones(2, 3, names=("row", "column"))
    with accelerate():
        assert (x // 2).names == (x // x).names == x.names
