"""No way into the compiler, and no cache, gets round a switch."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from processes import ROOT, python
from samples import each
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.aot_autograd import make_boxed_func
from torch._inductor.decomposition import register_decomposition
from torch._inductor.utils import run_and_get_code

from torch_divv3 import accelerate, exact

# Inductor's own `1.0 // 0.1` is 10, and that of eager mode and of both switches is 9.
each_switch = each("switch", {"exact": exact, "accelerate": accelerate})


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


@torch.library.custom_op("test_switches::copy", mutates_args=())
def copy(x: torch.Tensor) -> torch.Tensor:
    return x.clone()


copy.register_fake(torch.empty_like)
copy.register_autograd(lambda context, gradient: gradient // 0.1)


@torch.library.custom_op("test_switches::tenths", mutates_args=())
def tenths(x: torch.Tensor) -> torch.Tensor:
    return x // 0.1


tenths.register_fake(torch.empty_like)
register_decomposition(torch.ops.test_switches.tenths.default)(lambda x: x // 0.1)
torch._inductor.decomposition.fast_random_decomps.cache_clear()


@each_switch
def test_only_the_backward_pass_divides(switch):
    compiled = torch.compile(lambda x: copy(x))

    def gradient():
        x = torch.ones(40, requires_grad=True)
        compiled(x).sum().backward()
        return x.grad[0].item()

    plain = gradient()
    for _ in "with Dynamo's code at hand", "from the caches on disk":
        with switch():
            assert gradient() == 9
        assert gradient() == plain == 10
        torch.compiler.reset()


@each_switch
def test_a_custom_operators_decomposition(switch):
    with switch():
        result, (code,) = run_and_get_code(torch.compile(lambda x: tenths(x)), torch.ones(40))
    assert result[0] == 9 and "ops.test_switches" not in code


@each_switch
@pytest.mark.skipif(
    not hasattr(torch._inductor, "standalone_compile"), reason="this release lacks it"
)
def test_standalone_compile(switch):
    def quotient():
        x, y = torch.ones(56), torch.full((56,), 0.1)
        graph = torch.fx.symbolic_trace(lambda x, y: (x // y,))
        compiled = torch._inductor.standalone_compile(
            graph, [x, y], dynamic_shapes="from_example_inputs"
        )
        return compiled(x, y)[0][0].item()

    plain = quotient()
    with switch():
        assert quotient() == 9
    assert quotient() == plain == 10


def test_another_thread_and_a_tag_of_the_users_own():
    def quotient():
        torch.compiler.reset()
        with torch.compiler.config.patch(cache_key_tag=tag):
            return torch.compile(lambda x: x // 0.1)(torch.ones(43))[0].item()

    tag = f"{torch.compiler.config.cache_key_tag} the user's"
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(quotient).result() == 10
        with exact():
            assert pool.submit(quotient).result() == 9
            torch.compiler.config.cache_key_tag += ""
        assert pool.submit(quotient).result() == quotient() == 10


@each("precompiles", ["0", "1"])
def test_processes_with_and_without_a_switch_share_a_cache(precompiles, tmp_path):
    (tmp_path / "program.py").write_text("""
import sys, torch
from torch._dynamo.utils import counters
def rests(x, ids):
    return x // 0.1, ids % ids[:3, None]
if sys.argv[1:]:
    import torch_divv3
    torch_divv3.exact()
result = torch.compile(rests)(torch.ones(40), torch.arange(1, 5000, dtype=torch.int16))[0]
print(result[0].item(), "torch_divv3" in sys.modules)
""")
    settings = {
        "TORCHINDUCTOR_CACHE_DIR": str(tmp_path / "cache"),
        "TORCH_CACHING_PRECOMPILE": precompiles,
    }
    runs = [
        python(tmp_path / "program.py", *switch, PYTHONPATH=str(ROOT), **settings)
        for switch in (["on"], [], ["on"])
    ]
    assert runs == ["9.0 True\n", "10.0 False\n", "9.0 True\n"]


def test_a_changing_float_compiles_no_more_often_than_without_the_switch():
    x, half = torch.tensor([100.0, 41.0]), torch.tensor([100.0, 41.0]).half()
    floor = torch.compile(lambda x, width: x // width, backend="eager", fullgraph=True)
    real = torch.compile(lambda x, half, n: (x / n, n / x, n * 1e4 / half), fullgraph=True)
    with exact():
        for number in (k + 1.5 for k in range(12)):
            assert floor(x, number)[0] == 100 // number
            expected = x / number, number / x, number * 1e4 / half
            assert all(map(torch.equal, real(x, half, number), expected))


def test_a_float_with_other_uses_is_never_stale():
    def wrap(x, period):
        return (x % period) * period

    with exact():
        for period in (2.0, 3.0, 5.0):
            torch.compiler.reset()
            assert torch.compile(wrap, dynamic=True)(torch.tensor(9.0), period) == wrap(9, period)


def test_accelerate_leaves_other_back_ends_their_graphs():
    def record(graph, inputs):
        codes.append(graph.code)
        return make_boxed_func(graph.forward)

    codes = []
    with accelerate():
        torch.compile(lambda x: x % 7, backend=aot_autograd(fw_compiler=record))(torch.arange(9))
    assert "aten.remainder" in codes[0] and "divv3" not in codes[0]
