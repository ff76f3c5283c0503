"""Tells the owner of an NPU whether their CANN keeps the contract, and what each route costs."""

import os
import sys
from collections.abc import Iterator
from typing import Any

import torch

from torch_divv3._loading import npu as loader
from torch_divv3._self_check.npu.assumptions import ASSUMPTIONS, check_zero_divisor
from torch_divv3._self_check.npu.comparison import show_comparison
from torch_divv3._self_check.npu.liveness import DeviceStoppedError, check_device_still_works
from torch_divv3._self_check.npu.route_checks import check_routes, dtypes_of_chip
from torch_divv3._table.operands import name_of
from torch_divv3._triton import switch

_MOST_FAULTS_SHOWN = 5
_SETTINGS = ("TASK_QUEUE_ENABLE", "ASCEND_LAUNCH_BLOCKING", "TORCH_DIVV3_")


def is_on_stand_in() -> bool:
    return "FAKE_CANN" in os.environ  # tests/fake_cann/run sets it


def report() -> dict[str, Any] | None:
    """Prints the chip and what it was found to do, and gives the same as data for JSON.

    The key "sound" is False if anything differs from the CPU. Without an NPU it gives None.
    """
    npu = getattr(torch, "npu", None)
    if npu is None or not npu.is_available():
        return None
    found: dict[str, Any] = {
        "chip": npu.get_device_name(),
        "torch_npu": sys.modules["torch_npu"].__version__,
        "cann": npu.utils.get_cann_version(),
        "is_stand_in": is_on_stand_in(),
        "settings": {
            name: value for name, value in os.environ.items() if name.startswith(_SETTINGS)
        },
        "sound": False,
    }
    note = " (a stand-in for CANN, not hardware)" if is_on_stand_in() else ""
    print(f"\nNPU: {found['chip']}, torch_npu {found['torch_npu']}, CANN {found['cann']}{note}")
    try:
        if loader.refusal:
            raise DeviceStoppedError(loader.refusal)
        with switch.switched("npu", on=False):  # the Triton kernels have a part of their own
            found["sound"] = _show_findings(found)
    except DeviceStoppedError as error:
        found["stopped_by"] = str(error)
        print(f"  {error}")
    return found


def _show_findings(found: dict[str, Any]) -> bool:
    """Fills `found` as it goes, so that nothing is lost if the device stops."""
    found.update(routes_for=torch.ops.torch_divv3._npu_chip(), routes=[], assumptions=[])
    # Older chips compile torch_npu's operators by default. We compare with its prebuilt ones.
    torch.get_device_module("npu").set_compile_mode(jit_compile=False)
    print(f"Routes for: {found['routes_for']}")
    for dtype in dtypes_of_chip():
        route = {"dtype": name_of(dtype), "floor": torch.ops.torch_divv3._npu_route(dtype)}
        found["routes"].append(route)
        subject = f"{route['dtype']:11} {route['floor']:32}"
        _show(route, subject, check_routes(dtype), "matches the CPU", "DIFFERS from the CPU")

    def show_assumption(claim: str, check: Iterator[str]) -> None:
        found["assumptions"].append({"claim": claim})
        _show(found["assumptions"][-1], f"{claim:62}", check, "holds", "DOES NOT HOLD")

    print("\nWhat the routes assume")
    for claim, check in ASSUMPTIONS.items():
        show_assumption(claim, check())
    # No timing of the stand-in may be taken for a chip's.
    show_comparison(found.setdefault("operations", []), timed=not is_on_stand_in())
    print()
    show_assumption("an integer zero divisor spoils only its own element", check_zero_divisor())
    return all(
        row["sound"] for key in ("routes", "assumptions", "operations") for row in found[key]
    )


def _show(
    row: dict[str, Any], subject: str, check: Iterator[str], if_sound: str, if_not: str
) -> None:
    faults: list[str] = []
    try:
        faults.extend(check)
    except RuntimeError as error:  # the other checks may still be worth running
        faults.insert(0, f"stopped by: {error}")
    row.update(sound=not faults, faults=faults)
    print(f"  {subject} {if_not if faults else if_sound}")
    for fault in faults[:_MOST_FAULTS_SHOWN]:
        print(f"    {fault}")
    if len(faults) > _MOST_FAULTS_SHOWN:
        print(f"    and {len(faults) - _MOST_FAULTS_SHOWN} more")
    if faults:
        check_device_still_works()
