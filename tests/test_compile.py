import shutil
from pathlib import Path

import pytest
import samples
import torch
from oracle import FLOOR, REAL, TRUNC, assert_same
from processes import run_python
from samples import each
from torch._dynamo.testing import CompileCounterWithBackend
from torch._inductor.ops_handler import OpsHandler
from torch._inductor.utils import run_and_get_code

import torch_divv3
from torch_divv3 import Mode, div, div_v3, floor_divide, greater, real_div, reshape

cann = torch.ops.cann


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


def assert_compiles_to_eager(function, *inputs):
    """Returns Inductor's code. Each run gets its own inputs, which must end up alike too."""
    eager_inputs, compiled_inputs = ([tensor.clone() for tensor in inputs] for _ in range(2))
    results, (code,) = run_and_get_code(torch.compile(function, fullgraph=True), *compiled_inputs)
    expected = function(*eager_inputs)
    for got, right in zip([*results, *compiled_inputs], [*expected, *eager_inputs], strict=True):
        assert_same(got, right)
        assert got.stride() == right.stride()
    return code[code.index("def call(") :]


@each("dtype", [torch.float32, torch.float64, torch.bfloat16, torch.int64, torch.uint16])
def test_special_values(dtype, device):
    numbers = (3, 0.1, -0.0, 1e300, torch.inf) if dtype.is_floating_point else (3, 2**16 - 1)

    def everything(x, y):
        results = [cann.div_v3(x, y, REAL), div_v3(x, y, Mode.TRUNC), div_v3(x, y, FLOOR)]
        results += [real_div(x, y), greater(x, y), cann.greater(x, numbers[1])]
        return results + [div_v3(x, number, mode) for number in numbers for mode in (REAL, FLOOR)]

    assert_compiles_to_eager(everything, *(t.to(device) for t in samples.edge_pairs(dtype)))


def test_complex(device):
    operands = (operand.to(device) for operand in samples.edge_pairs(torch.complex64))
    assert_compiles_to_eager(lambda x, y: [div_v3(x, y), real_div(x, 2j), div(x, y)], *operands)


@each("dtype", [torch.float32, torch.float64])
def test_floats_fuse_into_one_kernel(dtype, device):
    if device == "cuda" and not hasattr(OpsHandler, "div_rn"):
        pytest.skip("this Inductor has no IEEE division on a GPU")

    def chain(x, y):
        level = div_v3(x - 1, y, FLOOR)
        return [torch.where(greater(level, 2), real_div(level, 0.1), div_v3(y, x, TRUNC)) + 1]

    operands = (operand.to(device) for operand in samples.random_pair(dtype, (33, 65), 65))
    calls = assert_compiles_to_eager(chain, *operands)
    assert "torch.ops.cann" not in calls
    assert sum(line.strip().startswith(("cpp_", "triton_")) for line in calls.splitlines()) == 1


@each("dtype", [torch.float16, torch.bfloat16])
def test_16_bit_floats_keep_their_rounding_between_neighbours(dtype, device):
    def chain(x, y):
        return [div_v3(x * 3, y + 1, FLOOR) * 3, greater(x * 3, y), real_div(x, y) - 1]

    operands = (operand.to(device) for operand in samples.random_pair(dtype, 5000))
    assert_compiles_to_eager(chain, *operands)


@each("dtype", [torch.float32, torch.int32])
def test_in_place_out_and_views(dtype):
    def mutate(x, y, out, mask):
        cann.div_v3_(reshape(x, [-1, 4])[1:], y, FLOOR)
        cann.div_v3_(y, 1)
        div_v3(x, 3, TRUNC, out=out)
        cann.real_div.out(out[0], y, out=out[1])
        return [greater(out, y, out=mask), reshape(x, [-1]), div_v3(x.T, 2)]

    x, y = samples.random_pair(dtype, (3, 4), 4)
    assert_compiles_to_eager(mutate, x, y, x, torch.zeros(3, 4, dtype=torch.bool))


@each("dtype", [torch.float32, torch.bfloat16, torch.int32, torch.uint8])
def test_the_drop_in(dtype, device):
    def everything(x, y):
        results = [div(x, y, rounding_mode=rounding) for rounding in (None, "trunc", "floor")]
        results += [floor_divide(x, 0.1), floor_divide(7, y), div(x, 3), div(x, 0.1), div(3, y)]
        return [*results, floor_divide(x, y.double()), floor_divide(x, 3, out=torch.empty_like(x))]

    assert_compiles_to_eager(everything, *(t.to(device) for t in samples.edge_pairs(dtype)))


def test_a_zero_divisor_raises_and_the_lowest_integer_wraps():
    x, minus_one = torch.tensor([-(2**63), 1]), torch.tensor([-1, -1])
    for call in (lambda x, y: div_v3(x, y, TRUNC), lambda x, y: div(x, y, rounding_mode="trunc")):
        compiled = torch.compile(call, fullgraph=True)
        assert compiled(x, minus_one).tolist() == [-(2**63), -1]
        with pytest.raises(RuntimeError, match=r"ZeroDivisionError.*division by zero"):
            compiled(x, minus_one * 0)


def test_new_sizes_do_not_recompile():
    def model(x, y, index):
        flat = reshape(real_div(x, y), [x.shape[0] * x.shape[1]])
        rows = div_v3(index, x.shape[1], FLOOR), floor_divide(index, x.shape[1])
        return div_v3(flat, x.shape[0]), greater(index, x.shape[0]), *rows

    counter = CompileCounterWithBackend("inductor")
    compiled = torch.compile(model, backend=counter, fullgraph=True, dynamic=True)
    for rows, columns in ((3, 5), (7, 2), (40, 40)):
        inputs = (
            *samples.random_pair(torch.float32, (rows, columns), columns),
            torch.arange(rows + 8),
        )
        for got, right in zip(compiled(*inputs), model(*inputs), strict=True):
            assert_same(got, right)
    assert counter.frame_count == 1


def loss(x, y):
    ratio = cann.div_v3_(real_div(reshape(x, [-1, 5]), y) * 2, y)
    return (div_v3(ratio, 3) + div_v3(x, y, FLOOR) + div(x, y) + floor_divide(x, y)).sum()


def gradients(run, dtype):
    inputs = [t.requires_grad_() for t in samples.random_pair(dtype, (4, 5), 5)]
    run(*inputs)
    return [leaf.grad for leaf in inputs]


@each("dtype, function", [(torch.float32, loss), (torch.bfloat16, div_v3)])
def test_backward(dtype, function):
    compiled = torch.compile(function, fullgraph=True, dynamic=True)
    torch.testing.assert_close(
        gradients(lambda x, y: compiled(x, y).sum().backward(), dtype),
        gradients(lambda x, y: function(x, y).sum().backward(), dtype),
    )


@each("backend", ["aot_eager", "inductor"])
def test_compiled_autograd(backend):
    counter = CompileCounterWithBackend(backend)
    compiler = torch.compile(backend=counter, fullgraph=True)

    def run(x, y):
        result = loss(x, y)
        with torch._dynamo.compiled_autograd._enable(compiler):
            result.backward()

    expected = gradients(lambda x, y: loss(x, y).backward(), torch.float64)
    compilations = []
    for _ in range(2):
        torch.testing.assert_close(gradients(run, torch.float64), expected)
        compilations.append(counter.frame_count)
    assert compilations[0] == compilations[1] > 0


def test_an_upgrade_does_not_run_cached_code(tmp_path):
    package = shutil.copytree(Path(torch_divv3.__file__).parent, tmp_path / "torch_divv3")
    source = """
        import torch, torch_divv3
        compiled = torch.compile(lambda x: torch.ops.cann.div_v3(x, 2.0, 2))
        print(compiled(torch.tensor([7.0])).item())
    """
    assert run_python(source, cwd=tmp_path) == "3.0\n"
    lowering = package / "_tracing" / "lowering.py"
    lowering.write_text(lowering.read_text().replace("ops.floor(", "ops.ceil("))
    assert run_python(source, cwd=tmp_path) == "4.0\n"


def test_without_inductors_private_interfaces_the_operators_are_called():
    source = """
        import sys, pytest, torch, torch_divv3
        sys.modules["torch_divv3._tracing.lowering"] = None
        with pytest.warns(UserWarning, match="cannot fuse"):
            print(torch.compile(torch_divv3.div_v3, fullgraph=True)(torch.tensor([7.0]), 2, 2))
    """
    assert run_python(source) == "tensor([3.])\n"
