"""Which calls the Triton kernels take on the stand-in's chips, and what exact() then costs."""

import itertools
import operator
from functools import partial

import pytest
import torch
from npu.npu_support import CHIP, cost_of
from on_triton.support import DTYPES, FLOAT_FUNCTIONS, FLOATS, FUNCTIONS, stand_in_only
from processes import ROOT
from samples import each

import torch_divv3
from torch_divv3._self_check.npu.comparison import expected_of_torch_npu
from torch_divv3._table.operands import name_of
from torch_divv3._triton import launch, switch

pytestmark = [stand_in_only, pytest.mark.usefixtures("switched_on", "trusted")]


@pytest.fixture(autouse=True)
def no_kernel_runs(monkeypatch):
    """An interpreter's copies would count as kernels."""
    monkeypatch.setattr(launch, "_start", lambda *_: True)
    monkeypatch.setattr(launch, "_span", lambda tensor, _: tensor)


def operands(dtype):
    x = torch.ones(2, 6, 64, dtype=dtype).npu()
    pairs = [(x, y) for y in (x, 7, 64, -1, torch.tensor(7), x[0, 0], x[0, :, :1].contiguous())]
    pairs += [
        (7, x),
        (x[..., :9], 7),
        (x[..., ::2], 7),
        (x.mT, x.mT),
        (x[:, :, :6], x[:, :, :6].mT),
    ]
    return [(x, y) for x, y in pairs if dtype.is_signed or not isinstance(y, int) or y > 0]


def with_triton(call, *arguments):
    """Its kernels, and how many of them are Triton's."""
    before = switch.launches
    cost = cost_of(call, *arguments)
    ours = switch.launches - before
    return cost._replace(kernels=cost.kernels + ["Triton"] * ours), ours


@each("dtype", DTYPES + FLOATS)
def test_a_kernel_takes_just_the_calls_for_which_it_saves_a_launch_or_the_ai_cpu(dtype):
    names = FLOAT_FUNCTIONS if dtype in FLOATS else FUNCTIONS
    functions = {name: FUNCTIONS[name][1] for name in names} | {"divmod": torch_divv3.divmod}
    functions |= {
        mode: partial(torch_divv3.div_v3, mode=mode) for mode in range(3) if dtype in DTYPES
    }
    wrong = []
    for name, (index, (x, y)) in itertools.product(functions, enumerate(operands(dtype))):
        if name in range(3) and not (torch.is_tensor(x) and getattr(y, "dtype", dtype) == dtype):
            continue
        with switch.switched("npu", on=False):
            usual = cost_of(functions[name], x, y)
        cost, ours = with_triton(functions[name], x, y)
        is_dense = all(n.is_contiguous() for n in (x, y) if torch.is_tensor(n))
        saves = len(cost.kernels) < len(usual.kernels) or usual.uses_ai_cpu
        if (ours and not saves) or (is_dense and len(cost.kernels) > 1):
            wrong.append((name, index, usual.kernels, cost.kernels))
    assert wrong == []


@each("dtype", DTYPES + FLOATS)
def test_exact_adds_no_kernel_and_spares_the_ai_cpu(dtype):
    calls = {"//": operator.floordiv, "%": operator.mod, "fmod": torch.fmod}
    wrong = []
    for name, (index, (x, y)) in itertools.product(calls, enumerate(operands(dtype))):
        if name == "fmod" and not (torch.is_tensor(x) and getattr(y, "is_npu", True)):
            continue
        is_refused = expected_of_torch_npu(name, dtype, [y]) == "refused"
        plain = None if is_refused else cost_of(calls[name], x, y)
        with torch_divv3.exact():
            cost = with_triton(calls[name], x, y)[0]
        if cost.uses_ai_cpu or (plain and len(cost.kernels) > len(plain.kernels)):
            wrong.append((name, index, plain and plain.kernels, cost.kernels))
    assert wrong == []


@each("dtype", DTYPES + FLOATS)
def test_one_launch_needs_no_memory_but_its_results(dtype):
    x = torch.ones(16_384, dtype=dtype).npu()
    assert cost_of(torch_divv3.divmod, x, x).peak_bytes // len(x) == 2 * dtype.itemsize
    if dtype in DTYPES:
        cost = with_triton(partial(torch_divv3.unravel_index, shape=(3, 5, 7)), x)[0]
        assert (cost.kernels, cost.peak_bytes // len(x)) == (["Triton"], 3 * 8)


def cell(cost, elements):
    return f"{len(cost.kernels)}{'†' * cost.uses_ai_cpu} ({cost.peak_bytes // elements} B)"


def rows_for_the_manual():
    dtypes = torch.int32, torch.int64, torch.float32, torch.float16, torch.bfloat16
    for (name, call), dtype in itertools.product(
        {"//": operator.floordiv, "%": operator.mod}.items(), dtypes
    ):
        x = torch.ones(16_384, dtype=dtype).npu()
        for y in (x, 0.1, 2) if dtype.is_floating_point else (x, 7):
            verdict = expected_of_torch_npu(name, dtype, [y])
            plain = cell(cost_of(call, x, y), len(x))
            with torch_divv3.exact():
                one_launch = cell(with_triton(call, x, y)[0], len(x))
                with switch.switched("npu", on=False):
                    usual = cell(cost_of(call, x, y), len(x))
            if verdict != "exact":
                written = f"`x {name} {'y' if y is x else y}`"
                yield f"| {written} | {name_of(dtype)} | {plain} | {one_launch} | {usual} |"
            else:
                assert plain == one_launch == usual


def test_the_manual_states_the_measured_costs():
    table = (ROOT / "docs" / "npu.md").read_text().split(f"### On a {CHIP}\n")[1].split("\n#")[0]
    assert [row for row in table.splitlines() if row.startswith("| `")] == list(
        rows_for_the_manual()
    )
