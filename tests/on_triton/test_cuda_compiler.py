"""Upstream Triton compiles the kernels to machine code for an H100. That needs no GPU."""

import pytest
import torch
import triton
from on_triton import driver, user_kernels
from on_triton.driver import call_in_layout, empty, source_of
from on_triton.support import DTYPES, FLOATS, FUNCTIONS
from samples import each
from triton.backends.compiler import GPUTarget

from torch_divv3 import unravel_index

pytestmark = pytest.mark.usefixtures("switched_on", "trusted")
TARGET = ("cuda", 90, 32)
driver.install(*TARGET)


@pytest.fixture
def compile_call(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    return lambda call, **options: triton.compile(source_of(call), GPUTarget(*TARGET), options).asm


@each(
    "dtype, layout",
    [(dtype, "tensor") for dtype in DTYPES + FLOATS]
    + [(torch.int32, layout) for layout in ("number", "single first", "row", "column by row")],
)
def test_our_kernels(dtype, layout, compile_call):
    assert compile_call(call_in_layout(layout, dtype))["cubin"]


def test_unravel_index_and_floats_by_a_scalar(compile_call):
    assert compile_call(lambda: unravel_index(empty(9, torch.int32), (2, 3, 4)))["cubin"]
    assert compile_call(call_in_layout("short rows by a number", torch.bfloat16))["cubin"]


@each("name, y", list(zip(FUNCTIONS, [64, 64, 7, 1, -(2**31), 6], strict=True)))
def test_each_function_by_a_constant(name, y, compile_call):
    x = empty(128, torch.int32)
    assert compile_call(lambda: user_kernels.by_constant[(1,)](x, y, x, x, 99, name, 128))["cubin"]


@each("dtype, y", [(torch.float32, 3), (torch.bfloat16, 0.1), (torch.uint8, 2.5)])
def test_floats_by_a_constant(dtype, y, compile_call):
    x = empty(128, dtype)
    launch = user_kernels.by_constant[(1,)]
    assert compile_call(lambda: launch(x, y, x, x, 99, "divmod", 128))["cubin"]


@each("name", ["divmod", "round_divide", "*"])
def test_debug_mode_adds_no_trap_to_the_functions(name, compile_call):
    x, out = 7 if name == "*" else 2**40, empty(1, torch.int64)
    stages = compile_call(lambda: user_kernels.scalars[(1,)](x, 3, out, out, name), debug=True)
    assert ("tt.assert" in stages["ttir"]) == (name == "*")


@each("operands, message", user_kernels.REFUSED)
def test_other_operands_are_refused_by_name(operands, message, compile_call):
    x, y = (empty(4, o) if isinstance(o, torch.dtype) else o for o in operands)
    kernel = user_kernels.by_block if isinstance(y, torch.Tensor) else user_kernels.by_constant
    with pytest.raises(triton.CompilationError) as refusal:
        compile_call(lambda: kernel[(1,)](x, y, x, x, 4, "remainder", 4))
    assert message in user_kernels.whole_message(refusal.value)
