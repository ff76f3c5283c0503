"""Sets each of our operations beside torch_npu's: whether it is exact, and how long it takes."""

import operator
import os
from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor

from torch_divv3._drop_in import div, div_no_nan, divmod, floor_divide, fmod, remainder
from torch_divv3._hard_operands import hard_operands
from torch_divv3._self_check.npu import timing
from torch_divv3._self_check.npu.against_cpu import compare
from torch_divv3._self_check.npu.liveness import check_device_still_works
from torch_divv3._self_check.npu.route_checks import dtypes_of_chip
from torch_divv3._self_check.values import Call
from torch_divv3._table.operands import is_integer, name_of

# Ours, and torch_npu's if it has one.
OPERATIONS: dict[str, tuple[Call, Call | None]] = {
    "/": (div, torch.div),
    "//": (floor_divide, operator.floordiv),
    "trunc": (partial(div, rounding_mode="trunc"), partial(torch.div, rounding_mode="trunc")),
    "ceil": (partial(div, rounding_mode="ceil"), None),
    "round": (partial(div, rounding_mode="round"), None),
    "%": (remainder, operator.mod),
    "fmod": (fmod, torch.fmod),
    "divmod": (divmod, None),
    "div_no_nan": (div_no_nan, None),
}
# By the words of csrc/npu/faults.cpp. Any other fault gives wrong values.
_VERDICTS = {None: "exact", "is refused": "refused", "is not known to be right": None}
_SIDES = ("torch_npu", "ours")


def cases() -> Iterator[tuple[str, torch.dtype]]:
    for dtype in dtypes_of_chip():
        skipped = ("/", "div_no_nan") if is_integer(dtype) else ()
        if not dtype.is_complex:
            yield from ((name, dtype) for name in OPERATIONS if name not in skipped)


def show_comparison(rows: list[dict[str, Any]], timed: bool) -> None:
    """Adds each row as it is printed, so that none is lost if the device stops."""
    _show_headings(timed)
    for name, dtype in cases():
        for by_scalar in (False, True):
            row = _exactness(name, dtype, by_scalar)
            rows.append(row)
            try:
                if timed:
                    _add_times(row, name, dtype, by_scalar)
            except RuntimeError as error:  # the other rows may still be worth timing
                row["not_timed"] = str(error).splitlines()[0]
                check_device_still_works()
            _show_row(row)


def expected_of_torch_npu(name: str, dtype: torch.dtype, divisors: list[Any]) -> str | None:
    """By CANN's sources: "exact", "wrong", "refused", or None if they do not say."""
    scalars = (None if isinstance(y, Tensor) else y for y in divisors)
    faults = (torch.ops.torch_divv3._npu_fault(name, dtype, scalar) for scalar in scalars)
    return _VERDICTS.get(next(filter(None, faults), None), "wrong")


def _exactness(name: str, dtype: torch.dtype, by_scalar: bool) -> dict[str, Any]:
    ours, theirs = OPERATIONS[name]
    row: dict[str, Any] = {"operation": name, "dtype": name_of(dtype), "by_scalar": by_scalar}
    operands = _operands(dtype, by_scalar)
    row["ours"] = _try(ours, ours, *operands)
    row["sound"] = row["ours"]["verdict"] == "exact"
    expected = theirs and expected_of_torch_npu(name, dtype, operands[1])
    # At this setting a refusal comes from the task queue, and stops it for good.
    if theirs is None or (os.environ.get("TASK_QUEUE_ENABLE") == "2" and expected == "refused"):
        row["torch_npu"] = {"verdict": None}
    else:
        row["torch_npu"] = _try(theirs, ours, *operands) | {"expected": expected}
    return row


def _operands(dtype: torch.dtype, by_scalar: bool) -> tuple[Tensor, list[Any]]:
    """A dividend, and its divisors."""
    x, y = hard_operands(dtype)
    if is_integer(dtype):
        if by_scalar:
            return x, [7, 64, 1, *[-41] * dtype.is_signed]
        return x, [y.where((x != torch.iinfo(dtype).min) | (y != -1), 1) if dtype.is_signed else y]
    if not by_scalar:
        return x, [y]
    # 16 bits hold neither 257 nor 2049, and a reciprocal gets the others wrong.
    return x, [257, 2049, 41, 41.0, 0.03, 59.07, -7, 0.25]


def _try(call: Call, right: Call, x: Tensor, divisors: list[Any]) -> dict[str, Any]:
    try:
        faults = [fault for y in divisors for fault in compare("results", call, x, y, right)]
    except RuntimeError as error:
        check_device_still_works()
        return {"verdict": "refused", "example": str(error).splitlines()[0]}
    return {"verdict": "wrong", "example": faults[0]} if faults else {"verdict": "exact"}


def _add_times(row: dict[str, Any], name: str, dtype: torch.dtype, by_scalar: bool) -> None:
    functions = dict(zip(_SIDES, reversed(OPERATIONS[name]), strict=True))
    for elements, repeats in timing.SIZES.items():
        x, y = (torch.randint(1, 100, (elements,)).to(dtype).to("npu") for _ in "xy")
        calls = {
            side: partial(function, x, 7 if by_scalar else y)
            for side, function in functions.items()
            if function and row[side]["verdict"] in ("exact", "wrong")
        }
        for side, times in timing.microseconds(calls, repeats).items():
            row[side].setdefault("microseconds", {})[str(elements)] = times


def _show_headings(timed: bool) -> None:
    print(f"\nOurs beside torch_npu{', with microseconds for a call' if timed else ''}")
    titles = (
        [f"{size:,} {way}" for size in timing.SIZES for way in ("eager", "graph")] if timed else []
    )
    if titles:
        print(f"{'':48}{''.join(f'{title:>20}' for title in titles)}")
    sides = f"{'torch_npu':>11}{'ours':>9}" * (1 + len(titles))
    print(f"  {'dtype':9}{'call':11}{'by':6}{sides}")


def _show_row(row: dict[str, Any]) -> None:
    theirs, ours = (row[side] for side in _SIDES)
    cells = [(theirs["verdict"] or "-", ours["verdict"])]
    for size, times in ours.get("microseconds", {}).items():
        their_times = theirs.get("microseconds", {}).get(size, {})
        cells += [(timing.cell(their_times.get(way)), timing.cell(times[way])) for way in times]
    subject = f"{row['dtype']:9}{row['operation']:11}{'scalar' if row['by_scalar'] else 'tensor'}"
    print(f"  {subject}{''.join(f'{left:>11}{right:>9}' for left, right in cells)}")
    if "not_timed" in row:
        print(f"    Not timed: {row['not_timed']}")
    if not row["sound"]:
        print(f"    OURS DIFFERS from the CPU: {ours['example']}")
    if theirs.get("expected") not in (None, theirs["verdict"]):
        print(f"    By CANN's sources torch_npu would be {theirs['expected']} here.")
