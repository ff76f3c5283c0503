"""A spread of tests/support/tracers.py. tests/exhaustive has all of it."""

import pytest
import torch
import tracers
from processes import run_python
from releases import has, needs_torchscript
from samples import each

import torch_divv3

_QUICK = ("fx", "jit.trace", "jit.script")


@each("dtype", [torch.int32, torch.float32])
@each("tracer", list(tracers.LACKS))
def test_eagers_bits(tracer, dtype, tmp_path):
    tracers.check(tracer, dtype, tmp_path, every=1 if tracer in _QUICK else 12)


def test_the_matrix_has_every_public_function():
    texts = " ".join(tracers.cells("inductor", torch.int32, every=12))
    functions = {*torch_divv3.__all__, "divmod"} - {"Mode", "accelerate", "exact", "cpu_capability"}
    assert [name for name in functions if f"{name}(" not in texts] == []


def with_out(x, out, mask):
    torch_divv3.remainder(x, x.shape[0], out=out)
    return torch_divv3.greater(out, x.shape[0] - 3, out=mask)


@each("tracer", ["symbolic_trace", *(["trace", "script"] if has("TorchScript") else [])])
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_out(tracer):
    def arguments(length):
        return torch.arange(length).int() * 7, torch.zeros(length).int(), torch.zeros(length).bool()

    run = {
        "symbolic_trace": lambda: torch.fx.symbolic_trace(with_out),
        "trace": lambda: torch.jit.trace(with_out, arguments(3)),
        "script": lambda: torch.jit.script(with_out),
    }[tracer]()
    x, out, mask = arguments(5)
    run(x, out, mask)
    assert (out.tolist(), mask.tolist()) == ([0, 2, 4, 1, 3], [False, False, True, False, True])


@needs_torchscript
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_script_refuses_bad_arguments():
    div = torch.jit.script(torch_divv3.div)
    with pytest.raises(torch.jit.Error, match="rounding_mode"):
        div(torch.ones(2), 2, "nearest")
    with pytest.raises(torch.jit.Error, match="a tensor and a number"):
        div(1, 2)


@needs_torchscript
def test_a_script_takes_a_bool():
    def by_bools(x):
        return torch_divv3.div(x, True), torch_divv3.greater(x, False)

    results = torch.jit.script(by_bools)(torch.tensor([-2.0, 3.0]))
    assert [result.tolist() for result in results] == [[-2, 3], [False, True]]


def test_our_torchscript_code_is_loaded_only_for_a_script():
    source = "import sys, torch_divv3; print('torch_divv3._tracing.script' in sys.modules)"
    assert run_python(source) == "False\n"
