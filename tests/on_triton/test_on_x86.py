"""The 910B's compiled kernels against fractions. They run on this host, which is not a chip.

The divider is 8 last places off, and every float instruction flushes subnormal numbers.
"""

import math
import platform

import as_written
import oracle
import pytest
import torch
from on_triton import driver, huawei, user_kernels
from on_triton.driver import recording
from on_triton.support import (
    DTYPES,
    FLOAT_FUNCTIONS,
    FLOATS,
    FUNCTIONS,
    assert_equal,
    hard_tensors,
    kernels_started,
    on_device,
)
from on_triton.x86.host import Host
from samples import each

import torch_divv3
from torch_divv3._triton import launch

pytestmark = [
    pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86 host"),
    pytest.mark.usefixtures("switched_on"),
]
driver.install("npu", "Ascend910B1", 0)

CORES = 3  # so that each program takes several tiles
COUNT = 7 * 2048 + 77


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return Host(tmp_path_factory.mktemp("x86"))


@pytest.fixture(autouse=True)
def host(built, monkeypatch):
    built.divider_error, built.flushes_subnormals = 8, True
    monkeypatch.setattr(driver, "host", built)
    monkeypatch.setattr(launch, "_vector_cores", lambda _: CORES)
    return built


def check(host, name, x, y, right=None):
    """Also that the kernel loops only over tiles, and a float remainder over its steps."""
    ours = torch_divv3.divmod if name == "divmod" else FUNCTIONS[name][1]
    with kernels_started(1), recording() as started:
        results = ours(on_device(x), on_device(y))
    names = ["floor_divide", "remainder"] if name == "divmod" else [name]
    for got, part in zip(results if name == "divmod" else [results], names, strict=True):
        assert_equal(got, right(part) if right else FUNCTIONS[part][0](x, y))
    has_steps = x.is_floating_point() and not name.endswith("divide")
    assert right or huawei.loops(host.ir_of(started[-1][0])) == 1 + has_steps


def operands(dtype):
    x, y = hard_tensors(dtype, COUNT)
    if dtype == torch.int64:  # for the short way
        x[:2048], y[:2048] = (operand // 2 | 1 for operand in hard_tensors(torch.int32, 2048))
    return x, y


@each("dtype", DTYPES + FLOATS)
def test_divmod_by_a_tensor_and_by_scalars(host, dtype):
    x, y = operands(dtype)
    check(host, "divmod", x, y)
    scalars = [0.1, -7.0, 1e-40, 3e38, 0.0, math.inf] if dtype in FLOATS else [1, 7, 127]
    for scalar in scalars:
        check(host, "divmod", x[:3000], scalar)


@each(
    "dtype, name",
    [(dtype, name) for dtype in (torch.int16, torch.int32) for name in FUNCTIONS]
    + [(torch.int64, name) for name in ("fmod", "ceil_divide", "round_divide")]
    + [(torch.float32, name) for name in FLOAT_FUNCTIONS]
    + [(torch.float16, "fmod"), (torch.bfloat16, "ceil_divide")],
)
def test_each_function(host, dtype, name):
    check(host, name, *operands(dtype))


LAYOUTS = {
    "by one element": lambda x, y: (x, y[:1, :1, :1]),
    "by a row": lambda x, y: (x, y[0, 0]),
    "by a column in planes": lambda x, y: (x, y[0, :, :1]),
    "column by row": lambda x, y: (x[0, :, :1], y[0, 0]),
    "short rows": lambda x, y: (x[..., 3:9], y[..., 1:7]),
}


@each(
    "dtype, layout",
    [(dtype, layout) for dtype in (torch.uint8, torch.int32) for layout in LAYOUTS]
    + [(torch.int64, "by a column in planes"), (torch.float32, "by a column in planes")]
    + [(torch.bfloat16, "column by row"), (torch.float16, "short rows")],
)
def test_layouts(host, dtype, layout):
    x, y = (operand[: 3 * 37 * 70].view(3, 37, 70) for operand in operands(dtype))
    check(host, "divmod", *LAYOUTS[layout](x, y))


@each(
    "first, second",
    [
        (torch.uint8, torch.int8),
        (torch.int16, torch.float16),
        (torch.int8, 2**40),
        (torch.int64, 1e3),
    ],
)
def test_mixed_operands(host, first, second):
    x = hard_tensors(first, 3000)[0]
    y = hard_tensors(second, 3000)[1] if isinstance(second, torch.dtype) else second
    symbols = {"floor_divide": "//", "remainder": "%"}
    check(host, "divmod", x, y, lambda name: as_written.right_tensor(symbols[name], x, y))


@each("dtype, shape", [(torch.int32, (5, 7, 641)), (torch.int64, (2, 3, 2**33 + 1, 4, 5, 1, 6, 7))])
def test_unravel_index(dtype, shape):
    rest = operands(dtype)[0][:5000]
    with kernels_started(1):
        coordinates = torch_divv3.unravel_index(rest.npu(), shape)
    for got, size in zip(coordinates[::-1], shape[::-1], strict=True):
        assert_equal(got, oracle.remainder(rest.long(), size))
        rest = oracle.floor_divide(rest.long(), size)


def by_a_users_kernel(name, x, y):
    results = torch.empty_like(x).npu()
    user_kernels.by_block[(len(x) // 1024 + 1,)](
        x.npu(), y.npu(), results, results, len(x), name, 1024
    )
    return results.cpu()


def test_a_users_kernel_is_right_with_our_division_and_wrong_with_tritons(host):
    x, y = operands(torch.float32)
    assert_equal(by_a_users_kernel("fmod", x, y), oracle.fmod(x, y))
    x, y = operands(torch.int32)
    assert_equal(by_a_users_kernel("trunc_divide", x, y), oracle.divide(x, y))
    host.divider_error = 0
    assert_equal(by_a_users_kernel("//", x % 2**20, y), oracle.divide(x % 2**20, y))
    assert (by_a_users_kernel("//", x, y) != oracle.divide(x, y)).any()


@each("dtype", [torch.int32, torch.float32])
def test_a_far_worse_divider_is_noticed_before_the_first_use(host, dtype, nothing_tried):
    host.divider_error = 40_000
    x, y = operands(dtype)
    with pytest.warns(match="leaves out a Triton kernel"):
        assert_equal(torch_divv3.remainder(x.npu(), y.npu()), oracle.remainder(x, y))
