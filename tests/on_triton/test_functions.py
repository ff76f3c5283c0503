"""The values of the device functions, in an interpreter or on a device."""

import re

import oracle
import pytest
import torch
import triton
from on_triton import user_kernels
from on_triton.support import (
    DEVICE,
    DTYPES,
    FLOAT_FUNCTIONS,
    FLOATS,
    FUNCTIONS,
    IS_INTERPRETED,
    assert_equal,
    hard_tensors,
    on_device,
)
from processes import ROOT, python
from samples import each

from examples import paged_cache
from torch_divv3._triton import division

TILE = 256
interpreter_only = pytest.mark.skipif(not IS_INTERPRETED, reason="watches the interpreter")


def apply(name, x, y, kernel=user_kernels.by_block, dtype=None):
    results = [torch.empty(len(x), dtype=dtype or x.dtype, device=DEVICE) for _ in range(2)]
    kernel[(triton.cdiv(len(x), TILE),)](on_device(x), on_device(y), *results, len(x), name, TILE)
    return results if name == "divmod" else results[:1]


def check(name, x, y, kernel=user_kernels.by_block, dtype=None):
    wide = [o.to(dtype or x.dtype) if isinstance(o, torch.Tensor) else o for o in (x, y)]
    names = ["floor_divide", "remainder"] if name == "divmod" else [name]
    for got, part in zip(apply(name, x, y, kernel, dtype), names, strict=True):
        assert_equal(got, FUNCTIONS[part][0](*wide))


@each("name", [*FUNCTIONS, "divmod"])
@each("dtype", DTYPES)
def test_by_a_block(dtype, name):
    check(name, *hard_tensors(dtype, 2000))


@each("name", ["divmod", "trunc_divide", "round_divide"])
@each("kernel", {"scalar": user_kernels.by_number, "constant": user_kernels.by_constant})
@each("dtype", DTYPES)
def test_by_a_scalar_or_a_constant(dtype, kernel, name):
    limits, x = torch.iinfo(dtype), hard_tensors(dtype, 200)[0]
    for y in (1, -1, 6, 64, 2**30, 2**32, limits.min, limits.max):
        if y and limits.min <= y <= limits.max:
            check(name, x, y, kernel)


@each("name", [*FLOAT_FUNCTIONS, "divmod"])
@each("dtype", FLOATS)
def test_floats_by_a_block(dtype, name):
    check(name, *hard_tensors(dtype, 2000))


@each("kernel", {"scalar": user_kernels.by_number, "constant": user_kernels.by_constant})
@each("dtype", FLOATS)
def test_floats_by_a_scalar_or_a_constant(dtype, kernel):
    for y in (0.1, -360.0, 1e5, *[3] * (kernel is user_kernels.by_constant)):
        check("divmod", hard_tensors(dtype, 200)[0], y, kernel)


@each(
    "first, second",
    [(torch.float16, torch.bfloat16), (torch.float32, torch.float16), (torch.uint8, torch.float16)],
)
def test_floats_are_promoted_as_in_pytorch(first, second):
    x, y = hard_tensors(first, 200)[0], hard_tensors(second, 200)[1]
    check("divmod", x, y, dtype=torch.promote_types(first, second))


def test_floats_have_no_trunc_or_round():
    x = torch.ones(4)
    for name in ("trunc_divide", "round_divide"):
        with pytest.raises(triton.TritonError) as refusal:
            apply(name, x, x)
        assert "take only integers" in user_kernels.whole_message(refusal.value)


@each("y", [1, 128, 2**30, 7, -3])
def test_small_int64_by_a_constant(y):
    check("divmod", hard_tensors(torch.int32, 200)[0].long() // 2, y, user_kernels.by_constant)


@each("name", ["divmod", "ceil_divide", "round_divide", "fmod"])
def test_int64_on_both_sides_of_32_bits(name):
    x, y = (operand.long() // 2 | 1 for operand in hard_tensors(torch.int32, 200))
    check(name, x, y)
    for edge in (2**31 - 65, 2**31 - 1, 2**31, -(2**31) + 65, -(2**31), -(2**31) - 1, 2**32 + 1):
        check(name, torch.tensor([edge, edge, 5]), torch.tensor([-1, 3, 2]))
        check(name, torch.tensor([-5, 2**31 - 65]), torch.tensor([edge, edge]))


@interpreter_only
def test_only_a_tile_with_a_large_value_takes_the_long_way(monkeypatch):
    tiles, real = [], division.divide_in_halves
    monkeypatch.setattr(division, "divide_in_halves", lambda *a: tiles.append(1) or real(*a))
    x = torch.full((3 * TILE,), 2**31 - 65)
    x[TILE + 5] = 2**31
    check("divmod", x, -x // 3)
    assert len(tiles) == 1


@each("second", DTYPES)
@each("first", DTYPES)
def test_two_dtypes_are_promoted_as_in_pytorch(first, second):
    x, y = hard_tensors(first, 200)[0], hard_tensors(second, 200)[1]
    check("divmod", x, y, dtype=torch.promote_types(first, second))


def test_a_scalar_need_not_fit_the_dividend():
    x = torch.tensor([-1, 100], dtype=torch.int8)
    check("divmod", x, 1000, user_kernels.by_number, torch.int32)


@each("x, y", [(1, 1), (1, 7), (-(2**24) - 1, 3), (-(2**62) - 1, 10)])
def test_a_scalar_dividend(x, y):
    results = [torch.empty(1, dtype=torch.int64, device=DEVICE) for _ in range(2)]
    user_kernels.scalars[(1,)](x, y, *results, "divmod")
    assert tuple(result.item() for result in results) == divmod(x, y)


@pytest.mark.filterwarnings("ignore:invalid value encountered in cast")
@each("dtype", DTYPES)
def test_a_zero_divisor_spoils_only_its_own_lane(dtype):
    x, y = hard_tensors(dtype, 200)
    right = oracle.floor_divide(x, y)[1::2]
    y[::2] = 0
    assert_equal(apply("floor_divide", x, y)[0].cpu()[1::2], right)


@pytest.mark.usefixtures("overflow_traps")
@each("dtype", [torch.int32, torch.int64])
def test_debug_mode_traps_only_the_users_own_overflow(dtype):
    for name in ("divmod", "round_divide"):
        check(name, *hard_tensors(dtype, TILE))
    out = torch.empty(1, dtype=torch.int32, device=DEVICE)
    with pytest.raises(triton.TritonError, match="overflow detected"):
        user_kernels.scalars[(1,)](2**30, 2, out, out, "*")


@pytest.mark.filterwarnings("error")
def test_the_zeros_of_masked_lanes_are_harmless():
    check("divmod", torch.tensor([2**40]), torch.tensor([3]))


@each("operands, message", user_kernels.REFUSED)
def test_other_operands_are_refused_by_name(operands, message):
    x, y = (torch.ones(4, dtype=o) if isinstance(o, torch.dtype) else o for o in operands)
    kernel = user_kernels.by_block if isinstance(y, torch.Tensor) else user_kernels.by_constant
    with pytest.raises(triton.TritonError) as refusal:
        apply("remainder", x, y, kernel)
    assert message in user_kernels.whole_message(refusal.value)


@each("dtype", [torch.int32, torch.int64])
def test_the_paged_cache(dtype):
    table = torch.randperm(3 * 50_000, dtype=dtype).view(3, -1)
    positions = torch.randint(2**24, 50_000 * 384, (1500,), dtype=dtype)
    requests = torch.randint(3, (1500,), dtype=dtype)
    slots = paged_cache.slot_mapping(*map(on_device, (positions, requests, table)), 384)
    assert_equal(slots, table[requests, positions // 384] * 384 + positions % 384)


def test_the_paged_cache_takes_views():
    table = torch.arange(6).view(3, 2).T
    requests, positions = torch.tensor([[0, 9], [1, 4], [1, 0]]).T
    slots = paged_cache.slot_mapping(*map(on_device, (positions, requests, table)), 4)
    assert slots.tolist() == [17, 12, 4]


def test_the_example_and_the_manuals_run(tmp_path):
    manual = re.findall(r"```py\n(.*?)```", (ROOT / "docs/triton.md").read_text(), re.DOTALL)[0]
    script = tmp_path / "manual.py"
    script.write_text(
        f"import sys; sys.path.insert(0, {str(ROOT)!r})\ndevice = {DEVICE!r}\n{manual}\n"
        "from examples import paged_cache; paged_cache.main()"
    )
    assert "Slots: [2688, 3071, 768, 1541, 3688]" in python(script)


def test_the_references_examples_run(tmp_path):
    reference = (ROOT / "docs/reference.md").read_text()
    examples = re.findall(r"^(.*)  # x = (.*) gives (.*)$", reference, re.MULTILINE)
    assert len(examples) == 7
    source = f"import sys; sys.path.insert(0, {str(ROOT)!r})\n"
    source += "import torch, triton, triton.language as tl, torch_divv3.triton as exact\n"
    for index, (call, x, _) in enumerate(examples):
        source += f"""
@triton.jit
def kernel_{index}(values):
    x = tl.load(values + tl.arange(0, 2))
    tl.store(values + tl.arange(0, 2), exact.{call})
values = torch.tensor({x}, dtype=torch.int32).to({DEVICE!r})
kernel_{index}[(1,)](values)
print(values.tolist())
"""
    (tmp_path / "examples_.py").write_text(source)
    assert python(tmp_path / "examples_.py").splitlines()[-7:] == [gives for *_, gives in examples]
