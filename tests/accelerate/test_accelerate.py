import asyncio
import copy
import itertools
import operator
import pickle
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor

import oracle
import pytest
import samples
import torch
from oracle import assert_same
from processes import python, run_python
from samples import FLOATS, each
from sve import is_taken, takes_16_bit_floats

import torch_divv3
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
    is_unsigned = isinstance(expected, Exception) and "for 'UInt" in str(expected)
    if is_unsigned and (handle.calls or "ZeroDivisionError" in str(result)):
        return handle.calls  # test_unsigned_integers_work_where_pytorch_raises has their values
    assert type(result) is type(expected)
    if isinstance(expected, Exception):
        assert str(result) == str(expected)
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
    # The trunc of floats is taken only where it pays, as on short rows.
    if dtype.is_floating_point and form in (FORMS["div_ trunc"], FORMS["div trunc out"]):
        x, y = x.view(-1)[:9000].view(-1, 3), y[0, :3].view(1, 3)
        assert assert_unchanged(form, x, y) == is_taken(dtype)
        assert_unchanged(form, x.T, y.T)
        return
    for operands in ((x, y), (x[:19].T, y[:19, 0]), (x[:19, ::2], y[:19, :1])):
        assert assert_unchanged(form, *operands) == is_taken(dtype)
    for single in (7, y[0, 0], y[0, :1]):
        assert assert_unchanged(form, x, single) == is_taken(dtype)
    if dtype.is_floating_point:
        assert assert_unchanged(form, x, 0.1) == is_taken(dtype)
        assert_unchanged(form, *samples.large_quotients(dtype))


@takes_16_bit_floats
@each("form", FORMS)
@each("dtype", [torch.float16, torch.bfloat16])
def test_16_bit_floats_take_pytorchs_steps_unless_the_divisor_is_one_value(form, dtype):
    assert assert_unchanged(form, *samples.edge_pairs(dtype)) == 1
    x, y = samples.random_pair(dtype, (301, 7))
    whole = torch.tensor([3], dtype=torch.int16)
    singles = y[0, :1].expand(7), y[0, 0].expand(301, 7), whole, whole.expand(7)
    for divisor in (y, y[:, :1], y[:, :1].expand(301, 7), *singles):
        assert assert_unchanged(form, x * 16, divisor) == 1


@each("dtype", samples.UNSIGNED[1:])
def test_unsigned_integers_work_where_pytorch_raises(dtype):
    x, y = samples.edge_pairs(dtype)
    largest = torch.iinfo(dtype).max
    with accelerate():
        for divisor in (y, 7, largest - 58):
            for form in FORMS.keys() - {"number //"}:
                assert_same(FORMS[form](x, divisor), oracle.floor_divide(x, divisor))
            assert_same(x % divisor, oracle.remainder(x, divisor))
            assert_same(x.fmod(divisor), oracle.remainder(x, divisor))
        assert_same(100 // y, oracle.floor_divide(torch.tensor(100, dtype=dtype), y))
        with pytest.raises(RuntimeError, match="ZeroDivisionError"):
            x % 0
        with pytest.raises(RuntimeError, match="not implemented"):
            x % -1


@each("form", FORMS)
def test_promotion_and_refusals_stay_pytorchs(form):
    values = torch.tensor([100.3, 7.7, 1.0, 55.1])
    tensors = [values.to(dtype) for dtype in (torch.bool, *samples.DTYPES)]
    singles = [
        *(t[1] for t in tensors),
        *(t[1:2] for t in tensors),
        3,
        300,
        2**63,
        -1,
        0,
        0.1,
        True,
    ]
    others = [*tensors, *singles, torch.ones(2, 4), torch.ones(3), torch.tensor([1, 0, 1, 1])]
    pairs = itertools.product([*tensors, *(t[:1] for t in tensors)], others)
    assert sum(assert_unchanged(form, x, y) for x, y in pairs) > 100


@each("dtype", [torch.uint8, *samples.SIGNED, *FLOATS])
def test_every_form_of_remainder_keeps_pytorchs_bits(dtype):
    x, y = (t.to(dtype) for t in samples.random_pair(torch.float64, (101, 103)))
    y = samples.without_zeros(y)
    forms = [operator.mod, torch.fmod, lambda x, y: operator.imod(x.clone(), y)]
    forms += [lambda x, y: x.clone().fmod_(y), lambda x, y: torch.fmod(x, y, out=x.new_empty(0))]
    forms.append(lambda x, y: torch.remainder(x, y, out=torch.empty_like(x)))
    for form, divisor in itertools.product(forms, (y, y[0], 7, y[0, 0])):
        assert assert_unchanged(form, x, divisor) == is_taken(dtype)
    assert (
        assert_unchanged(operator.mod, 100, y)
        == assert_unchanged(operator.mod, x, 1.7)
        == is_taken(dtype)
    )


def test_a_remainder_that_pytorch_gets_wrong_by_position_is_right_everywhere():
    with accelerate():
        assert_same(torch.full((67,), 1e38) % 1e-3, torch.full((67,), 9.2319795e-05))


def test_real_division_is_taken_where_we_are_quicker():
    x = samples.random_values(torch.float32, (3000, 3))
    wide = samples.random_values(torch.float32, (300, 25))
    pixels = samples.random_values(torch.uint8, 5000)
    for operands in ((x, x[0]), (wide[:, :7], wide[0, :7]), (x.bfloat16(), 0.1), (pixels, 255)):
        assert assert_unchanged(operator.truediv, *operands) == is_taken(operands[0].dtype)
        assert assert_unchanged(
            lambda x, y: torch.div(x, y, rounding_mode=None), *operands
        ) == is_taken(operands[0].dtype)
    assert assert_unchanged(lambda: operator.itruediv(x.clone(), x[0])) == 1
    assert assert_unchanged(operator.truediv, x.cfloat(), x[0]) == 0


def test_layouts_on_which_we_could_lose_are_handed_on():
    square = samples.random_values(torch.float32, (70, 70))
    trunc = FORMS["div_ trunc"]
    for call in (operator.truediv, lambda x, y: torch.div(x, y, rounding_mode="trunc")):
        for operands in ((square, square), (square, square.T), (square.view(-1)[::2], 3)):
            assert assert_unchanged(call, *operands) == 0
        assert assert_unchanged(call, square.repeat(5, 1)[:, :8], 3) == 0
        assert assert_unchanged(call, square.bfloat16(), square) == 0
    integers = samples.random_values(torch.int64, (70, 70)).clamp(min=-(2**62))
    assert assert_unchanged(trunc, integers, integers.T) == 0
    assert assert_unchanged(trunc, integers.short(), integers.short().T | 1) == 0
    ones = torch.ones(70, 70, dtype=torch.uint16)
    with accelerate():
        assert torch.equal(trunc(ones, ones.T), ones)
    assert assert_unchanged(operator.mod, integers.view(-1)[::2], 7) == 1


def test_a_thin_lead_is_given_up_where_each_thread_has_little_to_do(set_threads):
    set_threads(2)
    x = samples.random_values(torch.bfloat16, 200_000)
    assert assert_unchanged(operator.truediv, x, x) == is_taken(x.dtype)
    assert assert_unchanged(operator.truediv, x[:40_000], x[:40_000]) == 0


def test_training_with_adam_keeps_its_bits():
    def train():
        torch.manual_seed(0)
        model = torch.nn.Sequential(torch.nn.Linear(3, 64), torch.nn.GELU(), torch.nn.Linear(64, 3))
        optimiser = torch.optim.Adam(model.parameters())
        for pixels in torch.randint(256, (5, 1000, 3), dtype=torch.uint8):
            colours = model(pixels / 255)
            (colours / colours.norm(dim=1, keepdim=True)).sum().backward()
            optimiser.step()
        return torch.nn.utils.parameters_to_vector(model.parameters())

    assert assert_unchanged(train) >= 10


def test_flat_real_division_is_handed_on():
    x = torch.tensor([7.0, 9.0])
    assert assert_unchanged(lambda: torch.div(x, 2, rounding_mode=None) / 2) == 0
    assert assert_unchanged(lambda: torch.div(x, 2, rounding_mode="round")) == 0


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32], ids=str)
def test_real_division_of_an_empty_expanded_tensor_returns(dtype):
    x = torch.empty(0, 1, 4, dtype=dtype).expand(0, 3, 4)
    for y in (x, torch.ones(4, dtype=dtype), 2):
        assert_unchanged(operator.truediv, x, y)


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
        taken, turns = 0, iter(range(100_000))
        while taken < 2000 and next(turns, None) is not None:
            with accelerate() as handle:
                stop.wait(0.0001)
            taken += handle.calls
        stop.set()
    assert [worker.result() for worker in workers] == [None] * 3
    assert taken >= 2000


def is_on():
    before = torch_divv3._C.calls_taken(torch_divv3._C.Switch.accelerate)
    torch.tensor([7]) // 2
    return torch_divv3._C.calls_taken(torch_divv3._C.Switch.accelerate) > before


@each("duplicate", [copy.copy, copy.deepcopy, lambda handle: pickle.loads(pickle.dumps(handle))])
def test_no_use_of_a_handle_corrupts_the_count(duplicate):
    handle = accelerate()
    twin = duplicate(handle)
    handle.remove()
    twin.remove()
    assert not is_on()
    with accelerate():
        twin.remove()
        assert is_on()
    with handle:
        with handle:
            pass
        assert is_on()
    assert not is_on()


@each("decorator", {"called": lambda function: accelerate()(function), "bare": accelerate})
def test_as_a_decorator(decorator):
    def generate():
        yield is_on()

    async def wait():
        return is_on()

    def fail():
        raise KeyError

    plain, generate, wait, fail = map(decorator, (is_on, generate, wait, fail))
    assert not is_on()
    assert (plain(), plain(), list(generate()), asyncio.run(wait())) == (True, True, [True], True)
    with pytest.raises(KeyError):
        fail()

    async def stream():
        yield (yield is_on())

    async def drain():
        values = decorator(stream)()
        return await anext(values), await values.asend("sent"), [value async for value in values]

    class Holder:
        static = decorator(staticmethod(is_on))
        bound = decorator(classmethod(lambda cls: is_on()))

    assert asyncio.run(drain()) == (True, "sent", [])
    assert Holder().static() and Holder.bound()
    assert (is_on(), plain.__name__) == (False, "is_on")


def test_another_librarys_kernel_keeps_running_and_pytorch_still_warns_of_it():
    source = """
        import os, torch, torch_divv3
        os.dup2(1, 2)
        def override(name):
            library.impl(name, lambda x, y: torch.tensor(42), "CPU")
        def results():
            x = torch.tensor([7.0])
            return [int(r) for r in (x // 2, x.cfloat() // 2, x % 2)]
        library = torch.library.Library("aten", "IMPL")
        torch_divv3.accelerate().remove()
        override("floor_divide")
        with torch_divv3.accelerate():
            print(results())
        print(results())
    """
    printed = run_python(source, forked=True)
    # PyTorch warns once in a process, and some builds do not get as far as this override.
    control = run_python(source.replace("torch_divv3.accelerate().remove()", "pass"), forked=True)
    warning = "Overriding a previously registered kernel"
    assert (warning in printed) == (warning in control)
    assert printed.endswith("[3, 42, 1]\n[42, 42, 1]\n")


def test_the_variable_accelerates_a_program_and_its_workers_without_an_import(
    entry_point, tmp_path
):
    program = tmp_path / "program.py"
    program.write_text(
        textwrap.dedent("""
        import sys, torch
        def taken(_):
            torch.tensor([7]) % 2
            ours = sys.modules.get("torch_divv3")
            return ours is not None and ours._C.calls_taken(ours._C.Switch.accelerate)
        if __name__ == "__main__":
            options = {"num_workers": 1, "multiprocessing_context": "spawn", "collate_fn": taken}
            print(taken(0), *torch.utils.data.DataLoader([0], **options))
    """)
    )
    assert python(program, TORCH_DIVV3_ACCELERATE="1", **entry_point) == "1 1\n"
    assert python(program, TORCH_DIVV3_ACCELERATE="0", **entry_point) == "False False\n"
    ours_first = "from torch_divv3 import _C; print(_C.is_enabled(_C.Switch.accelerate))"
    assert run_python(ours_first, TORCH_DIVV3_ACCELERATE="1", **entry_point) == "True\n"
    assert run_python(ours_first, TORCH_DIVV3_ACCELERATE="Yes", **entry_point) == "True\n"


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
