"""Tells the owner of an NPU whether their CANN keeps the contract, and what each route costs."""

import os
import sys
from collections.abc import Iterator

import torch

from torch_divv3._dispatch.operands import name_of
from torch_divv3._loading import npu as loader
from torch_divv3._self_check.npu.assumptions import ASSUMPTIONS, check_zero_divisor
from torch_divv3._self_check.npu.liveness import DeviceStoppedError, check_device_still_works
from torch_divv3._self_check.npu.race import show_race
from torch_divv3._self_check.npu.route_checks import check_routes
from torch_divv3._self_check.values import DTYPES

_MOST_FAULTS_SHOWN = 5


def is_on_stand_in() -> bool:
    return "FAKE_CANN" in os.environ  # tests/fake_cann/run sets it


def report() -> bool:
    """Prints the chip and what it was found to do. False if anything differs from the CPU."""
    npu = getattr(torch, "npu", None)
    if npu is None or not npu.is_available():
        return True
    chip = f"{npu.get_device_name()}, torch_npu {sys.modules['torch_npu'].__version__}"
    print(f"\nNPU: {chip}{' (a stand-in for CANN, not hardware)' if is_on_stand_in() else ''}")
    if loader.refusal:
        print(f"  {loader.refusal}")
        return False
    try:
        return _show_findings()
    except DeviceStoppedError:
        print("  That stopped the device, so nothing more was tried.")
        return False


def _show_findings() -> bool:
    verdicts = [_show_route(dtype) for dtype in DTYPES]
    print("\nWhat the routes assume")
    verdicts += [_show_assumption(claim, check()) for claim, check in ASSUMPTIONS.items()]
    if not is_on_stand_in():
        show_race()
        print()
    claim = "an integer zero divisor spoils only its own element"
    return _show_assumption(claim, check_zero_divisor()) and all(verdicts)


def _show_route(dtype: torch.dtype) -> bool:
    subject = f"{name_of(dtype):11} {torch.ops.torch_divv3._npu_route(dtype):32}"
    return _show(subject, check_routes(dtype), "matches the CPU", "DIFFERS from the CPU")


def _show_assumption(claim: str, check: Iterator[str]) -> bool:
    return _show(f"{claim:62}", check, "holds", "DOES NOT HOLD")


def _show(subject: str, check: Iterator[str], if_sound: str, if_not: str) -> bool:
    faults: list[str] = []
    try:
        faults.extend(check)
    except RuntimeError as error:  # the other checks may still be worth running
        faults.insert(0, f"stopped by: {error}")
    print(f"  {subject} {if_not if faults else if_sound}")
    for fault in faults[:_MOST_FAULTS_SHOWN]:
        print(f"    {fault}")
    if len(faults) > _MOST_FAULTS_SHOWN:
        print(f"    and {len(faults) - _MOST_FAULTS_SHOWN} more")
    if faults:
        check_device_still_works()
    return not faults
