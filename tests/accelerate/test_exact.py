"""exact() on the CPU: PyTorch's own operators give our values."""

import contextlib
import operator
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import oracle
import overloads
import pytest
import samples
import torch
from compiling import is_fused
from oracle import assert_same
from processes import run_python
from releases import has, needs_torchscript
from samples import FLOATS, SIGNED, each
from torch import Tensor
from torch._inductor.utils import run_and_get_code
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing._internal.two_tensor import TwoTensor
from torch.utils.checkpoint import checkpoint, create_selective_checkpoint_contexts
from torch.utils.flop_counter import FlopCounterMode

from torch_divv3 import accelerate, exact

trunc = partial(torch.div, rounding_mode="trunc")
BFLOAT16_PAIR = torch.tensor([560.0] * 2).bfloat16(), torch.tensor([3.0] * 2).bfloat16()


@pytest.fixture(autouse=True)
def fresh_compiler():
    yield
    torch.compiler.reset()


@each("name", overloads.NAMES)
@each("dtype", [torch.int32, torch.uint16, *FLOATS])
def test_every_overload_gives_our_values(name, dtype):
    if name not in overloads.ROUNDING and dtype not in FLOATS:
        return
    x, y = samples.hard_float_pairs(dtype, 200) if dtype in FLOATS else samples.edge_pairs(dtype)
    for theirs, ours in overloads.calls_of(name, x, y, 0.1 if dtype in FLOATS else 7):
        with exact():
            assert_same(theirs(), ours())


@each("dtype", [*samples.FLOATS, *SIGNED, torch.uint8])
def test_pytorchs_own_samples(dtype):
    for theirs, ours, operands, keywords in overloads.opinfo_calls(dtype, "cpu"):
        plain = theirs(*operands, **keywords)
        with exact():
            result = theirs(*operands, **keywords)
        assert (result.dtype, result.stride()) == (plain.dtype, plain.stride())
        assert_same(result, ours(*operands, **keywords))


@each("dtype", [torch.int32, torch.int64])
@each("length", [1, 3, 100_000])
def test_min_by_minus_one_and_a_zero_divisor_at_every_size_and_layout(dtype, length):
    lowest = torch.iinfo(dtype).min
    x = torch.full((length, 2), lowest, dtype=dtype).t()
    y = torch.full((2, 2 * length), -1, dtype=dtype)[:, ::2]
    with exact():
        assert (x // y).unique().tolist() == trunc(x, y).unique().tolist() == [lowest]
        assert not (x % y).any() and not x.fmod(y).any()
        y[-1, -1] = 0
        for out in (x, torch.ones(2, length), torch.ones(0, dtype=dtype)):
            before = out.clone()
            for function in (torch.floor_divide, trunc, torch.remainder, torch.fmod):
                for divisor in (y, 0):
                    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
                        function(x, divisor, out=out)
            assert_same(out, before)


def test_errors_and_right_calls_stay_pytorchs():
    x = torch.tensor([200], dtype=torch.uint8)
    with exact() as handle:
        with pytest.raises(RuntimeError, match="expected rounding_mode"):
            x.div(2, rounding_mode="ceil")
        with pytest.raises(RuntimeError, match="must match the size"):
            torch.ones(2) // torch.ones(3)
        assert (torch.ones(2) / 4).tolist() == [0.25] * 2
        assert (torch.ones(2, device="meta") // 4).is_meta
    assert handle.calls == 0


def test_exact_decides_when_both_are_on():
    large = torch.tensor([16777222.0])
    with accelerate() as quick:
        assert (operator.floordiv(*BFLOAT16_PAIR)[0], large // 3) == (187, 5592406)
        with exact() as right:
            assert (operator.floordiv(*BFLOAT16_PAIR)[0], large // 3) == (186, 5592407)
        assert large // 3 == 5592406
    assert (quick.calls, right.calls) == (3, 2)


def test_threads_subclasses_sparse_tensors_and_gradients():
    class Tagged(torch.Tensor):
        pass

    x = torch.tensor([16777222.0])
    leaf = x.clone().requires_grad_()
    with exact(), ThreadPoolExecutor(1) as pool:
        assert pool.submit(operator.floordiv, x, 3).result() == 5592407
        assert type(x.as_subclass(Tagged) // 3) is Tagged
        assert (x.to_sparse() // 3).to_dense() == x.as_subclass(Tagged) // 3 == 5592407
        (leaf % 3).backward()
    assert leaf.grad == 1


def test_as_a_decorator_and_a_handle():
    def floor():
        return operator.floordiv(*BFLOAT16_PAIR)[0].item()

    assert (exact(floor)(), exact()(floor)(), floor()) == (186, 186, 187)
    handle = exact()
    twin = pickle.loads(pickle.dumps(handle))
    twin.remove()
    assert floor() == 186
    handle.remove()
    assert (floor(), handle.calls) == (187, 1)
    with pytest.raises(TypeError, match="exact takes no argument"):
        exact(True)


def test_the_variable():
    source = "import torch, torch_divv3; print(int(torch.tensor(16777222.0) // 3))"
    assert run_python(source, TORCH_DIVV3_EXACT="1") == "5592407\n"


def program(x, y, counts):
    counts //= -1
    return x // y, trunc(x, 0.1), x % y, 7.5 % y, x.fmod(y), counts % counts.shape[0]


@each("backend", ["eager", "aot_eager", "inductor"])
def test_compiled_code_follows_the_switch(backend):
    x, y = samples.hard_float_pairs(torch.float32, 200)
    lowest = torch.iinfo(torch.int32).min
    compiled = torch.compile(program, backend=backend, fullgraph=True, dynamic=True)
    floor = torch.compile(lambda x: x // 7, backend=backend)
    large = torch.linspace(1e7, 1e8, 500)
    before = floor(large)
    with exact():
        counts = [torch.tensor([lowest, 7, -9], dtype=torch.int32) for _ in range(2)]
        results, codes = run_and_get_code(compiled, x, y, counts[0])
        for got, right in zip(results, program(x, y, counts[1]), strict=True):
            assert_same(got, right)
        assert counts[0].tolist() == [lowest, -7, 9]
        assert all(map(is_fused, codes)) and len(codes) == (backend == "inductor")
        assert_same(floor(large), oracle.floor_divide(large, 7))
    assert_same(floor(large), before)
    assert not torch.equal(before, oracle.floor_divide(large, 7))


def test_compiled_code_takes_operands_as_written_and_fails_only_when_it_runs():
    x = torch.full((300,), 200, dtype=torch.uint8)
    with exact():
        wide = torch.compile(lambda x, y: (x // y, x // x.shape[0], y // (x // x)), dynamic=True)
        assert [result[0] for result in wide(x, torch.tensor(300))] == [0, 0, 44]
        with pytest.raises(RuntimeError, match="ZeroDivisionError"):
            torch.compile(lambda x: x % 0)(x)


def test_an_exported_program_keeps_pytorchs_operators_and_aotinductor_does_not(tmp_path):
    class Tenths(torch.nn.Module):
        def forward(self, x):
            return x // 0.1

    x = torch.ones(2)
    with exact():
        exported = torch.export.export(Tenths(), (x,))
        assert "divv3" not in exported.run_decompositions().graph_module.code
        path = torch._inductor.aoti_compile_and_package(
            exported, package_path=str(tmp_path / "a.pt2")
        )
        direct = torch._inductor.compile(make_fx(Tenths())(x), [x])
    assert torch._inductor.aoti_load_package(path)(x).tolist() == direct(x).tolist() == [9, 9]


def test_an_overlap_is_copied_first():
    with exact() as handle:
        table = torch.tensor([[1301049985, 1009], [16777217, 2]], dtype=torch.int32)
        table %= table[:, 1:]
        shifted = torch.tensor([2, 9, 100])
        shifted[1:] //= shifted[:-1]
        with pytest.raises(RuntimeError, match="more than one element of the written-to tensor"):
            torch.ones(1).expand(3).remainder_(torch.ones(3))
        with pytest.raises(RuntimeError, match="can't be cast"):
            shifted %= 2.5
    assert (table.tolist(), shifted.tolist(), handle.calls) == ([[989, 0], [1, 0]], [2, 4, 11], 2)


@pytest.mark.skipif(not hasattr(torch.Tensor, "names"), reason="this release has no named tensors")
def test_named_tensors_keep_their_names():
    with exact():
        result = torch.tensor([16777222.0], names=("rows",)) // 3
    assert (result.item(), result.names) == (5592407, ("rows",))


@each("backend", [None, "eager", "aot_eager", "inductor"])
def test_a_scalar_by_a_tensor_is_a_division(backend):
    def quotients(x, half):
        return 41 / x, np.float32(41) / x if backend is None else 41.0 / x, 0 / half, 1e5 / half

    run = torch.compile(quotients, backend=backend, fullgraph=True) if backend else quotients
    x, half = torch.tensor([41.0] * 20), torch.tensor([1e-5, 100] * 10).half()
    with exact():
        assert [result[1].item() for result in run(x, half)] == [1, 1, 0, 1000]
        assert run(x, half)[2][0] == 0
    assert run(x, half)[0][0] < 1


@each("backend", [None, "aot_eager", "inductor"])
def test_a_scalar_by_a_jagged_tensor_is_a_division(backend):
    def quotients(x):
        return 41 / x, 1e5 / x.half()

    run = torch.compile(quotients, backend=backend, fullgraph=True) if backend else quotients
    values = torch.tensor([41.0, 100, 41], requires_grad=True)
    x = torch.nested.nested_tensor_from_jagged(values, torch.tensor([0, 2, 3]))
    with exact():
        single, half = (result.values() for result in run(x))
        single.sum().backward()
    assert_same(single.detach(), torch.tensor([1, 0.41, 1]))
    assert_same(half.detach(), torch.tensor([2440, 1000, 2440]).half())
    torch.testing.assert_close(values.grad, -41 / values.detach() ** 2)


def masked_quotients(x):
    """The division's own derivative would be NaN for the first and -inf for the second."""
    return torch.where(x > 0.01, 100 / x, 0) / 1024


def with_compiled_autograd(f, x):
    leaf = x.detach().requires_grad_()
    loss = f(leaf).sum()
    with torch._dynamo.config.patch(compiled_autograd=True):
        torch.compile(lambda loss: loss.backward(), backend="aot_eager")(loss)
    return leaf.grad


DERIVATIVES = {
    "backward": lambda f, x: torch.autograd.grad(f(x).sum(), x)[0],
    "backward through vmap": lambda f, x: torch.autograd.grad(torch.vmap(f)(x).sum(), x)[0],
    "jacfwd twice": lambda f, x: torch.func.jacfwd(torch.func.jacfwd(f))(x.detach()[2]),
    "compiled autograd": with_compiled_autograd,
    "vmap of grad": lambda f, x: torch.vmap(torch.func.grad(f))(x.detach()),
    "jvp": lambda f, x: torch.func.jvp(f, (x.detach(),), (torch.full_like(x, 2**-10),))[1],
    "compiled": lambda f, x: torch.autograd.grad(
        torch.compile(f, backend="aot_eager", fullgraph=True)(x).sum(), x
    )[0],
    "compiled vmap of grad": lambda f, x: torch.compile(
        torch.vmap(torch.func.grad(f)), backend="aot_eager", fullgraph=True
    )(x.detach()),
}


@each("name", list(DERIVATIVES))
def test_a_scalar_by_a_tensor_has_pytorchs_derivative(name):
    x = torch.tensor([0.005, 0.02, 3], dtype=torch.float16, requires_grad=True)
    expected = DERIVATIVES[name](masked_quotients, x)
    assert expected.isfinite().all()
    with exact():
        assert_same(DERIVATIVES[name](masked_quotients, x), expected)
        assert torch.func.vjp(lambda x: 41 / x, torch.tensor(41.0))[0] == 1


@each("dtype", [torch.float64, torch.complex128])
@each("scalar", [3, 0.5, 2 + 1j])
def test_all_derivatives_of_a_scalar_by_a_tensor(dtype, scalar):
    x = torch.tensor([0.7, -41], dtype=dtype, requires_grad=True)
    with exact():
        assert torch.autograd.gradcheck(lambda x: scalar / x, x, check_forward_ad=True)
        assert torch.autograd.gradgradcheck(lambda x: scalar / x, x)


@each("tracer", ["export", "strict export", "decomposed export", "make_fx"])
def test_a_traced_scalar_by_a_tensor_divides_and_trains(tracer):
    class Inverse(torch.nn.Module):
        def forward(self, x):
            return 41 / x

    x = torch.tensor([41.0], requires_grad=True)
    with exact():
        if tracer == "make_fx":
            traced = make_fx(Inverse())(x)
        else:
            program = torch.export.export(Inverse(), (x,), strict=tracer == "strict export")
            traced = (program.run_decompositions() if "decomposed" in tracer else program).module()
    assert traced(x) == 1
    torch.testing.assert_close(torch.autograd.grad(traced(x), x)[0], torch.tensor([-1 / 41]))


@needs_torchscript
def test_a_scalar_by_a_parameter_passes_the_check_of_jit_trace():
    x = torch.tensor([41.0], requires_grad=True)
    with exact():
        traced = torch.jit.trace(lambda x: 41 / x, x)
    assert traced(x) == 1
    assert traced(x.double()).dtype == torch.float64
    assert traced.save_to_buffer()


def test_a_scalar_by_a_tensor_divides_under_every_transform_and_mode():
    def is_all_ones(result):
        return bool((result == 1).all())

    x = torch.full((2, 3), 41.0)
    with exact():
        for dim in (0, 1):
            assert is_all_ones(torch.vmap(lambda x: 41 / x, dim)(x))
        assert torch.vmap(lambda x: 0 / x)(torch.tensor([1e-5]).half()) == 0
        assert torch.vmap(lambda x: 41j / x)(x[0]).tolist() == [1j] * 3
        assert is_all_ones(torch.func.jvp(lambda x: 41 / x, (x,), (x,))[0])
        with forward_ad.dual_level():
            assert is_all_ones(41 / forward_ad.make_dual(x, x))
        pair = 41 / TwoTensor(x, x.clone())
        assert is_all_ones(pair.a) and is_all_ones(pair.b)
        for context in (torch.autocast("cpu"), FlopCounterMode(display=False)):
            with context:
                assert is_all_ones(41 / x)
                with torch.inference_mode():
                    assert is_all_ones(41 / x.clone())


def test_a_scalar_by_the_zero_tensor_of_a_gradient_keeps_its_sign():
    x = torch.ones(1, requires_grad=True)
    (zero,) = torch.autograd.grad(x.sgn().sum(), x)
    with exact():
        assert -3 / zero == -torch.inf


class Bare(Tensor):
    pass


def test_a_scalar_by_a_subclass_that_the_compiler_passes_over():
    x = torch.tensor([41.0])
    masked = torch.masked.masked_tensor(x, torch.tensor([True]))
    with exact():
        quotient = torch.compile(lambda x: 41 / x, backend="aot_eager")
        assert quotient(x.as_subclass(Bare)) == 1
        assert quotient(masked).get_data() == 1


@pytest.mark.skipif(not has("subclasses as inputs of export"), reason="PyTorch fails by itself")
def test_a_scalar_by_a_subclass_is_exported_as_a_division():
    class Inverse(torch.nn.Module):
        def forward(self, x):
            return 41 / x

    pair = TwoTensor(torch.tensor([41.0]), torch.tensor([41.0]))
    with exact():
        program = torch.export.export(Inverse(), (pair,), strict=False)
    assert program.module()(pair).a == 1


@each("exact_pass", ["forward", "backward"])
def test_a_selective_checkpoint_sees_the_same_operators_with_the_switch_and_without(exact_pass):
    def during(name):
        return exact() if name == exact_pass else contextlib.nullcontext()

    x = torch.tensor([41.0], requires_grad=True)
    saving = partial(create_selective_checkpoint_contexts, [torch.ops.aten.reciprocal.default])
    with during("forward"):
        y = checkpoint(lambda x: 41 / x * x * x, x, use_reentrant=False, context_fn=saving)
    with during("backward"):
        y.backward()
    assert (y == 41 * 41) == (exact_pass == "forward")
    torch.testing.assert_close(x.grad, torch.tensor([41.0]))


def test_a_scalar_by_a_tensor_after_a_graph_break_and_in_threads():
    def quotient(x):
        return 41 / x

    x = torch.tensor([41.0], requires_grad=True)
    uncompiled = torch.compiler.disable(quotient, recursive=False)
    with exact(), ThreadPoolExecutor(4) as pool:
        assert torch.compile(lambda x: uncompiled(x + 0), backend="aot_eager")(x) == 1
        assert all(result == 1 for result in pool.map(quotient, [x] * 200))


@each("dtype", FLOATS)
def test_the_reciprocal_that_stays_is_a_division(dtype):
    x = samples.random_bits(dtype, 30_000)
    with exact():
        assert_same(1 / x, torch.div(1, x))


def test_a_scalar_by_a_tensor_divides_under_functionalize():
    with exact():
        quotient, pull_back = torch.func.vjp(
            torch.func.functionalize(lambda x: 41 / x), torch.tensor(41.0)
        )
    assert quotient == 1
    torch.testing.assert_close(pull_back(torch.tensor(41.0)), (torch.tensor(-1.0),))


def test_a_complex_tensor_by_a_real_number_keeps_its_right_value():
    x = torch.tensor([0.5 + 0.3j], dtype=torch.complex128)
    with exact():
        assert (x / 0.1).item() == complex(0.5 / 0.1, 0.3 / 0.1)


def test_a_scalar_by_a_masked_tensor_is_a_division():
    x = torch.masked.masked_tensor(torch.tensor([41.0, 3]), torch.tensor([True, False]))
    with exact():
        assert (41 / x).to_tensor(-1).tolist() == [1, -1]
    assert (41 / x).to_tensor(-1)[0] < 1


def test_a_call_that_is_taken_under_vmap_counts_once():
    x, y = torch.tensor([[100], [-100]], dtype=torch.int8), torch.tensor([300, 300])
    with exact() as handle:
        assert torch.vmap(torch.floor_divide)(x, y).tolist() == [[0], [-1]]
    assert handle.calls == 1


def test_a_scalar_by_a_tensor_keeps_pytorchs_autograd_subclasses_and_errors():
    class OnlyProducts(Tensor):
        @classmethod
        def __torch_function__(cls, function, types, args=(), kwargs=None):
            return "product" if function.__name__ == "__rdiv__" else NotImplemented

    leaf = torch.tensor([2.0], requires_grad=True)
    with exact():
        divisor = leaf * 1
        quotient = 3 / divisor
        divisor += 1
        quotient.backward()
        assert 3 / torch.ones(1).as_subclass(OnlyProducts) == "product"
        assert (2j / torch.tensor(4)).item() == 0.5j
        with pytest.raises(TypeError, match="unsupported operand"):
            None / leaf
    assert leaf.grad == -0.75


@each("backend", [None, "aot_eager", "inductor"])
def test_the_derivative_of_fmod_uses_its_own_quotient(backend):
    def rests(x, y):
        return torch.fmod(x, y) + x.clone().fmod_(y)

    x, y = torch.tensor([1.0, -1.0], requires_grad=True), torch.full((2,), 0.1, requires_grad=True)
    run = torch.compile(rests, backend=backend, fullgraph=True) if backend else rests
    with exact():
        assert [each.tolist() for each in torch.autograd.grad(run(x, y).sum(), (x, y))] == [
            [2, 2],
            [-18, 18],
        ]
        tangent = torch.func.jvp(partial(torch.fmod, x.detach()), (y.detach(),), (torch.ones(2),))[
            1
        ]
        assert tangent.tolist() == [-9, 9]
        assert torch.autograd.grad(torch.fmod(TwoTensor(x, x).detach(), y).sum(), y)[
            0
        ].b.tolist() == [-9, 9]
    assert torch.autograd.grad(torch.fmod(x, y).sum(), y)[0].tolist() == [-10, 10]


@each("states", [(False, True, False), (True, False, True)])
def test_a_scalar_dividend_follows_the_switch_when_compiled_under_a_mode(states):
    source = f"""
        import contextlib, torch, torch_divv3
        torch.set_default_device("cpu")
        x = torch.tensor([41.0, 4.0])
        for is_exact in {states}:
            with torch_divv3.exact() if is_exact else contextlib.nullcontext():
                for call in (lambda x: 41 / x, lambda x: torch.Tensor.__rtruediv__(x, 41)):
                    first, second = torch.compile(call, backend="aot_eager", fullgraph=True)(x)
                    assert (first == 1, second) == (is_exact, 10.25)
                assert torch.overrides.resolve_name(torch.Tensor.__rtruediv__)
    """
    run_python(source, forked=True)
