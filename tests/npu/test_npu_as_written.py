"""Floors, ceilings and remainders are those of the operands as written, on an NPU."""

import operator

import as_written
import pytest
import torch
from as_written import may_be_a_chips_quotient
from npu_support import cost_of, only_on, stand_in_only
from processes import run_python
from samples import each

from torch_divv3 import exact

pytestmark = only_on("910B", "950")


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


def test_every_kind_of_operand():
    """In a process of its own, since torch_npu leaks the descriptors of a call that it refuses."""
    printed = run_python(
        """
        import torch_npu, as_written
        print(list(as_written.sweep("npu", 0, 0.15, as_written.may_be_a_chips_quotient)))
        """,
        TASK_QUEUE_ENABLE="1",  # with 2, a call that torch_npu refuses fails all later ones
    )
    assert printed.strip() == "[]"


@each("is_exact", [False, True])
def test_every_kind_of_operand_compiled(is_exact):
    found = as_written.compiled_sweep("npu", "aot_eager", is_exact, 200, may_be_a_chips_quotient)
    assert found == []


@stand_in_only
@each("dtype", [torch.int32, torch.int64, torch.float16, torch.float32])
def test_compiled_code_takes_the_kernels_of_eager_code(dtype):
    x = torch.arange(1, 65).to(dtype).npu()
    calls = [operator.floordiv, operator.mod, operator.truediv, torch.fmod]
    for call in (*calls, lambda x, y: x.div(y, rounding_mode="trunc")):
        for y in (x + 1, 7, 2.5):
            torch.compiler.reset()
            with exact():
                compiled = torch.compile(lambda x, f=call, y=y: f(x, y), backend="aot_eager")
                compiled(x)
                assert cost_of(compiled, x).kernels == cost_of(call, x, y).kernels
