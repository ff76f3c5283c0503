"""The floating-point environment, and small stacks."""

from functools import partial

import oracle
import pytest
import samples
import torch
from float_states import UNUSUAL, float_state
from oracle import assert_same
from processes import run_python
from samples import each

from torch_divv3 import accelerate, div, div_v3, floor_divide, fmod, remainder

EXACT = {
    floor_divide: oracle.floor_divide,
    partial(div, rounding_mode="ceil"): oracle.ceil_divide,
    partial(div, rounding_mode="round"): oracle.round_divide,
    remainder: oracle.remainder,
    fmod: oracle.fmod,
}


@pytest.mark.kernels
@each("dtype", samples.ORDERED)
def test_integers_floors_and_remainders_ignore_the_environment(dtype):
    hard = samples.large_quotients if dtype.is_floating_point else samples.nearly_exact_pairs
    x, y = map(torch.cat, zip(samples.edge_pairs(dtype), hard(dtype, 2000), strict=True))
    for ours, right in EXACT.items():
        expected = right(x, y)
        for state in UNUSUAL:
            with float_state(state):
                result = ours(x, y)
            assert_same(result, expected)


def test_the_reported_cases():
    tiny, equal = torch.full((64,), 2.0**-110), torch.full((64,), 6321918, dtype=torch.int32)
    tenth = tiny * 0.1
    with float_state("flushing"), accelerate():
        assert floor_divide(tiny, tenth).tolist() == (tiny // tenth).tolist() == [9] * 64
    with float_state("downward"):
        assert div_v3(equal, equal, 2).tolist() == [1] * 64
        assert floor_divide(torch.tensor([-1e30]), torch.tensor([-1e-30])).isinf()


@pytest.mark.kernels
@each("state", UNUSUAL)
@each("dtype", [torch.float32, torch.float64])
def test_one_ieee_division_follows_the_callers_environment_on_every_thread(
    set_threads, state, dtype
):
    x, y = (samples.random_bits(dtype, 300_000, seed) for seed in (0, 1))
    usual = div(x, y)
    set_threads(1)
    with float_state(state):
        expected = x / y
    set_threads(3)
    with float_state(state):
        result, still_set = div(x, y), x[:1000] / y[:1000]
    assert_same(result, expected)
    assert_same(still_set, expected[:1000])
    assert not torch.equal(result.nan_to_num(), usual.nan_to_num())


def test_workers_that_kept_an_unusual_environment():
    source = """
        import oracle, samples, torch, torch_divv3
        from float_states import inherited_float_state
        torch.set_num_threads(3)
        with inherited_float_state("downward"):
            torch.ones(2**20).neg_()
        x, y = samples.nearly_exact_pairs(torch.int32, 200_000)
        oracle.assert_same(torch_divv3.floor_divide(x, y), oracle.divide(x, y, 2))
        points = torch.rand(100_000, 3)
        oracle.assert_same(torch_divv3.div(points, points[0]), oracle.divide(points, points[0]))
        expected = points / points[0]
        with torch_divv3.accelerate() as handle:
            oracle.assert_same(points / points[0], expected)
        # LLVM's OpenMP hands the caller's environment to its workers, and GNU's does not.
        print(handle.calls == torch.equal(expected, oracle.divide(points, points[0])))
    """
    assert run_python(source, forked=True) == "True\n"


def test_a_thread_with_a_stack_of_64_kib():
    source = """
        import os, threading, torch, torch_divv3
        def work():
            for dtype in (torch.float32, torch.bfloat16, torch.complex128):
                x, y = (torch.ones(300, 300, dtype=dtype, requires_grad=True) for _ in "xy")
                for divide in (torch_divv3.div_v3, torch_divv3.div):
                    divide(x, y.T).sum().abs().backward()
            integers = torch.ones(300, 300, dtype=torch.int32)
            torch_divv3.remainder(integers.T, integers[:, ::2].repeat(1, 2).T, out=integers.clone())
            print(torch_divv3.divmod(integers.T, integers.half())[0].sum(dtype=torch.int64))
        torch.ones(1, requires_grad=True).backward(torch.ones(1))  # which imports modules
        threading.stack_size(max(64 * 1024, os.sysconf("SC_THREAD_STACK_MIN")))  # more on Arm
        threading.Thread(target=work).start()
    """
    assert run_python(source, forked=True) == "tensor(90000)\n"
