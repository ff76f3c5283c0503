"""Tells the owner of an NPU whether their CANN keeps the contract."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from torch_divv3 import _npu, _self_check
from torch_divv3._operands import name_of
from torch_divv3._operators import div_v3, greater


def report() -> bool:
    """Prints the chip and each dtype's route. False if any route differs from the CPU."""
    npu = getattr(torch, "npu", None)
    if npu is None or not npu.is_available():
        return True
    print(f"\nNPU: {npu.get_device_name()}")
    if _npu.refusal:
        print(f"  {_npu.refusal}")
        return False
    sound = True
    for dtype in _self_check.DTYPES:
        faults = _check_route(dtype)
        route = torch.ops.torch_divv3._npu_route(dtype)
        print(f"  {name_of(dtype):11} {route:32} {'DIFFERS from' if faults else 'matches'} the CPU")
        for fault in faults:
            print(f"    {fault}")
        sound &= not faults
    return sound


def _check_route(dtype: torch.dtype) -> list[str]:
    calls: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
        f"mode {mode.value}": partial(div_v3, mode=mode) for mode in _self_check.modes_of(dtype)
    }
    if not dtype.is_complex:
        calls["greater"] = greater
    x, y = _self_check.hard_operands(dtype)
    faults = []
    for label, call in calls.items():
        try:
            result = call(x.to("npu"), y.to("npu")).cpu()
        except RuntimeError as error:  # the other routes are still worth knowing about
            faults.append(f"{label}: {error}")
        else:
            faults += _self_check.describe_difference(label, x, y, result, call(x, y))
    return faults
