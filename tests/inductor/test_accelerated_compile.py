"""PyTorch's divisions, compiled under accelerate()."""

import re

import programs
import pytest
import samples
import torch
from compiling import (
    assert_all_same,
    assert_compiles_to_eager,
    calls_our_kernel,
    hard_pairs,
    is_fused,
)
from oracle import assert_same
from processes import run_python
from releases import has
from samples import each
from sve import takes_16_bit_floats
from torch._dynamo.utils import counters
from torch._inductor.utils import run_and_get_code
from torch.nn.attention.flex_attention import create_block_mask, flex_attention

from torch_divv3 import accelerate, cpu_capability, div, floor_divide
from torch_divv3._inductor import lowering


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


def pytorchs_roundings(x, y):
    results = [x // y, x % y, torch.fmod(x, y), x // 7, x % 100, 100 // y, 100 % y, x.fmod(1.7)]
    results += [
        x.div(other, rounding_mode=mode) for mode in ("trunc", "floor") for other in (y, 0.1)
    ]
    return [*results, x.clone().remainder_(y), x % y[-1].double(), x // y[-1]]


@each(
    "dtype",
    [
        torch.uint8,
        torch.int32,
        pytest.param(torch.bfloat16, marks=takes_16_bit_floats),
        torch.float32,
    ],
)
def test_every_rounding_gives_eagers_bits(dtype):
    with accelerate():
        code = assert_compiles_to_eager(pytorchs_roundings, *hard_pairs(dtype))
    assert calls_our_kernel(code) if dtype == torch.bfloat16 else is_fused(code)


@takes_16_bit_floats
def test_16_bit_floats_by_sizes_and_by_one_expanded_value():
    def by_one_value(x, y):
        expanded = [x.div(y.expand(x.shape), rounding_mode=mode) for mode in ("trunc", "floor")]
        return [*expanded, x // x.shape[0], x % x.shape[0], x.shape[0] // x, x[0] // x.shape[0]]

    x, y = torch.full((2051,), 86.5625).half(), torch.tensor([28.859375]).half()
    with accelerate():
        assert_compiles_to_eager(by_one_value, x, y, dynamic=True, options={"cpp_wrapper": True})


def test_a_size_that_does_not_fit_wraps_as_in_eager_mode():
    with accelerate():
        x = torch.arange(300).byte()
        assert is_fused(assert_compiles_to_eager(lambda x: [x % x.shape[0]], x, dynamic=True))


def test_unsigned_integers():
    def hashed(*tensors):
        return [result for x in tensors for result in (x % 1013, x // x[-1])]

    tensors = [samples.random_values(dtype, 5000) for dtype in samples.UNSIGNED[1:]]
    with accelerate():
        assert_compiles_to_eager(hashed, *tensors, tensors[-1][:9])


def test_what_we_do_not_take_compiles_to_inductors_own_code():
    def beside_indices(x, index):
        repeated = x[torch.arange(-9, 9) // 2 % 5]
        normalised = x / x.norm(dim=1, keepdim=True)
        return repeated, x.roll(5, 0) + 1, x.softmax(1), normalised, index[:, None] % index[1:4]

    def kernels():
        (code,) = run_and_get_code(torch.compile(beside_indices), *inputs)[1]
        kernels = code[code.index("async_compile = ") : code.index("def call(")]
        return re.sub(r"cpp_fused_\w+", "", kernels)  # their names list the operators

    inputs = torch.rand(2000, 3), torch.arange(2000)
    plain = kernels()
    with accelerate():
        assert kernels() == plain


def test_positions_that_wrap_are_ours():
    def hashed(x):
        return [x + torch.arange(64) * 6364136223846793005 % 1013]

    with accelerate():
        assert is_fused(assert_compiles_to_eager(hashed, torch.zeros(64, dtype=torch.int64)))


def test_a_zero_divisor_in_an_index_raises_on_two_threads(set_threads):
    set_threads(2)
    x, y = torch.arange(100_000), torch.full((100_000,), 10)
    y[70_000] = 0
    with accelerate(), pytest.raises(RuntimeError, match="ZeroDivisionError"):
        torch.compile(lambda table, x, y: table[x % y])(torch.rand(10), x, y)


@torch.no_grad()
@pytest.mark.skipif(not has("templates on several threads"), reason="Inductor cannot compile it")
def test_the_epilogue_of_a_template(set_threads):
    set_threads(2)
    x, w = torch.randint(9, (4, 32, 64)).float(), torch.randint(9, (4, 64, 32)).float()
    options = {"max_autotune": True, "max_autotune_gemm_backends": "CPP"}
    with accelerate():
        code = assert_compiles_to_eager(lambda x, w: [x.bmm(w) % 0.1], x, w, options=options)
    assert "divv3::fused::divide<" in code and "micro_gemm" in code


@torch.no_grad()
@pytest.mark.skipif(cpu_capability() not in ("avx2", "avx512"), reason="FlexAttention needs AVX2")
def test_flex_attention_with_pytorchs_division_and_ours(set_threads):
    set_threads(2 if has("templates on several threads") else 1)

    def same_block(batch, head, i, j):
        return (i // 16 == j // 16) & (floor_divide(i, 32) == floor_divide(j, 32))

    q, k, v = (torch.randn(1, 2, 128, 16) for _ in "qkv")
    mask = create_block_mask(same_block, None, None, 128, 128, device="cpu")
    with accelerate():
        result = torch.compile(flex_attention)(q, k, v, block_mask=mask)
    torch.testing.assert_close(result, flex_attention(q, k, v, block_mask=mask))


@torch.no_grad()
@pytest.mark.skipif(cpu_capability() not in ("avx2", "avx512"), reason="FlexAttention needs AVX2")
def test_a_zero_divisor_raises_in_flex_attention(set_threads):
    set_threads(2 if has("templates on several threads") else 1)
    q, k, v = (torch.randn(1, 2, 128, 16) for _ in "qkv")
    width = torch.tensor([4, 8])

    def by_distance(score, batch, head, i, j):
        return score + floor_divide(i - j, width[head]) * 0.1

    compiled = torch.compile(flex_attention)
    torch.testing.assert_close(compiled(q, k, v, by_distance), flex_attention(q, k, v, by_distance))
    width[1] = 0
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        compiled(q, k, v, by_distance)


def test_the_backward_graph_keeps_the_state_of_the_forward_one():
    def gradients(run):
        x, y = (t.requires_grad_() for t in samples.large_quotients(torch.float32, 99))
        with accelerate():
            loss = run(x, y).sum()
        return torch.autograd.grad(loss, (x, y))

    def wrapped(x, y):
        return x % y

    assert_all_same(gradients(torch.compile(wrapped, fullgraph=True)), gradients(wrapped))


def wrapped(x):
    return x // 0.1


ONES = torch.ones(37)


def test_both_caches_serve_each_state_its_own_code():
    def run():
        torch.compiler.reset()
        counters.clear()
        result = torch.compile(wrapped, fullgraph=True)(torch.ones(41))[0].item()
        hits = (
            counters["aot_autograd"]["autograd_cache_hit"],
            counters["inductor"]["fxgraph_cache_hit"],
        )
        return result, *hits

    plain = run()[0]
    with accelerate():
        assert run() == (9, 0, 0)
        assert run() == (9, 1, 1)
    assert run() == (plain, 1, 1)


def test_a_change_of_state_recompiles_once():
    compiled = torch.compile(wrapped, fullgraph=True)
    accelerate().remove()
    plain = compiled(ONES)
    reason = "accelerate" if has("the cause of a refused recompilation") else "recompile"
    with accelerate():
        with pytest.raises(RuntimeError, match=reason):  # noqa: SIM117
            with torch.compiler.set_stance("fail_on_recompile"):
                compiled(ONES)
        assert compiled(ONES).tolist() == [9] * 37
    with torch.compiler.set_stance("fail_on_recompile"):
        assert_same(compiled(ONES), plain)
        assert accelerate(compiled)(ONES).tolist() == [9] * 37


def test_the_state_may_change_during_a_compilation():
    def backend(graph, inputs):
        compiled = torch._inductor.compile(graph, inputs)
        handle.remove()
        return compiled

    handle = accelerate()
    compiled = torch.compile(wrapped, backend=backend)
    assert compiled(ONES)[0] == 9
    with (
        pytest.raises(RuntimeError, match="recompile"),
        torch.compiler.set_stance("fail_on_recompile"),
    ):
        compiled(ONES)


def test_saved_artifacts_serve_another_process(tmp_path):
    source = f"""
        import pathlib, torch, torch_divv3
        from torch._dynamo.utils import counters
        torch_divv3.accelerate()
        file = pathlib.Path({str(tmp_path / "artifacts")!r})
        if file.exists():
            torch.compiler.load_cache_artifacts(file.read_bytes())
        result = torch.compile(lambda x: x // 0.1)(torch.ones(32))
        print(result[0].item(), counters["inductor"]["fxgraph_cache_hit"])
        file.write_bytes(torch.compiler.save_cache_artifacts()[0])
    """
    for hits in "01":
        assert (
            run_python(source, TORCHINDUCTOR_CACHE_DIR=str(tmp_path / hits), forked=True)
            == f"9.0 {hits}\n"
        )


@pytest.mark.skipif(not has("saving a compiled function"), reason="this release cannot")
def test_a_function_that_is_compiled_ahead_of_time_can_be_saved(tmp_path):
    with accelerate(), torch._dynamo.config.patch(enable_aot_compile=True):
        compiled = torch.compile(wrapped, fullgraph=True).aot_compile(((ONES,), {}))
        compiled.save_compiled_function(str(tmp_path / "function"))
        with open(tmp_path / "function", "rb") as file:
            assert torch.compiler.load_compiled_function(file)(ONES).tolist() == [9] * 37


HOOKED = """
    import sys, warnings, torch, torch_divv3
    from importlib.machinery import SourceFileLoader
    def hooks():
        from torch._dynamo.output_graph import OutputGraph
        from torch._inductor import compile_fx, lowering
        from torch._inductor.codegen.cpp import CppScheduling
        assert type(compile_fx.__spec__.loader) is type(compile_fx.__loader__) is SourceFileLoader
        functions = OutputGraph.init_ambient_guards, CppScheduling.define_kernel
        lowered = torch.ops.torch_divv3.div.Scalar in lowering.lowerings
        return [*("torch_divv3" in f.__code__.co_filename for f in functions), lowered]
    x = torch.ones(32)
    compiled = torch.compile(lambda x: x // 0.1)
    both = torch.compile(lambda x: (x // 0.1, torch_divv3.floor_divide(x.int(), -2)))
"""


def test_nothing_is_hooked_until_it_is_needed_and_earlier_functions_then_follow():
    source = """
    plain = compiled(x)
    assert hooks() == [False, False, False]
    with torch_divv3.accelerate():
        assert hooks() == [True, False, False]
        assert compiled(x)[0] == 9 and all(hooks())
    assert compiled(x).equal(plain)
    """
    run_python(HOOKED + source)


def test_the_first_accelerate_may_come_in_the_midst_of_a_compilation():
    source = """
    def backend(graph, inputs):
        import torch._inductor.compile_fx
        torch_divv3.accelerate()
        return graph.forward
    assert torch.compile(lambda x: x // 0.1, backend=backend)(x)[0] == 9
    """
    run_python(HOOKED + source, forked=True)


def test_the_switch_keeps_us_out_of_inductor():
    source = """
    from torch._inductor.utils import run_and_get_code
    with torch_divv3.accelerate():
        (rest, quotient), (code,) = run_and_get_code(both, x)
    assert rest.equal(compiled(x)) and quotient[0] == -1 and not hooks()[1]
    assert "divv3::" not in code and "ops.torch_divv3.div" in code
    assert "torch_divv3._inductor.hooks" not in sys.modules
    """
    run_python(HOOKED + source, TORCH_DIVV3_FUSE="Off", forked=True)


def test_a_release_without_the_private_interfaces_costs_one_warning():
    source = """
    import torch._inductor.compile_fx
    del torch._inductor.codegen.cpp_utils.cexpr_index
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        torch_divv3.accelerate()
        assert both(x)[1][0] == -1 and not hooks()[1]
    assert sum("cannot fuse" in str(each.message) for each in caught) == 1
    """
    run_python(HOOKED + source, TORCHINDUCTOR_FORCE_DISABLE_CACHES="1")


@each("dtype", [torch.int32, torch.float32])
def test_quotients_stored_one_row_further_in_their_dividend(dtype):
    def shift(x, y, z):
        x[1:] = (x // 7)[:-1]
        y[1:] = (y * 2 % 11 * 4)[:-1]
        z[1:] = floor_divide(z, 7)[:-1]
        return []

    x = torch.arange(1000, 1333, dtype=dtype).view(9, 37)
    with accelerate():
        assert is_fused(assert_compiles_to_eager(shift, x, x, x))


WRAPPER_CALLS_IN_BRANCHES = has("custom operators in a branch under the C++ wrapper")


@takes_16_bit_floats
@each("cpp_wrapper", [False, True] if WRAPPER_CALLS_IN_BRANCHES else [False])
def test_constants_inside_a_branch(cpp_wrapper):
    number = 2 - 1j if has("complex operands of cond under Inductor") else 2.5

    def by_constants(x, z):
        pytorchs = x % 7, 100.3 // x, -0.0 // x, x.fmod(-(2**40))
        return *pytorchs, floor_divide(x, -torch.inf), floor_divide(x, True), div(z, number)

    def branching(x, z):
        return torch.cond(x[0] > 0, by_constants, lambda x, z: by_constants(-x, z), (x, z))

    x, z = torch.linspace(1, 2000, 50).bfloat16(), torch.randn(50) * number + 1
    with accelerate():
        results = torch.compile(branching, fullgraph=True, options={"cpp_wrapper": cpp_wrapper})(
            x, z
        )
    assert_all_same(results, by_constants(x, z))


def test_a_branch_that_cannot_fall_back_still_compiles(monkeypatch):
    monkeypatch.setattr(lowering, "cpp_wrapper_calls_through_python", lambda takes_scalar: True)

    def unfused(x):
        return x.bfloat16() % 7, x % 2.5

    def branching(x):
        return torch.cond(x[0] > 0, unfused, lambda x: unfused(-x), (x,))

    x = torch.arange(1, 51)
    with accelerate():
        results = torch.compile(branching, fullgraph=True, options={"cpp_wrapper": True})(x)
    assert_all_same(results, unfused(x))


def test_a_whole_program_with_each_kind_of_neighbour():
    assert programs.failures(range(len(programs.NEIGHBOURS)), cpu_capability()) == {}
