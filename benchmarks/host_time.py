"""The host's time to start one small call on an NPU, through aclnn and through a Triton kernel.

On a chip, run `python -m benchmarks.host_time`. On the stand-in it needs triton-ascend, tests/ and
tests/support/ on PYTHONPATH. There Triton's driver is left out, and the stand-in does aclnn's
share. So the figures show what our code and Triton's Python cost, and nothing of CANN or a chip.
"""

import os
import sys
from functools import partial

import torch
import torch_npu  # noqa: F401

import torch_divv3
from torch_divv3._self_check.race import race
from torch_divv3._table.operands import name_of
from torch_divv3._triton import switch, trials

SECONDS = 0.5


def microseconds(call: partial[torch.Tensor], with_triton: bool) -> float:
    with switch.switched("npu", with_triton):
        call()
        if switch.failure:
            sys.exit("The kernels did not run.")
        return race({"": call}, SECONDS, torch.npu.synchronize)[""] * 1e6


def main() -> None:
    if "FAKE_CANN" in os.environ:
        from on_triton import driver

        print("This is the stand-in for CANN, not hardware.")
        driver.install("npu", "Ascend910B1", 0)
        driver.triton.runtime.driver.active.get_current_stream = lambda _: 0
        trials.try_division = lambda *_: iter(())  # no kernel really runs
    print("| call | dtype | aclnn µs | Triton µs |\n|---|---|--:|--:|")
    for dtype, scalar in ((torch.int32, 7), (torch.float32, 0.1)):
        x = torch.ones(8, dtype=dtype).npu()
        for name, function in (("//", torch_divv3.floor_divide), ("%", torch_divv3.remainder)):
            for y in (x, scalar):
                times = (microseconds(partial(function, x, y), side) for side in (False, True))
                cells = " | ".join(f"{time:.0f}" for time in times)
                print(f"| `x {name} {'y' if y is x else y}` | {name_of(dtype)} | {cells} |")


if __name__ == "__main__":
    main()
