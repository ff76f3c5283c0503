"""When the kernels are on, the trial before a kernel's first use, and captures."""

import warnings
from unittest import mock

import pytest
import torch
from on_triton.driver import LAYOUTS, call_in_layout
from on_triton.support import DEVICE, assert_equal, hard_tensors, kernels_started, stand_in_only
from processes import run_python
from samples import each

from torch_divv3 import divmod, exact, floor_divide, remainder, unravel_index
from torch_divv3._triton import calls, floats, launch, switch

pytestmark = pytest.mark.usefixtures("switched_on", "nothing_tried")


@pytest.fixture
def starts(monkeypatch):
    """For each launch, all that Triton would compile the kernel for."""
    found, start = [], launch._start

    def recorded(kernel, tensor, tiles, arguments):
        compiled_for = [getattr(n, "dtype", n) for n in arguments if not isinstance(n, int)]
        found.append((kernel, *compiled_for))
        return start(kernel, tensor, tiles, arguments)

    monkeypatch.setattr(launch, "_start", recorded)
    return found


@each("layout", LAYOUTS)
@each("dtype", [torch.int16, torch.float16])
def test_the_kernel_that_is_tried_is_the_one_that_is_used(dtype, layout, starts):
    call = call_in_layout(layout, dtype)
    call()
    assert (len(starts) > 2, len(set(starts))) == (True, 1)
    starts.clear()
    call()
    assert len(starts) == 1


def test_a_trial_changes_nothing_that_a_program_can_see():
    x = torch.tensor([7.5], dtype=torch.float16).to(DEVICE)
    state = torch.get_rng_state()
    with kernels_started(1), torch.device(DEVICE), exact(), warnings.catch_warnings():
        warnings.simplefilter("error")
        assert (x // 0.1).item() == 74
    assert torch.equal(state, torch.get_rng_state())


def test_a_wrong_kernel_is_left_out_after_one_warning_and_the_others_stay(monkeypatch):
    step = floats._step
    monkeypatch.setattr(floats, "_step", lambda r, k, b, inverse: step(r, k, b, inverse * 1.01))
    x, y = hard_tensors(torch.float32, 500)
    with pytest.warns(match="leaves out a Triton kernel.*differ") as caught:
        for _ in range(2):
            assert_equal(floor_divide(x.to(DEVICE), y.to(DEVICE)), floor_divide(x, y))
    before = switch.launches
    remainder(torch.ones(3, dtype=torch.int32).to(DEVICE), 7)
    assert (len(caught), switch.launches - before) == (1, 1)


def test_a_kernel_that_writes_past_its_result_is_left_out(monkeypatch):
    start = launch._start

    def one_too_many(kernel, tensor, tiles, arguments):
        tensor.as_strided([1], [1], 0).fill_(0)
        return start(kernel, tensor, tiles, arguments)

    monkeypatch.setattr(launch, "_start", one_too_many)
    with pytest.warns(match="gave 0, not 99"):
        assert remainder(torch.tensor([9], dtype=torch.int32).to(DEVICE), 7).item() == 2


def test_a_wrong_unravel_index_is_left_out(monkeypatch):
    unravel = launch.unravel
    monkeypatch.setattr(launch, "unravel", lambda at, shape, out: unravel(at, shape[::-1], out))
    with pytest.warns(match="unravel_index"):
        assert [n.item() for n in unravel_index(torch.tensor([4]).to(DEVICE), (2, 3))] == [1, 1]


def test_a_triton_that_fails_gives_one_warning_and_the_usual_route(monkeypatch):
    monkeypatch.setattr(launch, "_start", mock.Mock(side_effect=OSError("no_such_compiler")))
    x = hard_tensors(torch.int32, 100)[0]
    with pytest.warns(match="TORCH_DIVV3_TRITON.*no_such_compiler") as caught:
        for _ in range(2):
            assert_equal(floor_divide(x.to(DEVICE), 7), floor_divide(x, 7))
            assert unravel_index(torch.tensor([5]).to(DEVICE), (2, 3))[1].item() == 2
    assert len(caught) == 1


@stand_in_only
@each("was_tried", [False, True])
def test_a_capture_never_tries_a_kernel_or_runs_an_interpreter(was_tried, starts):
    x, values = torch.zeros(50, dtype=torch.int32).npu(), hard_tensors(torch.int32, 50)[0]
    if was_tried:
        divmod(x, 7)
    verdicts, graph = dict(calls.verdicts), torch.npu.NPUGraph()
    starts.clear()
    with torch.npu.graph(graph):
        results = *divmod(x, 7), *unravel_index(x, (2**20, 2**20))
    assert (starts, calls.verdicts) == ([], verdicts)
    x.copy_(values)
    graph.replay()
    assert_equal(results[1], values % 7)
    assert_equal(results[3], (values % 2**20).long())


@stand_in_only
@each(
    "value, hidden, outcome",
    [("", 0, "2 0"), ("0", 0, "0 0"), ("Yes", 0, "2 0"), ("", 1, "0 0"), ("1", 1, "0 1")],
)
def test_the_variable(value, hidden, outcome):
    printed = run_python(
        f"""
        import sys, warnings
        if {hidden}:
            sys.modules["triton"] = sys.modules["triton.language"] = None
        import torch, torch_divv3, torch_npu
        x = torch.tensor([2**24 + 1], dtype=torch.int32).npu()
        with torch_divv3.exact():
            x.long() // 7, x.float() / 3, x.cpu() % 7, x % 64
        assert sys.modules.get("triton") is None
        with warnings.catch_warnings(record=True) as caught:
            warnings.filterwarnings("always", ".*TORCH_DIVV3_TRITON")
            assert [torch_divv3.remainder(x, 3).item() for _ in range(2)] == [2, 2]
        print(torch_divv3._triton.switch.launches, len(caught))
        """,
        TORCH_DIVV3_TRITON=value,
        TORCH_DEVICE_BACKEND_AUTOLOAD="0",
    )
    assert printed.strip() == outcome


@each("default", [torch.bfloat16, torch.float64])
@each("dtype", [torch.int32, torch.float32])
def test_a_trial_ignores_the_default_dtype(default, dtype):
    x, before = torch.tensor([5, 9], dtype=dtype).to(DEVICE), switch.launches
    torch.set_default_dtype(default)
    try:
        results = floor_divide(x, x), remainder(x, 7)
    finally:
        torch.set_default_dtype(torch.float32)
    assert ([each.tolist() for each in results], switch.launches) == ([[1, 1], [5, 2]], before + 2)
