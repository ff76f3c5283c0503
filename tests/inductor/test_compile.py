import itertools
import shutil
from pathlib import Path

import pytest
import samples
import torch
from compiling import assert_all_same, assert_compiles_to_eager, calls_in
from oracle import FLOOR, REAL, TRUNC, assert_same
from processes import ROOT, SLOWER_SETS, choosing, run_python
from releases import can_be_passed, has
from samples import each
from torch._dynamo.testing import CompileCounterWithBackend
from torch._inductor.ops_handler import OpsHandler
from torch._subclasses import FakeTensorMode

import torch_divv3
from torch_divv3 import Mode, div, div_v3, floor_divide, greater, real_div, reshape

cann = torch.ops.cann


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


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
    calls = calls_in(assert_compiles_to_eager(chain, *operands))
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


def test_a_changing_float_is_never_stale_and_in_a_tensor_compiles_once():
    def wrap(x, period):
        return torch_divv3.remainder(x, period).clamp(max=period / 2), div(x * period, period)

    x = torch.tensor([4.0, 9.0])
    for _ in ("cold", "warm"):
        torch.compiler.reset()
        compiled = torch.compile(wrap, fullgraph=True)
        for period in (2.0, 3.0, 5.0, 10.0):
            assert_all_same(compiled(x, period), wrap(x, period))
    for number in range(1, 13):
        period = torch.tensor(float(number))
        with torch.compiler.set_stance("fail_on_recompile" if number > 1 else "default"):
            assert_all_same(compiled(x, period), wrap(x, period))


def test_each_function_is_one_node_of_dynamos_graph_and_compiles_directly():
    def backend(graph, inputs):
        targets.extend(node.target for node in graph.graph.nodes if node.op == "call_function")
        return graph

    x, targets = torch.tensor([7, -7]), []
    functions = [div, floor_divide, torch_divv3.remainder, torch_divv3.fmod, div_v3, greater]
    for function in functions:
        torch.compiler.reset()
        assert_same(torch.compile(function, backend=backend, fullgraph=True)(x, 2), function(x, 2))
    assert targets == functions


def test_a_zero_divisor_leaves_the_destination_whole():
    def into(x, y):
        floor_divide(x, y, out=x)

    def through_a_view(x, y):
        x[1:] = torch_divv3.remainder(x[1:], y[1:]) + 1

    def pytorchs(x, y):
        x //= y

    for function in (into, through_a_view, pytorchs):
        x = torch.tensor([10, 20, 30, 40])
        with torch_divv3.exact(), pytest.raises(RuntimeError, match="ZeroDivisionError"):
            torch.compile(function, fullgraph=True)(x, torch.tensor([2, 0, 3, 4]))
        assert x.tolist() == [10, 20, 30, 40]


def test_a_zero_divisor_raises_in_foreach_map():
    from torch._higher_order_ops import foreach_map

    compiled = torch.compile(lambda x, y: foreach_map(lambda a, b: floor_divide(a, b), [x], [y])[0])
    assert compiled(torch.tensor([-7, 2**62 + 1]), torch.tensor([2, 1])).tolist() == [-4, 2**62 + 1]
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        compiled(torch.tensor([10, 20]), torch.tensor([0, 2]))


@pytest.mark.skipif(not SLOWER_SETS, reason="this processor has one instruction set")
def test_a_cache_from_another_instruction_set_is_not_used():
    source = """
        import torch, torch_divv3
        from torch._dynamo.utils import counters
        x = torch.arange(1, 1001)
        for _ in "cold", "warm":
            torch.compiler.reset()
            assert torch.compile(lambda x: torch_divv3.floor_divide(x, 7))(x).equal(x // 7)
            print(counters["aot_autograd"]["autograd_cache_hit"], end="")
    """
    expected = "01" if has("caching of our functions") else "00"
    assert [run_python(source, **each) for each in ({}, choosing(SLOWER_SETS[0]))] == [expected] * 2


def test_a_changing_number_may_be_huge_or_not_fit():
    compiled = torch.compile(
        lambda x, n: (floor_divide(x, n), greater(x, n)), dynamic=True, fullgraph=True
    )
    x = torch.tensor([2**64 - 1, 2**63, 5], dtype=torch.uint64)
    for number in filter(can_be_passed, (3, 2**63 + 1)):
        assert_all_same(compiled(x, number), (floor_divide(x, number), greater(x, number)))
    x = torch.arange(40, dtype=torch.uint8)
    assert_all_same(compiled(x, 7), (x // 7, x > 7))
    assert_all_same(compiled(x, 256), (x * 0, x > 99))
    for number, cause in ((-3, "does not fit"), (0, "ZeroDivisionError")):
        with pytest.raises(RuntimeError, match=cause):
            compiled(x, number)


def test_a_changing_float_with_out_and_with_gradients():
    def step(x, out, s):
        torch_divv3.remainder(x.detach(), s, out=out)
        return div(s, x) + div_v3(x, s)

    compiled = torch.compile(step, dynamic=True, fullgraph=True)
    for number in (0.3, 1.7):
        found = []
        for run in (compiled, step):
            x, out = (
                torch.tensor([2.0, -8.0], requires_grad=True),
                torch.zeros(2, dtype=torch.float64),
            )
            run(x, out, number).sum().backward()
            found.append((out, x.grad))
        torch.testing.assert_close(*found)


def test_a_lazily_negated_input():
    view = torch.tensor([1 + 6j] * 3).conj().imag
    compiled = torch.compile(
        lambda v: (div(v, 2), floor_divide(12, v), div_v3(v, 2)), fullgraph=True
    )
    assert [result[0].item() for result in compiled(view)] == [-3, -2, -3]


@each("switch", [torch_divv3.accelerate, torch_divv3.exact])
def test_a_switch_treats_both_lazily_negated_operands_alike(switch):
    x, y = ((torch.tensor(values) * -1j).conj().imag for values in ([7.0, 8.0], [3.0, 3.0]))
    with switch():
        assert torch.compile(lambda x, y: 2 * x // y)(x, y).tolist() == [4, 5]


def test_fake_results_have_the_real_strides():
    def layouts(rows, columns):
        yield torch.ones(rows, columns)
        yield torch.ones(columns, rows).t()
        yield torch.ones(columns).expand(rows, columns)
        yield torch.ones(rows, 2 * columns)[:, ::2]
        yield from (torch.ones(columns), torch.ones(rows, 1), torch.ones(()))

    for shape in ((3, 4), (1, 4), (3, 1)):
        for x, y, dtype in itertools.product(
            layouts(*shape), layouts(*shape), (torch.float32, torch.float64)
        ):
            for function in (floor_divide, div_v3) if dtype == torch.float32 else (floor_divide,):
                with FakeTensorMode() as mode:
                    fake = function(mode.from_tensor(x), mode.from_tensor(y).to(dtype))
                assert fake.stride() == function(x, y.to(dtype)).stride()
    x, y = torch.arange(4).expand(3, 4), torch.ones(4, 3).long().t()
    for kind in (torch.int64, torch.bfloat16):  # fused, and called
        compiled = torch.compile(
            lambda x, y, kind=kind: floor_divide(x, y.to(kind)) + 1, fullgraph=True
        )
        assert_same(compiled(x, y), (x + 1).to(kind))


def test_accelerate_inside_a_compiled_function():
    def inside(x):
        with torch_divv3.accelerate() as handle:
            return x // 3, handle

    reason = "move it outside" if has("the text of an exception under Dynamo") else "RuntimeError"
    with pytest.raises(Exception, match=reason):
        torch.compile(inside, fullgraph=True, backend="eager")(torch.arange(6))
    torch.compiler.reset()
    result, handle = torch.compile(inside, backend="eager")(torch.arange(6))
    assert (result.tolist(), handle.calls) == ([0, 0, 0, 1, 1, 1], 1)
    assert not torch_divv3._C.is_enabled(torch_divv3._C.Switch.accelerate)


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
    shutil.copy(ROOT / "_torch_divv3_autoload.py", tmp_path)
    headers = shutil.copytree(ROOT / "csrc", package / "include", dirs_exist_ok=True)
    source = """
        import torch, torch_divv3
        compiled = torch.compile(lambda x: torch_divv3.fmod(x, 4))
        x = torch.tensor(-7)
        with torch_divv3.accelerate():
            print(torch.compile(lambda x: x % 4)(x).item(), compiled(x).item())
    """
    assert run_python(source, cwd=tmp_path, forked=True) == "1 -3\n"
    header = headers / "inductor" / "fused.h"
    header.write_text(header.read_text().replace("static_cast<T>(left)", "T(left + 1)"))
    assert run_python(source, cwd=tmp_path, forked=True) == "2 -2\n"


def test_numbers_and_single_results_under_the_cpp_wrapper():
    def by_numbers(half, index, number):
        rest = torch_divv3.remainder(half, number), floor_divide(half, half.shape[0])
        rest += (floor_divide(half, True),)
        return *rest, *torch_divv3.divmod(half, number), *torch_divv3.unravel_index(index, [99])

    inputs = torch.arange(50.0).half() * 9, torch.arange(9), 1.7
    compiled = torch.compile(by_numbers, dynamic=True, options={"cpp_wrapper": True})
    assert_all_same(compiled(*inputs), by_numbers(*inputs))
