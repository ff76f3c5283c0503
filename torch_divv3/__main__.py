"""The command `python -m torch_divv3`.

A bad command line gives exit status 2, before anything runs.

`python -m torch_divv3`
    The self-check. It shows what is installed, compares our results with the right ones on the CPU
    and on any NPU, and races PyTorch. The exit status is 1 if a result was wrong.

    $ python -m torch_divv3
    Every check passed.

`--check PROGRAM [ARGUMENT ...]`
    Runs a program unchanged, and compares its divisions with the right values. PROGRAM is a script,
    `-m` and a module, or a command such as `torchrun`. The report goes to standard error. The exit
    status is the program's if that fails, and otherwise 1 if a value was wrong, or lost by rounding
    a `/` of integers.

    $ python -m torch_divv3 --check examples/quotient_embedding.py
    Values lost in /: 1,317. Change those lines as their cures say.

`--profile PROGRAM [ARGUMENT ...]`
    Does the same, and also times each division with PyTorch's kernel and with ours. It says whether
    `accelerate()` would help. The exit status is always the program's.

    $ python -m torch_divv3 --profile examples/quotient_embedding.py
    torch_divv3: the lines that divide, and their total time with PyTorch's kernel and ours

`--json FILE`
    Also writes the findings of any of the three to FILE. It comes before PROGRAM.

    $ python -m torch_divv3 --check --json /dev/stdout examples/quotient_embedding.py
    "verdict": "wrong",
"""

import json
import platform
import sys
from functools import partial
from pathlib import Path

import torch

import torch_divv3
from torch_divv3 import Mode, _environment
from torch_divv3._profiler import command
from torch_divv3._self_check import triton, values
from torch_divv3._self_check.npu import report as npu_report
from torch_divv3._self_check.race import race
from torch_divv3._table.operands import name_of

_RACE_ELEMENTS = 262_144


def _show_releases() -> dict[str, str]:
    releases = {
        "torch_divv3": torch_divv3.__version__,
        "torch": str(torch.__version__),
        "Python": platform.python_version(),
    }
    print(", ".join(f"{name} {release}" for name, release in releases.items()))
    print(f"CPU kernels: {torch_divv3.cpu_capability()}")
    return releases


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


def _check_cpu() -> dict[str, object]:
    faults = values.check_cpu()
    print(f"\nSelf-check against Python's arithmetic: {'FAILED' if faults else 'passed'}")
    for fault in faults:
        print(f"  {fault}")
    return {"kernels": torch_divv3.cpu_capability(), "faults": faults, "sound": not faults}


def main(json_file: Path | None = None) -> int:
    if _environment.is_on("TORCH_DIVV3_EXACT"):
        print("TORCH_DIVV3_EXACT is set, so PyTorch's and torch_npu's results below are corrected.")
    releases = _show_releases()
    _show_example()
    cpu, npu = _check_cpu(), npu_report.report()
    has_working_npu = npu and "stopped_by" not in npu
    parts = {"cpu": cpu, "npu": npu, "triton": triton.report() if has_working_npu else None}
    is_sound = all(part["sound"] for part in parts.values() if part)
    if json_file:
        findings = {"releases": releases, "sound": is_sound, **parts}
        json_file.write_text(json.dumps(findings, indent=2) + "\n")
    if not npu_report.is_on_stand_in():  # so that no timing is taken for a chip's
        _show_race()
    print("\nEvery check passed." if is_sound else "\nA check FAILED: see above.")
    return 0 if is_sound else 1


if __name__ == "__main__":
    command.run_if_asked(interpreter_options=[])  # as under another runner than `python -m`
    sys.exit(main(command.parser().parse_args().json))
