"""Holds one dtype's NPU routes against the CPU. Each check gives a line for each fault."""

from collections.abc import Callable, Iterator
from functools import partial

import torch
from torch import Tensor

from torch_divv3._hard_operands import hard_operands
from torch_divv3._operators import div_v3, greater, real_div
from torch_divv3._self_check.npu.against_cpu import compare, describe
from torch_divv3._self_check.values import DROP_IN, DTYPES, Call, modes_of

_GUARD = 99


def dtypes_of_chip() -> list[torch.dtype]:
    has_bfloat16 = torch.ops.torch_divv3._npu_chip() != "other"
    return [dtype for dtype in DTYPES if has_bfloat16 or dtype != torch.bfloat16]


def divisions(dtype: torch.dtype) -> dict[str, Call]:
    return {f"mode {mode.value}": partial(div_v3, mode=mode) for mode in modes_of(dtype)}


def check_routes(dtype: torch.dtype) -> Iterator[str]:
    x, y = hard_operands(dtype)
    extremes = y[-24:]
    calls = divisions(dtype) if dtype.is_complex else {**divisions(dtype), "greater": greater}
    # Every mode runs on the same shapes, to expose a cache whose key leaves the mode out.
    for label, call in calls.items():
        yield from compare(label, call, x, y)
        yield from compare(f"{label}, broadcast", call, extremes.view(-1, 1), extremes)
        for scalar in (7, y[-4]):
            result = call(x.to("npu"), scalar).cpu()
            yield from describe(f"{label}, by a scalar", call, x, scalar, result)
    yield from compare("real_div", real_div, x, y)
    if not dtype.is_complex:
        for name, (ours, *_) in DROP_IN.items():
            yield from compare(name, ours, x, y)
    for label, call in divisions(dtype).items():
        for name, (shape, select) in _PARTS.items():
            yield from _check_in_place(f"{label}, {name}", call, dtype, shape, select)


_PARTS: dict[str, tuple[tuple[int, ...], Callable[[Tensor], Tensor]]] = {
    "in a slice of 1": ((48,), lambda whole: whole[16:17]),
    "in a slice of 5": ((48,), lambda whole: whole[5:10]),
    "in a slice of 8": ((48,), lambda whole: whole[3:11]),
    "in a slice of 16": ((48,), lambda whole: whole[3:19]),
    "in short rows": ((4, 7), lambda whole: whole[:, 1:4]),
    "in every other element": ((6, 6), lambda whole: whole[::2, ::2]),
    "in an inner block": ((2, 4, 4), lambda whole: whole[:, 1:3, 1:3]),
}


def _check_in_place(
    label: str,
    call: Call,
    dtype: torch.dtype,
    shape: tuple[int, ...],
    select: Callable[[Tensor], Tensor],
) -> list[str]:
    """Divides a part of a tensor in place. The rest holds a guard value, and must keep it."""
    is_inside = torch.zeros(shape, dtype=torch.bool)
    select(is_inside).fill_(True)
    dividends = torch.arange(is_inside.numel()).view(shape) + 20
    before = torch.where(is_inside, dividends, _GUARD).to(dtype)
    x = select(before)
    y = torch.full(x.shape, 4).to(dtype)

    whole = before.to("npu")
    call(select(whole), y.to("npu"), out=select(whole))
    after = whole.cpu()
    if spoiled := int(((after != before) & ~is_inside).sum()):
        return [f"{label}: {spoiled} elements outside the output were overwritten"]
    return describe(label, call, x, y, select(after))
