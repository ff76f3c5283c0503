"""Shows what is installed, checks it and races it against PyTorch."""

import argparse
import sys
from functools import partial

import torch

import torch_divv3
from torch_divv3 import Mode
from torch_divv3._dispatch.operands import name_of
from torch_divv3._self_check import values
from torch_divv3._self_check.npu import report as npu_report
from torch_divv3._self_check.race import race

_RACE_ELEMENTS = 262_144


def _show_versions() -> None:
    python = sys.version.split()[0]
    print(f"torch_divv3 {torch_divv3.__version__}, torch {torch.__version__}, Python {python}")
    print(f"CPU kernels: {torch_divv3.cpu_capability()}")


def _show_example() -> None:
    x, y = torch.tensor([7.0, -7.0]), torch.tensor([2.0, 2.0])
    print(f"\ntorch.ops.cann.div_v3({x.tolist()}, {y.tolist()}, mode)")
    for mode in Mode:
        print(
            f"  mode {mode.value} ({mode.name.lower():5}) {torch_divv3.div_v3(x, y, mode).tolist()}"
        )


def _show_race() -> None:
    torch.set_num_threads(1)
    print(f"\nFloor division of {_RACE_ELEMENTS:,} elements on one thread")
    print(f"  {'dtype':8} {'div_v3':>9} {'torch.div':>10}")
    for dtype in (torch.int8, torch.int32, torch.int64, torch.bfloat16, torch.float32):
        x, y = (torch.randint(-63, 63, (_RACE_ELEMENTS,)).mul(2).add(1).to(dtype) for _ in "xy")
        out = torch.empty_like(x)
        contenders = {
            "ours": partial(torch_divv3.div_v3, x, y, Mode.FLOOR, out=out),
            "torch": partial(torch.div, x, y, rounding_mode="floor", out=out),
        }
        ours, theirs = race(contenders, seconds=0.4).values()
        print(
            f"  {name_of(dtype):8} {ours * 1e6:6.0f} us {theirs * 1e6:7.0f} us"
            f"  {theirs / ours:5.1f} times as fast"
        )


def main() -> int:
    _show_versions()
    _show_example()
    faults = values.check_cpu()
    print(f"\nSelf-check against Python's arithmetic: {'FAILED' if faults else 'passed'}")
    for fault in faults:
        print(f"  {fault}")
    npu_is_sound = npu_report.report()
    if not npu_report.is_on_stand_in():  # so that no timing is taken for a chip's
        _show_race()
    return 0 if npu_is_sound and not faults else 1


if __name__ == "__main__":
    argparse.ArgumentParser(prog="python -m torch_divv3", description=__doc__).parse_args()
    sys.exit(main())
