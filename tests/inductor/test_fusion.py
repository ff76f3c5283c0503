"""Our arithmetic inside Inductor's C++, for our functions."""

import platform
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest
import samples
import torch
import torch.nn.functional as F
from compiling import (
    assert_all_same,
    assert_compiles_to_eager,
    calls_in,
    calls_our_kernel,
    every_rounding,
    hard_pairs,
    is_fused,
)
from float_states import UNUSUAL, float_state
from processes import run_python
from releases import can_be_passed
from samples import each
from torch._inductor.cpu_vec_isa import pick_vec_isa
from torch._inductor.utils import run_and_get_code
from torch.utils.cpp_extension import include_paths

import torch_divv3
from torch_divv3 import div, floor_divide, fmod, remainder
from torch_divv3._inductor import codegen
from torch_divv3._inductor.headers import fused_header

ZERO = "ZeroDivisionError"


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


@each("dtype", [*samples.INTEGERS, torch.float32, torch.float64])
def test_hard_values_by_tensors_and_constants(dtype):
    if dtype.is_floating_point:
        numbers = [0.1, -0.0, -torch.inf]
    else:
        limits = torch.iinfo(dtype)
        largest = limits.max if can_be_passed(limits.max) else 2**63 - 1
        numbers = [7, -1, limits.min] if dtype.is_signed else [1, largest]

    def everything(x, y):
        results = every_rounding(x, y) + every_rounding(x, y[-1]) + [remainder(numbers[1], y)]
        return results + [result for number in numbers for result in every_rounding(x, number)]

    assert is_fused(assert_compiles_to_eager(everything, *hard_pairs(dtype)))


@each("dtype", [torch.int8, torch.uint8, torch.int32, torch.int64])
def test_floors_by_constants_one_element_at_a_time(dtype):
    limits = torch.iinfo(dtype)
    numbers = [n for n in (1, 7, 8, limits.max, -1, -7, -8, limits.min) if n and n >= limits.min]

    def floors(x):
        return [result for n in numbers for result in torch_divv3.divmod(x[::2], n)]

    x = samples.edge_pairs(dtype)[0].unique().repeat_interleave(2)
    # Inductor vectorises a load with a step only among many other operations.
    code = assert_compiles_to_eager(floors, x, options={"max_fusion_size": 1})
    assert is_fused(code)
    assert "::loadu(" not in code


@each("dtype", [torch.uint8, torch.int8, torch.int32, torch.int64, torch.uint64])
def test_the_shortcuts_for_constants(dtype):
    """Powers of two, one less, and 64-bit values that are small in some vectors."""
    limits = torch.iinfo(dtype)
    powers = [2**k for k in (0, 1, 6, 30, 31, 62) if 2**k <= limits.max]
    others = [3, 2**17 - 1, 2**22 - 1, 2**30 + 1, 2**31 - 1, 2**32 - 1, 2**61 - 1, 2**62 - 1]
    constants = powers + [n for n in others if n <= limits.max]
    values = samples.edge_values(dtype).tolist() + samples.random_bits(dtype, 500).tolist()
    values += [
        k * n + step for n in constants for k in (1, 2, 3, 2**31 // n) for step in (-1, 0, 1)
    ]
    values += sorted(value for value in values if 0 <= value < 2**31 + 9)
    x = torch.tensor([n for n in values if limits.min <= n <= limits.max], dtype=dtype)

    def divide(x):
        return [
            result
            for n in constants
            for result in (*torch_divv3.divmod(x, n), fmod(x, n), div(x, n, rounding_mode="trunc"))
        ]

    assert is_fused(assert_compiles_to_eager(divide, x[-4000:]))


@each("dtype", [torch.uint8, torch.int8])
def test_a_loop_of_bytes_fills_its_vectors(dtype):
    x = samples.random_bits(dtype, 3 * 1001).view(3, 1001)
    steps = torch.tensor([[1], [43], [127]], dtype=dtype)
    for dynamic in (False, True):
        code = assert_compiles_to_eager(
            lambda x, y: [x - remainder(x, y)], x, steps, dynamic=dynamic
        )
        lanes = 4 * pick_vec_isa().nelements(torch.float32)
        assert not pick_vec_isa() or f", {lanes}>(in_ptr" in code or torch.__version__ < "2.8"
    assert is_fused(assert_compiles_to_eager(lambda x, y: [remainder(x, y) * 0.5], x, steps))


def test_the_kernel_is_called_where_it_beats_any_loop():
    x = torch.arange(2**14).view(128, 128)
    y = torch.tensor([7])
    assert calls_our_kernel(assert_compiles_to_eager(lambda x: [remainder(x[:, ::2], 7) + 1], x))
    assert calls_our_kernel(assert_compiles_to_eager(lambda x, y: [remainder(x, y)], x, y))
    assert is_fused(assert_compiles_to_eager(lambda x, y: [remainder(x, y) + 1], x, y))


@each("switch", [torch_divv3.accelerate, torch_divv3.exact])
def test_the_work_of_compiling_a_chain_grows_with_its_length(switch, monkeypatch):
    def divisions_written(length):
        def chain(x):
            for k in range(length):
                x = (x * 31 + k) % (1009 + k) + x // (7 + k)
            return [x]

        with mock.patch.object(codegen, "divide", wraps=codegen.divide) as divide, switch():
            assert is_fused(assert_compiles_to_eager(chain, torch.arange(100)))
        return divide.call_count

    assert divisions_written(30) < 3.5 * divisions_written(10) < 3.5 * 20 * 60


def test_large_integers_become_floats_with_one_rounding():
    x = torch.full((37,), 2**62 + 2**38 + 1)
    assert_compiles_to_eager(lambda x: [div(x, 1), floor_divide(x, 1.0), div(x, x.double())], x)


def test_a_chain_is_one_pass():
    def chain(x, y):
        return [(floor_divide(x + 1, y) * 3 + remainder(x, 7)).float() * 2]

    code = assert_compiles_to_eager(chain, *samples.random_pair(torch.int32, 10_000))
    assert is_fused(code)
    assert calls_in(code).count("empty_strided_cpu(") == 1


def in_every_kind_of_loop(tail, scalars, summed, transposed, padded, single):
    return [
        floor_divide(100, tail),
        remainder(100, scalars),
        fmod(1000, summed).sum(),
        floor_divide(summed[:1600].view(40, 40), transposed.t()),
        F.pad(floor_divide(100, padded), (3, 9)),
        remainder(tail.byte(), single),
    ]


def divisors_of_every_loop():
    shapes = {37: torch.int64, 21: torch.int16, 100_003: torch.int32, (40, 40): torch.int32}
    shapes |= {45: torch.int32, (): torch.uint8}
    return [
        torch.randint(1, 99, torch.empty(shape).shape).to(kind) for shape, kind in shapes.items()
    ]


def assert_every_zero_raises(compiled, match):
    divisors = divisors_of_every_loop()
    for divisor in divisors:
        for place in (0, -1):
            divisor.view(-1)[place] = 0
            with pytest.raises(RuntimeError, match=match):
                compiled(*divisors)
            divisor.view(-1)[place] = 5
    assert_all_same(compiled(*divisors), in_every_kind_of_loop(*divisors))


@each("threads, cpp_wrapper", [(1, False), (3, True)])
def test_a_zero_divisor_raises_in_every_kind_of_loop(threads, cpp_wrapper, set_threads):
    set_threads(threads)
    options = {"cpp_wrapper": cpp_wrapper}
    compiled = torch.compile(in_every_kind_of_loop, fullgraph=True, options=options)
    (code,) = run_and_get_code(compiled, *divisors_of_every_loop())[1]
    assert ("#pragma omp parallel" in code) == (threads > 1)
    assert cpp_wrapper or is_fused(code)
    assert_every_zero_raises(compiled, ZERO)


def test_a_zero_divisor_raises_in_aot_inductor(tmp_path, set_threads):
    class Loops(torch.nn.Module):
        def forward(self, *divisors):
            return in_every_kind_of_loop(*divisors)

    set_threads(2)
    program = torch.export.export(Loops(), tuple(divisors_of_every_loop()))
    path = torch._inductor.aoti_compile_and_package(program, package_path=str(tmp_path / "a.pt2"))
    assert_every_zero_raises(torch._inductor.aoti_load_package(path), f"{ZERO}|API call failed")


def test_a_zero_on_one_thread_is_not_reported_on_another():
    compiled = torch.compile(lambda y: floor_divide(1000, y), fullgraph=True)
    good, bad = torch.ones(200_000).int(), torch.zeros(200_000).int()
    compiled(good)

    def raises(y):
        try:
            compiled(y)
        except RuntimeError:
            return True
        return False

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(raises, [good, bad] * 50)) == [False, True] * 50


def test_the_floating_point_environment_changes_nothing():
    def both(x, y, a, b):
        return [*torch_divv3.divmod(x, y), *torch_divv3.divmod(a, b)]

    inputs = *samples.nearly_exact_pairs(torch.int32, 5001), *hard_pairs(torch.float32)
    compiled, expected = torch.compile(both, fullgraph=True), both(*inputs)
    compiled(*inputs)
    for state in UNUSUAL:
        with float_state(state):
            results = compiled(*inputs)
        assert_all_same(results, expected)


def test_short_rows_and_unvectorised_dtypes_call_the_kernel():
    x, y = samples.random_pair(torch.float32, (5000, 3), 3)
    assert calls_our_kernel(assert_compiles_to_eager(lambda x, y: [remainder(x, y)], x, y))
    x, y = samples.random_pair(torch.int16, 5000)
    assert calls_our_kernel(assert_compiles_to_eager(lambda x, y: [remainder(x, y)], x, y))


@each("switch", [torch_divv3.accelerate, torch_divv3.exact])
def test_a_short_row_after_a_matrix_product(switch):
    x, rotation, box = torch.rand(2048, 3) * 100, torch.eye(3), torch.tensor([0.1, 0.7, 3.3])
    with switch():
        assert_compiles_to_eager(lambda x: [(x @ rotation) % box], x)


def test_beside_a_jagged_tensor():
    jagged = torch.nested.nested_tensor([torch.ones(4, 8), torch.ones(3, 8)], layout=torch.jagged)
    ids = torch.arange(20)
    compiled = torch.compile(lambda j, i: (j * 2, remainder(i, 7)))
    (_, result), (code,) = run_and_get_code(compiled, jagged, ids)
    assert result.equal(ids % 7) and is_fused(code)


def test_whatever_goes_wrong_in_fusion_gives_the_unfused_call(monkeypatch, failed_fusions):
    def fail(*arguments):
        raise KeyError("anything")

    monkeypatch.setattr(codegen, "divide", fail)
    x = torch.arange(-20, 21)
    assert calls_our_kernel(assert_compiles_to_eager(lambda x: [remainder(x, 13) * 3], x))
    assert failed_fusions.pop() == "torch_divv3::remainder is not fused: KeyError('anything')"


def test_every_thread_has_its_own_floating_point_environment():
    source = """
        import torch, torch_divv3
        torch.set_num_threads(2)
        x, y = torch.full((300_000,), 7e-39), torch.full((300_000,), 2e-39)
        compiled = torch.compile(lambda x, y: torch_divv3.remainder(x, y))
        torch.set_num_threads(3)
        torch.set_flush_denormal(True)
        torch.ones(10**6).sum()  # with GNU's OpenMP, this starts a worker that goes on flushing
        torch.set_flush_denormal(False)
        assert compiled(x, y).view(torch.int32).equal(torch_divv3.fmod(x, y).view(torch.int32))
    """
    run_python(source, forked=True)


def test_positions_and_sizes_whose_product_wraps():
    def hashed(x):
        ids = torch.arange(x.shape[0]), torch.full(x.shape, x.shape[0])
        return [remainder(each * 6364136223846793005, 1013) for each in ids]

    assert is_fused(assert_compiles_to_eager(hashed, torch.ones(24), dynamic=True))


def test_a_short_constant_row_is_visible_to_the_compiler():
    def by_row(x):
        return [remainder(x, torch.tensor([3, 480, 640, 7]))]

    code = assert_compiles_to_eager(by_row, torch.arange(-32, 32).view(16, 4))
    assert is_fused(code) and "opaque(tmp" not in code


@each(
    "compiler, flags",
    {
        "avx512": (
            "x86_64-linux-gnu-g++",
            "-DCPU_CAPABILITY_AVX512 -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma",
        ),
        "neon": ("aarch64-linux-gnu-g++", "-DCPU_CAPABILITY_NEON"),
    },
)
def test_the_header_compiles_for_other_processors(compiler, flags, tmp_path):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    if compiler.startswith("x86") and platform.machine() != "x86_64":
        pytest.skip("this PyTorch has no headers for x86")
    source = """
        #include <ATen/cpu/vec/vec.h>
        using namespace divv3;
        template <class T, int n>
        auto use(const fused::Thread& thread, const T* data, int64_t count) {
          const auto x = at::vec::VectorizedN<T, n>::loadu(data, count);
          const auto y = fused::divide<T, DivisionKind::Remainder>(thread, x, x, count);
          return fused::divide<T, DivisionKind::Ceil>(thread, y[0], data[0], count);
        }
        void all(void* data, int64_t count) {
          fused::Run run;
          const fused::Thread thread(run.failure);
          use<uint8_t, 1>(thread, (uint8_t*)data, count).store(data);
          use<int32_t, 1>(thread, (int32_t*)data, count).store(data);
          use<float, 1>(thread, (float*)data, count).store(data);
          use<double, 2>(thread, (double*)data, count).store(data);
          const auto x = use<int64_t, 2>(thread, (int64_t*)data, count);
          const fused::Constant<int64_t, -7> divisor;
          fused::divide<int64_t, DivisionKind::Fmod>(thread, x, divisor, 8).store(data);
          *(int64_t*)data = fused::divide<int64_t, DivisionKind::Remainder>(thread, count, divisor);
        }
    """
    (tmp_path / "use.cpp").write_text(fused_header() + source)
    includes = [f"-isystem{path}" for path in include_paths()]
    command = [compiler, "-std=c++20", "-O1", "-c", *flags.split(), *includes, "use.cpp"]
    finished = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
