"""Takes divisions of an OpInfo operator's result through Inductor, short of the C++ compiler."""

import contextlib
from unittest import mock

import pytest
import torch
from torch._inductor.graph import GraphLowering
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves, tree_map_only

import torch_divv3

DTYPES = torch.float32, torch.int64
OPERATORS = [info for info in op_db if set(DTYPES) & info.supported_dtypes("cpu")]


class CodeWasGenerated(BaseException):
    """Dynamo lets only such an exception pass."""


def name_of(info):
    return f"{info.name} {info.variant_test_name}".strip()


def generated_code(function, inputs, dynamic):
    def stop(graph):
        raise CodeWasGenerated(graph.codegen()[0].value)

    torch.compiler.reset()
    with (
        mock.patch.object(GraphLowering, "compile_to_module", stop),
        torch._inductor.config.patch(force_disable_caches=True),
        pytest.raises(CodeWasGenerated) as stopped,
    ):
        torch.compile(function, fullgraph=True, dynamic=dynamic)(*inputs)
    return stopped.value.args[0]


def sample_with_a_dividend(info, dtype):
    """The largest of the first samples, as a function and its inputs."""
    found = []
    for _, sample in zip(range(8), info.sample_inputs("cpu", dtype), strict=False):

        def call(x, *arguments, keywords=sample.kwargs):
            return tree_leaves(info.op(x, *arguments, **keywords))[0]

        inputs = sample.input, *sample.args
        with contextlib.suppress(Exception):
            result = call(*tree_map_only(torch.Tensor, torch.clone, inputs))
            if result.layout == torch.strided and result.dtype in DTYPES:
                found.append((result.numel(), len(found), call, inputs, result))
    return max(found)[2:] if found else None


def check(info):
    """What plain PyTorch compiles must compile with us, and give up no fusion by an error."""
    index = OPERATORS.index(info)
    dtypes = [dtype for dtype in DTYPES if dtype in info.supported_dtypes("cpu")]
    if not (sample := sample_with_a_dividend(info, dtypes[index % len(dtypes)])):
        pytest.skip("it gives no dense float32 or int64 tensor")
    call, inputs, result = sample
    jagged = torch.nested.nested_tensor([torch.ones(4, 8), torch.ones(3, 8)], layout=torch.jagged)
    row, wide = torch.tensor([3, 5, 7]).to(result.dtype), torch.ones(2048, 1, dtype=result.dtype)

    def program(remainder, floor_divide):
        def divide(tensor, row, wide, jagged, *inputs):
            x = call(*inputs)
            in_short_rows = x.reshape(-1)[:1] * wide if x.numel() else wide
            by_rows = remainder(x[..., None], row), floor_divide(in_short_rows, row)
            return remainder(x, 7), floor_divide(x, tensor), *by_rows, jagged * 2

        return divide

    arguments = torch.ones_like(result), row, wide, jagged, *inputs
    ways = [
        (torch_divv3.exact, torch),
        (torch_divv3.accelerate, torch),
        (contextlib.nullcontext, torch_divv3),
    ]
    for step, dynamic in enumerate((False, True)):
        switch, module = ways[(index + step) % 3]
        try:
            with switch():
                code = generated_code(
                    program(module.remainder, module.floor_divide), arguments, dynamic
                )
        except Exception as ours:
            try:
                generated_code(program(torch.remainder, torch.floor_divide), arguments, dynamic)
            except Exception:
                pytest.skip("plain PyTorch does not compile it")
            raise ours
        assert "divv3::fused::divide<" in code or not result.numel()
