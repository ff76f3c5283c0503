"""The NEON kernels, cross-compiled and emulated: every value test, and the other kernels."""

import itertools
import subprocess

import pytest
import samples
import torch
from emulator import Emulator, Request, element
from oracle import FLOOR, REAL, assert_same, divide, from_numpy, gradient_terms
from processes import ROOT
from samples import COMPLEX, FLOATS, INTEGERS, LENGTHS, each
from test_values import *  # noqa: F403

from torch_divv3 import div_v3

# The arithmetic flags are setup.py's.
COMPILE = "aarch64-linux-gnu-g++ -std=c++17 -O2 -ffp-contract=off -fno-tree-vectorize -fopenmp-simd"
WARNINGS = "-Wall -Wextra -Werror"


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    driver = tmp_path_factory.mktemp("neon") / "driver"
    sources = ["tests/neon/driver.cpp", "csrc/cpu/kernels/neon.cpp"]
    command = [*COMPILE.split(), *WARNINGS.split(), "-static", "-Icsrc", *sources, "-o", driver]
    subprocess.run(command, cwd=ROOT, check=True)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["qemu-aarch64", driver], **pipes) as process:
        yield Emulator(process)


@each("dtype", COMPLEX)
def test_complex_quotients_have_this_machines_bits(ours, dtype):
    x, y = samples.complex_operands(dtype)
    assert_same(ours.div_v3(x, y, REAL), div_v3(x, y))


@each("dtype", INTEGERS)
def test_zero_divisors_and_streamed_rows(ours, dtype):
    for length in LENGTHS:
        x, y = samples.random_pair(dtype, length)
        scan = Request.HAS_ZERO, length, dtype.itemsize
        assert not ours.call(scan, [y])
        assert_same(ours.row(FLOOR, x, y, stream=True), divide(x, y, FLOOR))
        y[length * 3 // 4] = 0
        assert ours.call(scan, [y])
        with pytest.raises(ZeroDivisionError):
            ours.div_v3(x, y, FLOOR)


@each("dtype", [*samples.SIGNED, torch.complex128])
def test_gather_and_scatter(ours, dtype):
    size, storage = dtype.itemsize, samples.random_values(dtype, 5000)
    strides = [(40, 1), (1, 40), (100, 2), (110, 3), (1, 0), (0, 1)]
    for (row_step, column_step), shape in itertools.product(strides, [(33, 3), (2, 19), (17, 35)]):
        view = storage.as_strided(shape, (row_step, column_step))
        block = column_step * size, row_step * size, shape[1], shape[0], size
        buffer = storage.new_zeros(view.numel() + 64)
        ours.call((Request.GATHER, *block), [buffer, storage])
        assert_same(buffer[: view.numel()], view.flatten())
        if row_step and column_step:
            target, expected = torch.zeros_like(storage), torch.zeros_like(storage)
            expected.as_strided(shape, view.stride()).copy_(view)
            ours.call((Request.SCATTER, *block), [buffer, target])
            assert_same(target, expected)


@each("dtype", [*samples.SIGNED, *FLOATS, *COMPLEX])
def test_flip_signs(ours, dtype):
    x = samples.random_values(dtype, 64)
    for negate, conjugate in [(1, 0), (0, 1), (1, 1)][: 3 if dtype.is_complex else 1]:
        buffer, expected = x.clone(), x.conj() if conjugate else x
        ours.call((Request.FLIP, element(dtype), 64, negate, conjugate), [buffer])
        assert_same(buffer, -expected if negate else expected)


@each("dtype", FLOATS)
def test_gradients(ours, dtype):
    for length, summed in itertools.product(LENGTHS, {False, dtype != torch.float64}):
        inputs = [samples.random_bits(dtype, length, seed) for seed in range(3)]
        outs = [torch.empty(length, dtype=d) for d in (dtype, torch.float32 if summed else dtype)]
        ours.call((Request.GRADIENTS, element(dtype), length, summed), inputs + outs)
        for out, terms in zip(outs, gradient_terms(*inputs, summed), strict=True):
            assert_same(out, from_numpy(terms, out.dtype))


def test_gradients_summed_on_the_way(ours):
    for length in LENGTHS:
        g, x, y = torch.arange(float(length)), torch.full((length,), 6.0), torch.tensor([2.0])
        for_x, total = torch.empty(length), torch.ones(1, dtype=torch.float64)
        ours.call((Request.SUMMED, element(torch.float32), length), [g, x, y, for_x, total])
        assert_same(for_x, g * 0.5)
        assert total.item() == 1 - 3 * sum(range(length))


@each("columns", [3, 16, 53])
def test_sums(ours, columns):
    terms = torch.arange(7.0 * columns).view(7, columns)
    for shape in ((7, 1), (1, columns), (1, 1)):
        sums = torch.ones(shape, dtype=torch.float64)
        row_step, column_step = sums.expand_as(terms).stride()
        ours.call((Request.ACCUMULATE, 8 * column_step, 8 * row_step, columns, 7), [sums, terms])
        assert_same(sums, terms.double().sum_to_size(shape) + 1)


@each("dtype", FLOATS)
def test_div_no_nan(ours, dtype):
    x, y = samples.edge_pairs(dtype)
    assert_same(ours.div_no_nan(x, y), torch.where(y == 0, 0, divide(x, y)))


@each(
    "source, target",
    [
        (torch.uint8, torch.float32),
        (torch.int64, torch.bfloat16),
        (torch.int16, torch.int64),
        (torch.float16, torch.float64),
    ],
)
def test_conversions(ours, source, target):
    x, buffer = samples.random_bits(source, 1001), torch.empty(1100, dtype=target)
    ours.call((Request.CONVERT, element(source), element(target), len(x)), [buffer, x])
    assert_same(buffer[: len(x)], x.to(target))


@each("dtype", [*samples.SIGNED, torch.complex128])
def test_gathering_runs(ours, dtype):
    size, storage = dtype.itemsize, samples.random_values(dtype, 5000)
    for length, repeats in itertools.product((1, 2, 3, 19), (False, True)):
        view = storage.as_strided((9, 3, length), (100, 30, 0 if repeats else 1))
        buffer, offsets = storage.new_zeros(view.numel()), torch.arange(3) * 30 * size
        ours.call(
            (Request.RUNS, 3, length, repeats, 100 * size, 9, size), [buffer, storage, offsets]
        )
        assert_same(buffer, view.flatten())
