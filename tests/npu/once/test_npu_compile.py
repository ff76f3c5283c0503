import sys
from unittest import mock

import pytest
import torch
from fake_cann import control
from npu_support import assert_matches, launches, needs_capture

from torch_divv3 import div_v3, greater, real_div, reshape


@pytest.fixture(autouse=True)
def fresh_compiler():
    yield
    torch.compiler.reset()


def skip_if_it_needs_triton(backend):
    """As npugraphs does in some releases of torch_npu, whatever it compiles."""
    try:
        torch.compile(lambda x: x + x, backend=backend)(torch.ones(1).npu())
    except torch._dynamo.exc.BackendCompilerFailed as error:
        if "No module named 'triton'" not in str(error):
            raise
        pytest.skip(f"{backend} needs Triton in this torch_npu")


def model(x, y, count):
    ratio = real_div(reshape(x, [2, -1]), y)
    torch.ops.cann.div_v3_(ratio, 0.37, 2)
    return ratio, greater(x, 40), div_v3(count, 3, 1)


@pytest.mark.parametrize(
    "backend",
    [
        "aot_eager",
        pytest.param("npugraph_ex", marks=needs_capture),
        pytest.param("npugraphs", marks=needs_capture),
    ],
)
def test_compiled_results_are_eager_s(backend):
    skip_if_it_needs_triton(backend)
    function = torch.compile(model, backend=backend, fullgraph=True)

    def compiled(*inputs):
        # Or torch_npu 2.7's npugraphs waits for a backward pass, and never replays.
        torch.compiler.npugraph_mark_step_begin()
        return function(*inputs)

    for step in range(1, 5):
        inputs = (
            torch.arange(8.0) * 7 * step,
            torch.arange(1.0, 5.0),
            torch.tensor([2**31 - step, -(2**24) - 7 * step], dtype=torch.int32),
        )
        results = compiled(*(tensor.npu() for tensor in inputs))
        for actual, expected in zip(results, model(*inputs), strict=True):
            assert_matches(actual, expected)
    if control.IS_ACTIVE:
        # By now a graph back end replays, where aot_eager still launches.
        with launches() as names:
            compiled(*(tensor.npu() for tensor in inputs))
        assert ("FloorDivides" in names) == (backend == "aot_eager")


def test_compiled_backward():
    x, y = (torch.tensor(values).npu().requires_grad_() for values in ([2.0, 6.0], [2.0]))
    compiled = torch.compile(lambda x, y: div_v3(x, y).sum(), backend="aot_eager", fullgraph=True)
    compiled(x, y).backward()
    assert (x.grad.tolist(), y.grad.tolist()) == ([0.5, 0.5], [-2.0])


def test_torchair_s_ge_mode_finds_a_refusal_for_every_overload():
    if control.IS_ACTIVE:
        # The stand-in has no GE. TorchAir's choice of a converter is Python, and is the real one.
        sys.modules["torchair.core._torchair"] = mock.MagicMock()
    from torchair._ge_concrete_graph.fx2ge_converter import get_or_auto_gen_converter

    for name in ("div_v3", "div_v3_", "real_div", "greater", "reshape"):
        packet = getattr(torch.ops.cann, name)
        for overload in packet.overloads():
            converter = get_or_auto_gen_converter(getattr(packet, overload))
            with pytest.raises(RuntimeError, match=f"cann::{name}.* GE mode.*npugraph_ex"):
                converter(None, None)
