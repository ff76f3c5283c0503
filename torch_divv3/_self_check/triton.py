"""Tries the Triton kernels on an NPU, races them against the aclnn routes, and gives advice."""

import itertools
import os
import statistics
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor

from torch_divv3._drop_in import div, divmod, remainder, unravel_index
from torch_divv3._hard_operands import describe_difference, hard_operands
from torch_divv3._loading import npu as loader
from torch_divv3._self_check.npu import timing
from torch_divv3._self_check.npu.against_cpu import compare
from torch_divv3._self_check.npu.route_checks import dtypes_of_chip
from torch_divv3._self_check.values import Call
from torch_divv3._table.operands import name_of
from torch_divv3._triton import switch

_SIDES = ("aclnn", "triton")
_FLOATS = (torch.float32, torch.float16, torch.bfloat16)
_DTYPES = (torch.int32, torch.int64, torch.int16, torch.int8, torch.uint8, *_FLOATS)
_RACED: dict[str, Call] = {"%": remainder, "divmod": divmod}


def report() -> dict[str, Any]:
    """Prints what it finds, and gives the same as data for JSON.

    "sound" is False if a kernel went wrong. That Triton is missing is no fault.
    """
    found: dict[str, Any] = {"sound": True, "faults": [], "races": [], "advice": None}
    npu = getattr(torch, "npu", None)
    if npu is None or not npu.is_available() or loader.refusal:
        return found
    if not switch.is_serving("npu") and not switch.failure:
        cause = (
            f"{switch.VARIABLE} is 0" if switch.has_triton_ascend() else "triton-ascend is missing"
        )
        found["advice"] = f"They are not in use, since {cause}. Values are the same without them."
        print(f"\nTriton kernels\n  {found['advice']}")
        return found
    print("\nTriton kernels (each is compiled first, which may take minutes)")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the advice names any failure
            found["faults"].extend(_faults())
        # No timing of the stand-in may be taken for a chip's.
        if not (found["faults"] or switch.failure or "FAKE_CANN" in os.environ):
            found["races"].extend(show_races())
        if not (found["faults"] or switch.failure):  # last, since it might stop the device
            found["faults"].extend(_zero_divisor_faults())
    except RuntimeError as error:
        found["faults"].append(f"stopped by: {error}")
    found.update(sound=not found["faults"], advice=advice(found["faults"], found["races"]))
    for line in (*found["faults"], found["advice"]):
        print(f"  {line}")
    return found


def advice(faults: list[str], races: list[dict[str, Any]]) -> str:
    if faults:
        return f"Set {switch.VARIABLE}=0, and report this: the kernels went wrong."
    if switch.failure:
        return f"Triton cannot run the kernels here, so none is used. {switch.failure[:300]}"
    if not races:
        return "The kernels match the CPU. Only a chip can tell whether they are faster."
    wins = {}
    for way, elements in itertools.product(("eager", "graph"), timing.SIZES):
        times = [row[way] for row in races if row["elements"] == elements and row[way]]
        if times:
            gain = statistics.geometric_mean(time["aclnn"] / time["triton"] for time in times)
            wins[f"{way} calls of {elements:,} elements ({gain:.2f} times as fast)"] = gain > 1
    won, lost = (", ".join(case for case in wins if wins[case] == side) for side in (True, False))
    if won and lost:
        return f"They win on {won}. Set {switch.VARIABLE}=0 if you mostly make {lost}."
    return f"They win on {won}." if won else f"Set {switch.VARIABLE}=0: they lose on {lost}."


def _faults() -> Iterator[str]:
    """Samples the kernels, since each takes seconds to compile."""
    for dtype in (dtype for dtype in _DTYPES if dtype in dtypes_of_chip()):
        x, y = hard_operands(dtype)
        few = y[-40:]
        yield from _compare("divmod", divmod, x.repeat(9), y.repeat(9))
        yield from _compare("divmod by a scalar", divmod, x, 7)
        yield from _compare("divmod by one element", divmod, x, y[-1:])
        yield from _compare("divmod by a row", divmod, x[-80:].view(2, 40), few)
        yield from _compare("divmod by a column", divmod, x[-80:].view(40, 2), few.view(40, 1))
        yield from _compare("divmod of small values", divmod, x[:100], y[:100])
        yield from _compare("ceil in a slice", _ceiling_in_a_slice, x, y)
        if dtype in (torch.int32, torch.int64):
            yield from _compare("round", partial(div, rounding_mode="round"), x, y)
            yield from _compare("unravel_index", _unravel, torch.arange(1001, dtype=dtype), 7)


def _unravel(indices: Tensor, size: int) -> tuple[Tensor, ...]:
    return unravel_index(indices, (size, 11, 13))


def _ceiling_in_a_slice(x: Tensor, y: Tensor) -> Tensor:
    div(x[3:40], y[3:40], rounding_mode="ceil", out=x[3:40])
    return x


def _zero_divisor_faults() -> Iterator[str]:
    for dtype in (torch.int32, torch.int64):
        x, y = hard_operands(dtype)
        right = divmod(x, y)[0][1:]
        y[0] = 0
        got = divmod(x.to("npu"), y.to("npu"))[0].cpu()[1:]
        yield from describe_difference("beside a zero divisor", x[1:], y[1:], got, right)


def _compare(label: str, call: Call, x: Tensor, y: Tensor | int) -> Iterator[str]:
    label, launches = f"{name_of(x.dtype)} {label}", switch.launches
    faults = compare(label, call, x, y)
    if switch.launches != launches + 1 and not switch.failure:
        from torch_divv3._triton.calls import verdicts

        last_fault = next(filter(None, reversed(verdicts.values())), "no kernel took the call")
        yield f"{label}: {last_fault}"
    yield from faults


def show_races() -> Iterator[dict[str, Any]]:
    print(f"  {'Microseconds for a call':40}{'eager':>16}{'in a graph':>16}")
    print(f"  {'dtype':8}{'call':8}{'by':8}{'elements':>16}{f'{_SIDES[0]:>8}{_SIDES[1]:>8}' * 2}")
    for dtype, name, by, elements in itertools.product(
        (torch.int32, torch.float32), _RACED, ("scalar", "tensor"), timing.SIZES
    ):
        x, y = (torch.randint(1, top, (elements,)).to(dtype).to("npu") for top in (2**30, 999))
        call = partial(_RACED[name], x, y if by == "tensor" else 384)
        times: dict[str, Any] = {}
        for side in _SIDES:
            with switch.switched("npu", on=side == "triton"):
                times |= timing.microseconds({side: call}, timing.SIZES[elements])
        eager, graph = ({side: times[side][way] for side in _SIDES} for way in ("eager", "graph"))
        cells = (f"{timing.cell(time):>8}" for time in (*eager.values(), *graph.values()))
        print(f"  {name_of(dtype):8}{name:8}{by:8}{elements:16,}{''.join(cells)}")
        subject = {"dtype": name_of(dtype), "call": name, "by": by, "elements": elements}
        yield {**subject, "eager": eager, "graph": graph if all(graph.values()) else None}
