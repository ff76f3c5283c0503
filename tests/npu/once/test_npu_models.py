"""Whole programs on the stand-in, where what does not divide runs on the CPU's kernels."""

import pytest
import torch
import torch_npu
from fake_cann import control, programs
from npu_support import FRACTAL_NZ, launches, needs_capture, stand_in_only
from processes import python

pytestmark = stand_in_only


@pytest.mark.parametrize("program", programs.PROGRAMS)
def test_a_program_gives_the_cpu_s_results(program):
    programs.check(program)


@pytest.mark.parametrize(
    ("chip", "task_queue"),
    [("Ascend910B1", "2"), ("Ascend950PR_9599", "0")],
)
def test_so_does_a_script_that_imports_nothing_of_ours(chip, task_queue):
    printed = python(
        "-m", programs.__name__, FAKE_CANN_CHIP=chip, TASK_QUEUE_ENABLE=task_queue, forked=True
    )
    assert printed.split() == [program.__name__ for program in programs.PROGRAMS]


def test_a_compiled_model_and_its_gradients():
    def program(device):
        model = programs.Model().to(device)
        call = model if device == "cpu" else torch.compile(model, backend="aot_eager")
        scores = call(torch.randint(1000, (2, 4)).to(device))
        return scores, torch.autograd.grad(scores.square().sum(), list(model.parameters()))

    programs.check(program)
    torch.compiler.reset()


def test_divisions_reach_cann_and_the_rest_neither_launch_nor_wait():
    x = torch.arange(1.0, 5.0, device="npu")
    with launches() as names:
        before = control.synchronisations()
        y = (x.abs() // x.flip(0)).exp()
        torch.true_divide(y, x, out=y)
        torch._foreach_div([y.sqrt() % x], [x.sin().fmod(x)])
        assert control.synchronisations() == before
    assert names == ["FloorDivide", "Div", "RemainderTensorTensor", "FmodTensor", "Div"]


def test_a_device_that_is_not_current():
    result = (torch.arange(3, device="npu:1") - 1).abs()
    assert (result.tolist(), result.device.index, torch.npu.current_device()) == ([1, 0, 1], 1, 0)


@pytest.mark.parametrize("device", ["cpu", "npu:1"])
def test_a_mix_of_devices_is_refused(device):
    with pytest.raises(RuntimeError, match="same device"):
        torch.maximum(torch.ones(2, device="npu:0"), torch.ones(2, device=device))


def test_a_private_format_is_refused(private_formats):
    with pytest.raises(RuntimeError, match="private format"):
        torch_npu.npu_format_cast(torch.ones(4, 4).npu(), FRACTAL_NZ).abs()


def test_an_npu_generator_advances_and_repeats():
    def draw():
        return torch.rand(4, device="npu", generator=generator).tolist()

    generator = torch.Generator("npu").manual_seed(1)
    first, second = draw(), draw()
    generator.manual_seed(1)
    assert draw() == first != second


@needs_capture
def test_a_graph_writes_in_place_only_on_replay():
    table, ids = torch.eye(3, device="npu"), torch.tensor([[0, 2]]).npu()
    totals, graph = torch.zeros(1, 3, device="npu"), torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        bags = torch.nn.functional.embedding_bag(ids, table, mode="sum")
        totals.index_add_(0, ids[0, :1], bags)
    assert totals.tolist() == [[0, 0, 0]]
    graph.replay()
    graph.replay()
    assert totals.tolist() == [[2, 0, 2]]


def test_experts_are_counted_as_in_transformers():
    chosen = torch.tensor([3, 0, 3, 1], dtype=torch.int32).npu()
    counts = torch.histc(chosen, bins=4, min=0, max=3)
    assert (counts.dtype, counts.tolist()) == (torch.int32, [1, 1, 0, 2])
