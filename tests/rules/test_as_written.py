"""Floors, ceilings and remainders are those of the operands as written, on the CPU."""

import itertools
import random

import as_written
import pytest
import torch
from as_written import DIVISIONS, mistakes
from other_devices import Decomposed
from releases import has
from samples import each
from torch import bfloat16, float16, int32, tensor, uint8
from torch.testing._internal.two_tensor import TwoTensor

import torch_divv3
import torch_divv3.export
from torch_divv3 import div, exact, floor_divide, fmod, remainder


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


@pytest.mark.kernels
@each("seed", range(2))
def test_every_kind_of_operand(seed):
    assert list(as_written.sweep("cpu", seed, share=0.3)) == []


@each("backend, count", [("aot_eager", 400), ("inductor", 60)])
@each("is_exact", [False, True])
def test_every_kind_of_operand_compiled(backend, count, is_exact):
    assert as_written.compiled_sweep("cpu", backend, is_exact, count) == []


@each("exporter", ["decomposed", "onnx"])
def test_every_kind_of_operand_exported(exporter):
    calls = as_written.calls_that_fit(seed=3, count=120 if exporter == "decomposed" else 50)
    if exporter == "onnx":  # PyTorch cannot take such a result from onnxruntime
        calls = [(name, case) for name, case in calls if case.dtype != torch.uint64]
    if exporter == "onnx" and not has("bfloat16 inputs of ONNX programs"):
        calls = [
            (name, c) for name, c in calls if all(getattr(n, "dtype", 0) is not bfloat16 for n in c)
        ]
    module, inputs = as_written.as_one_program(calls, "cpu", is_exact=False)
    program = torch.export.export(module, inputs)
    if exporter == "decomposed":
        run = program.run_decompositions(torch_divv3.export.decompositions()).module()
    else:
        table = torch_divv3.export.onnx_translation_table()
        run = torch.onnx.export(program, custom_translation_table=table, verbose=False)
    results = zip(calls, run(*inputs), strict=True)
    assert [line for (name, case), result in results for line in mistakes(name, case, result)] == []


def test_every_kind_of_operand_on_other_devices():
    other, found = Decomposed("cpu"), []
    ways = {"//": other.floor_divide, "%": other.remainder, "fmod": other.fmod}
    for rounding in ("ceil", "trunc", "round"):
        ways[rounding] = lambda x, y, rounding=rounding: other.div(x, y, rounding)
    for case, name in itertools.product(as_written.cases(4, share=0.3), ways):
        if torch.is_tensor(case.x):
            found += mistakes(name, case, ways[name](case.x, as_written.python_scalar(case.y)))
    assert found == []


def test_every_kind_of_operand_under_vmap_and_in_a_wrapper():
    found, rng = [], random.Random(0)
    for case in as_written.cases(5, share=0.5):
        name = rng.choice(list(DIVISIONS))
        divide, tensors = DIVISIONS[name].ours, [torch.is_tensor(n) for n in case[:2]]
        if as_written.must_raise(name, case):
            continue
        dims = (
            rng.choice([(0, 0), (0, None), (None, 0)])
            if all(tensors)
            else tuple(0 if is_tensor else None for is_tensor in tensors)
        )
        batches = [
            n if dim is None else torch.stack([n, n]) for n, dim in zip(case[:2], dims, strict=True)
        ]
        found += mistakes(name, case, torch.vmap(divide, dims)(*batches)[1])
        if (
            DIVISIONS[name].pytorchs
            and as_written.reaches_pytorch(case)
            and (tensors[0] or name != "fmod")
        ):
            with exact():
                found += mistakes(
                    name, case, torch.vmap(DIVISIONS[name].pytorchs, dims)(*batches)[1]
                )
        wrappers = [TwoTensor(n, n) if torch.is_tensor(n) else n for n in case[:2]]
        found += mistakes(name, case, divide(*wrappers).b)
    assert found == []


def test_two_scalars():
    assert floor_divide(86399999, 1e3) == floor_divide(86399999.0, 1000) == 86399
    assert (remainder(16777217, 2.0), remainder(2**63 + 1, 2), remainder(0.3, 0.3)) == (1, 1, 0)
    assert floor_divide(86399999.0, 1000).dtype == torch.float32


def test_the_cases_that_were_reported():
    counts = tensor([2_000_000_000, 1_500_000_000, 1_000_000_000], dtype=int32)
    with exact():
        assert (counts // counts.sum()).tolist() == [0, 0, 0]
        assert tensor(86399999) // 1e3 == 86399
        assert tensor(16777217, dtype=int32) % 2.0 == 1
        assert (tensor(5, dtype=int32) % 2**31, tensor(250, dtype=uint8) % 256) == (5, 250)
        assert (86400 // tensor(100, dtype=float16), 1001 % tensor(10, dtype=bfloat16)) == (864, 1)
        assert (41 / tensor(41.0), 0 / tensor(1e-5, dtype=float16)) == (1, 0)
        assert tensor([100], dtype=float16) / tensor([102400]) == 2**-10
        assert tensor(0.3) % 0.3 == 0


@each("dtype", [torch.float32, torch.float64])
def test_a_floor_that_is_a_tie_goes_to_the_even_float(dtype):
    whole = int(2 / torch.finfo(dtype).eps)
    x = tensor([3 * whole + 4, -3 * whole - 8] * 20, dtype=dtype)
    for y in (3, torch.full_like(x, 3)):
        assert floor_divide(x, y)[:2].tolist() == [whole, -whole - 4]
        assert div(-x, y, rounding_mode="ceil")[:2].tolist() == [-whole, whole + 4]


def test_a_result_that_does_not_fit_is_refused_but_wraps_under_exact():
    x = tensor([5] * 9000 + [-5], dtype=int32)
    out = torch.zeros_like(x)
    with pytest.raises(RuntimeError, match="a result does not fit dtype int32"):
        remainder(x, 2**32, out=out)
    assert not out.any()
    assert remainder(x[:-1], 2**32, out=out[:-1]).unique().tolist() == [5]
    with exact():
        assert (x % 2**32)[-1] == -5


def test_a_result_that_does_not_fit_is_refused_in_compiled_batched_and_exported_code():
    class Floor(torch.nn.Module):
        def forward(self, x, y):
            return floor_divide(x, y)

    y, fitting = tensor([-1] + [3] * 69, dtype=torch.int8), tensor(-128)
    program = torch.export.export(Floor(), (fitting, y))
    table = torch_divv3.export.onnx_translation_table()
    onnx = torch.onnx.export(program, custom_translation_table=table, verbose=False)
    for function in (
        torch.compile(Floor()),
        program.run_decompositions(torch_divv3.export.decompositions()).module(),
        lambda x, y: onnx(x, y)[0],
        lambda x, y: torch.vmap(floor_divide, (0, None))(x[None], y)[0],
    ):
        assert function(fitting, y).tolist() == [-128] + [-43] * 69
        assert function(tensor(128), y).tolist() == [-128] + [42] * 69
        with pytest.raises(Exception, match="does not fit"):
            function(tensor(384), y)


def test_a_dynamic_size_is_never_wrapped():
    compiled = torch.compile(lambda x: torch_divv3.divmod(x, x.shape[0]), dynamic=True)
    for size in (100, 255, 256, 300):
        x = torch.full((size,), 250, dtype=uint8)
        assert [result[-1] for result in compiled(x)] == list(divmod(250, size))


@each(
    "x, y",
    [
        (int32, 2**31),
        (torch.int64, 1e3),
        *[(torch.int64, 2**63)] * has("integers beyond int64"),
        (int32, 2.5),
        (float16, torch.int64),
    ],
)
def test_a_mixed_call_needs_no_temporary(x, y):
    x = torch.ones(512, 512, dtype=x)
    y = torch.ones_like(x, dtype=y) if isinstance(y, torch.dtype) else y
    for function in (floor_divide, remainder, fmod):
        with torch.profiler.profile(profile_memory=True) as profile:
            result = function(x, y)
            function(x, y, out=result)
        allocated = sum(max(event.self_cpu_memory_usage, 0) for event in profile.events())
        assert allocated == result.nbytes
