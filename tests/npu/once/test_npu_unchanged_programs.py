"""Whole programs under exact(), each compared with its run on the CPU."""

import sys
from unittest import mock

import pytest
import torch
from fake_cann import control
from npu_support import CHIP, assert_matches, needs_capture, stand_in_only
from processes import ROOT, run_python

from examples import hashed_recommender, paged_attention
from torch_divv3 import exact, floor_divide


@pytest.fixture(autouse=True)
def fresh_compiler():
    yield
    torch.compiler.reset()


@pytest.mark.parametrize("backend", [None, "aot_eager"])
@pytest.mark.parametrize("example", [hashed_recommender, paged_attention])
def test_the_examples_are_wrong_on_a_910b_and_right_under_exact(example, backend):
    right = example.run("cpu")
    assert torch.allclose(example.run("npu", backend), right, atol=1e-5) == (CHIP == "950")
    with exact():
        torch.testing.assert_close(example.run("npu", backend), right, atol=1e-4, rtol=1e-4)


@stand_in_only
@pytest.mark.parametrize(
    ("first", "chip"), [("torch", "Ascend950PR_9599"), ("torch_npu", "Ascend910B1")]
)
def test_the_variable_works_whichever_is_imported_first(first, chip):
    source = f"""
        import site
        site.addpackage({str(ROOT)!r}, "torch_divv3.pth", None)  # as if it were installed
        import {first}, torch, torch_npu
        ids = torch.tensor([1301049985], dtype=torch.int32).npu()
        ones = torch.ones(1).npu()
        print((ids % 1009).item(), (ones.char() % 16).item(), (ones // 0.1).item())
    """
    printed = run_python(source, TORCH_DIVV3_EXACT="1", FAKE_CANN_CHIP=chip)
    assert printed.split()[-3:] == [str(1301049985 % 1009), "1", "9.0"]


def hashes(ids, phases):
    ids %= 1009
    return ids // 7, phases // 0.1, torch.fmod(phases, 7)


@pytest.mark.parametrize(
    "backend",
    [
        "eager",
        "aot_eager",
        *(pytest.param(b, marks=needs_capture) for b in ("npugraph_ex", "npugraphs")),
    ],
)
def test_every_back_end_gives_the_cpus_values(backend):
    compiled = torch.compile(hashes, backend=backend, fullgraph=True)
    ids, phases = torch.tensor([1301049985, -7], dtype=torch.int32), torch.tensor([1.0, 1e9])
    compiled(ids.npu(), phases.npu())  # so that there is code from before the switch
    with exact():
        for step in range(4):
            torch.compiler.npugraph_mark_step_begin()
            results = compiled((ids + step).npu(), phases.npu())
            for got, right in zip(results, hashes(ids + step, phases), strict=True):
                assert_matches(got, right)


def test_compiled_code_keeps_torch_npus_strides_and_takes_its_wide_divisors():
    x = torch.tensor([[1301049985, -7], [5, 200]], dtype=torch.int32).npu()
    compiled = torch.compile(lambda x, y: x.t() // y, backend="aot_eager", dynamic=True)
    with exact():
        for y in (5, 2**32, torch.tensor(2**32)):
            assert compiled(x, y).view(-1).tolist() == [
                n // int(y) for n in (1301049985, 5, -7, 200)
            ]


def test_ge_mode_finds_a_refusal_in_place_of_each_rounded_division():
    if control.IS_ACTIVE:
        # The stand-in has no GE. TorchAir's choice of a converter is Python, and is the real one.
        sys.modules["torchair.core._torchair"] = mock.MagicMock()
    from torch._dynamo.backends.common import aot_autograd
    from torchair._ge_concrete_graph.fx2ge_converter import get_or_auto_gen_converter

    def convert(graph, inputs):
        (node,) = [node for node in graph.graph.nodes if node.op == "call_function"]
        get_or_auto_gen_converter(node.target)(None, None)

    with exact(), pytest.raises(Exception, match=r"GE mode.*npugraph_ex"):
        torch.compile(lambda x: x % 7, backend=aot_autograd(fw_compiler=convert))(
            torch.ones(2).npu()
        )


def test_a_model_with_div_v3_trains_as_on_the_cpu():
    def losses(device):
        torch.manual_seed(0)
        layer, scale = torch.nn.Linear(4, 2).to(device), torch.ones(2).to(device).requires_grad_()
        x, target = torch.randn(16, 4).to(device), torch.randn(16, 2).to(device)
        optimizer = torch.optim.Adam([*layer.parameters(), scale], lr=0.05)
        for _ in range(8):
            optimizer.zero_grad()
            loss = (torch.ops.cann.div_v3(layer(x), scale) - target).square().mean()
            loss.backward()
            optimizer.step()
            yield loss.item()

    with exact():
        found = list(losses("npu"))
    assert found == pytest.approx(list(losses("cpu")), rel=1e-4) and found[-1] < found[0]


def test_gradcheck_with_leaves_on_the_npu():
    x, y = (
        torch.tensor(values, dtype=torch.float64).npu().requires_grad_()
        for values in ([[7.3, -2.1]], [[1.7], [0.9]])
    )
    with exact():
        for function in (torch.ops.cann.div_v3, torch.remainder, torch.fmod):
            assert torch.autograd.gradcheck(function, (x, y))
        assert floor_divide(x, y).tolist() == (x // y).tolist()
