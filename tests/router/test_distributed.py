"""DTensor on two gloo processes. Each rank runs every check and reports how each one went."""

import itertools
import json
import os
import subprocess
import sys
import traceback
from datetime import timedelta
from pathlib import Path

import pytest
import torch
import torch.distributed as dist
from releases import has
from torch.distributed.tensor import (
    DTensor,
    Partial,
    Replicate,
    Shard,
    distribute_tensor,
    init_device_mesh,
)
from torch.distributed.tensor.debug import CommDebugMode

import torch_divv3
import torch_divv3.distributed
from torch_divv3 import Mode

RANKS = 2
CHECKS = {}
OPERATORS = (
    torch_divv3.real_div,
    torch_divv3.greater,
    torch_divv3.div_v3,
    lambda x, y, **out: torch_divv3.div_v3(x, y, Mode.TRUNC, **out),
    lambda x, y, **out: torch_divv3.div_v3(x, y, Mode.FLOOR, **out),
    torch_divv3.div,
    torch_divv3.div_no_nan,
    torch_divv3.floor_divide,
    torch_divv3.remainder,
    torch_divv3.fmod,
    lambda x, y, **out: torch_divv3.div(x, y, rounding_mode="ceil", **out),
    lambda x, y, **out: torch_divv3.div(x, y, rounding_mode="round", **out),
)


def check(function):
    CHECKS[function.__name__] = function
    return function


def values(*shape, dtype=torch.float32):
    """Never zero, and the same on every rank."""
    return (torch.randint(-20, 20, shape) * 2 + 1).to(dtype)


def spread(tensor, mesh, *placements):
    return distribute_tensor(tensor.clone(), mesh, placements, src_data_rank=None)


def partial(whole, mesh, reduction="sum"):
    """Two unequal terms, one on each rank, that reduce to `whole`."""
    term = values(*whole.shape, dtype=whole.dtype)
    total = whole if reduction == "sum" else whole * RANKS
    local = term if dist.get_rank() == 0 else total - term
    return DTensor.from_local(local, mesh, [Partial(reduction)])


def without_communication(function, *args, **kwargs):
    with CommDebugMode() as communication:
        result = function(*args, **kwargs)
    assert communication.get_total_counts() == 0
    return result


def assert_holds(distributed, expected, *placements):
    assert not placements or distributed.placements == placements
    torch.testing.assert_close(distributed.full_tensor(), expected, rtol=0, atol=0)


@check
def shards_divide_without_communication(mesh):
    layouts = (
        ((5, 4), Shard(0), (5, 4), Shard(0), Shard(0)),
        ((5, 4), Shard(1), (5, 4), Replicate(), Shard(1)),
        ((5, 4), Shard(1), (4,), Shard(0), Shard(1)),
        ((5, 4), Shard(0), (4,), Replicate(), Shard(0)),
        ((5, 4), Shard(1), (5, 1), Replicate(), Shard(1)),
        ((1, 4), Replicate(), (3, 5, 1), Shard(1), Shard(1)),
        ((5, 4), Shard(0), (), Replicate(), Shard(0)),
        ((5, 4), Replicate(), (5, 4), Replicate(), Replicate()),
    )
    for dtype in (torch.float32, torch.int64):
        for x_shape, x_place, y_shape, y_place, result_place in layouts:
            x, y = values(*x_shape, dtype=dtype), values(*y_shape, dtype=dtype)
            for operator in OPERATORS:
                result = without_communication(
                    operator, spread(x, mesh, x_place), spread(y, mesh, y_place)
                )
                assert_holds(result, operator(x, y), result_place)


@check
def a_scalar_dividend_is_taken_as_written(mesh):
    for x, y in ((86399999.0, values(5, 4, dtype=torch.int32)), (70001, values(5, 4).half())):
        for operator in (torch_divv3.floor_divide, torch_divv3.remainder, torch_divv3.div):
            result = without_communication(operator, x, spread(y, mesh, Shard(1)))
            assert_holds(result, operator(x, y), Shard(1))
        with torch_divv3.exact():
            assert_holds(x / spread(y, mesh, Shard(1)), torch_divv3.div(x, y), Shard(1))


@check
def a_scalar_by_a_partial_sum_divides_the_whole_sum(mesh):
    whole = torch.full((3,), 41.0)
    with torch_divv3.exact():
        assert_holds(41 / partial(whole, mesh), torch.ones(3), Replicate())


@check
def numbers_divide_without_communication(mesh):
    x = values(5, 4)
    for operator in OPERATORS:
        for number in (3, 0.1):
            result = without_communication(operator, spread(x, mesh, Shard(1)), number)
            assert_holds(result, operator(x, number), Shard(1))


@check
def mismatched_shards_are_redistributed(mesh):
    x, y = values(6, 4), values(6, 4)
    for operator in OPERATORS:
        assert_holds(operator(spread(x, mesh, Shard(0)), spread(y, mesh, Shard(1))), operator(x, y))
        row = spread(y[0], mesh, Shard(0))
        assert_holds(operator(spread(x, mesh, Shard(0)), row), operator(x, y[0]))


@check
def a_partial_dividend_stays_partial_in_real_division(mesh):
    x, y = values(5, 4), torch.tensor([0.5, 2.0, -4.0, 8.0])
    for reduction in ("sum", "avg") if has("gloo's averages and maxima") else ("sum",):
        for operator in (torch_divv3.div_v3, torch_divv3.real_div):
            for divisor, whole in ((spread(y, mesh, Replicate()), y), (4, 4)):
                result = without_communication(operator, partial(x, mesh, reduction), divisor)
                assert_holds(result, x / whole, Partial(reduction))


@check
def other_partial_operands_are_reduced_first(mesh):
    for dtype in (torch.float32, torch.int64):
        x, y = values(5, 4, dtype=dtype), values(5, 4, dtype=dtype)
        for operator in OPERATORS:
            assert_holds(operator(spread(x, mesh, Replicate()), partial(y, mesh)), operator(x, y))
            # Real division of floats goes first, so a strategy cached for it would show.
            assert_holds(operator(partial(x, mesh), 4), operator(x, 4))


@check
def in_place_and_out_keep_their_placement(mesh):
    x, y = values(5, 4), values(4)
    for divisor, whole in ((spread(y, mesh, Replicate()), y), (3, 3)):
        target = spread(x, mesh, Shard(1))
        assert without_communication(torch.ops.cann.div_v3_, target, divisor, 2) is target
        assert_holds(target, torch_divv3.div_v3(x, whole, 2), Shard(1))
        for operator in OPERATORS if has("out= of DTensor") else ():
            expected = operator(x, whole)
            for dividend_place in (Shard(0), Shard(1)):
                out = spread(torch.zeros_like(expected), mesh, Shard(0))
                assert operator(spread(x, mesh, dividend_place), divisor, out=out) is out
                assert_holds(out, expected, Shard(0))


@check
def gradients_match_one_process(mesh):
    for dtype in (torch.float64, torch.bfloat16):
        for y_shape, y_place in (((5, 4), Shard(0)), ((4,), Replicate())):
            for mode in Mode:
                x, y = values(5, 4, dtype=dtype), values(*y_shape, dtype=dtype)
                weights = values(5, 4, dtype=dtype)
                whole = (x.clone().requires_grad_(), y.clone().requires_grad_())
                expected = torch.autograd.grad(torch_divv3.div_v3(*whole, mode), whole, weights)
                leaves = (
                    spread(x, mesh, Shard(0)).requires_grad_(),
                    spread(y, mesh, y_place).requires_grad_(),
                )
                result = torch_divv3.div_v3(*leaves, mode)
                gradients = without_communication(
                    torch.autograd.grad, result, leaves, spread(weights, mesh, Shard(0))
                )
                for gradient, wanted in zip(gradients, expected, strict=True):
                    # A broadcast divisor's gradient is rounded once on each rank.
                    error = torch.finfo(dtype).eps * 4 * wanted.abs().max().item()
                    torch.testing.assert_close(gradient.full_tensor(), wanted, rtol=0, atol=error)


@check
def the_drop_in_takes_any_placement(mesh):
    x = values(6, 4, dtype=torch.int64)
    operands = [spread(x, mesh, place) for place in (Shard(0), Shard(1), Replicate())]
    operands.append(partial(x, mesh))
    if has("gloo's averages and maxima"):
        operands.append(DTensor.from_local(x, mesh, [Partial("max")]))
    for operand in operands:
        for left, right in (
            (operand, 7),
            (operand, 5),  # a cached strategy must not bring its own number along
            (100, operand),
            (operand, torch.tensor(7)),
            (operand, operands[0]),
        ):
            wholes = [x if isinstance(side, DTensor) else side for side in (left, right)]
            for got, whole in zip(
                torch_divv3.divmod(left, right), torch_divv3.divmod(*wholes), strict=True
            ):
                assert_holds(got, whole)
            assert_holds(
                torch_divv3.div(left, right, rounding_mode="trunc"),
                torch.div(*wholes, rounding_mode="trunc"),
            )
        found = torch_divv3.unravel_index(operand.abs(), (9, 5))
        for got, whole in zip(found, torch.unravel_index(x.abs(), (9, 5)), strict=True):
            assert_holds(got, whole)


@check
def the_drop_ins_gradients_match_one_process(mesh):
    x, y = values(5, 4), values(4) - 1
    for operator in (torch_divv3.remainder, torch_divv3.div_no_nan, torch_divv3.div):
        whole = [t.clone().requires_grad_() for t in (x, y)]
        leaves = (
            spread(x, mesh, Shard(1)).requires_grad_(),
            spread(y, mesh, Replicate()).requires_grad_(),
        )
        found = (torch.autograd.grad(operator(*pair).sum(), pair) for pair in (leaves, whole))
        for gradient, wanted in zip(*found, strict=True):
            torch.testing.assert_close(gradient.full_tensor(), wanted, equal_nan=True)


@check
def reshape_keeps_the_shards(mesh):
    x = values(6, 4)
    result = without_communication(torch_divv3.reshape, spread(x, mesh, Shard(0)), [6, 2, -1])
    assert_holds(result, x.view(6, 2, 2), Shard(0))


@check
def a_mesh_may_have_two_dimensions(_):
    mesh = init_device_mesh("cpu", (RANKS, 1))
    x, y = values(5, 4), values(4)
    result = without_communication(
        torch_divv3.div_v3,
        spread(x, mesh, Shard(0), Shard(1)),
        spread(y, mesh, Replicate(), Shard(0)),
        Mode.FLOOR,
    )
    assert_holds(result, torch.floor(x / y), Shard(0), Shard(1))


@check
def shards_trace_into_one_graph(mesh):
    def chain(x, y):
        return torch_divv3.div_v3(torch_divv3.real_div(x, y), 0.5, Mode.FLOOR)

    x, y = values(6, 4), values(4)
    compiled = torch.compile(chain, backend="aot_eager", fullgraph=True)
    result = compiled(spread(x, mesh, Shard(0)), spread(y, mesh, Replicate()))
    assert_holds(result, chain(x, y), Shard(0))


@check
def a_zero_divisor_raises_on_the_rank_that_holds_it(mesh):
    x, y = (spread(torch.tensor(v), mesh, Shard(0)) for v in ([6, 6], [3, 0]))
    if dist.get_rank() == 0:
        assert torch_divv3.div_v3(x, y).to_local().tolist() == [2]
    else:
        with pytest.raises(RuntimeError, match="ZeroDivisionError"):
            torch_divv3.div_v3(x, y)


def run_rank(rank, folder):
    dist.init_process_group(
        "gloo",
        init_method=(folder / "store").as_uri(),
        rank=rank,
        world_size=RANKS,
        timeout=timedelta(seconds=60),
    )
    mesh = init_device_mesh("cpu", (RANKS,))
    outcomes = {}
    for name, function in CHECKS.items():
        torch.manual_seed(0)
        try:
            function(mesh)
            outcomes[name] = "passed"
        except (Exception, pytest.fail.Exception):
            outcomes[name] = traceback.format_exc()
    (folder / f"{rank}.json").write_text(json.dumps(outcomes))
    dist.barrier()
    dist.destroy_process_group()


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranks")
    environment = os.environ | {
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    ranks = [
        subprocess.Popen([sys.executable, __file__, str(rank), folder], env=environment)
        for rank in range(RANKS)
    ]
    try:
        assert [process.wait(timeout=300) for process in ranks] == [0] * RANKS
    finally:
        for process in ranks:
            process.kill()
    return [json.loads((folder / f"{rank}.json").read_text()) for rank in range(RANKS)]


def test_on_both_ranks(outcomes):
    """One test, or each of pytest's workers would start the ranks again."""
    for outcome, name in itertools.product(outcomes, CHECKS):
        assert outcome[name] == "passed", outcome[name]


if __name__ == "__main__":
    run_rank(int(sys.argv[1]), Path(sys.argv[2]))
