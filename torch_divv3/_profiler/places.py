"""Finds the line of a program that divides, and looks at the code around it."""

import dis
import functools
import os
import site
import sysconfig
from pathlib import Path
from types import CodeType, FrameType

import torch

from torch_divv3._profiler.findings import Place
from torch_divv3._router import scalar_dividend
from torch_divv3._tracing import reversed_division

_TORCH, _PROFILER = Path(torch.__file__).parent, os.path.dirname(__file__)
OURS = f"{os.path.dirname(_PROFILER)}{os.sep}"
_BACKWARD = str(_TORCH / "autograd" / "graph.py")
# These only pass an operator on, so the line that divides is their caller's.
_FORWARDERS = {
    *(str(_TORCH / name) for name in ("_tensor.py", "_ops.py", "overrides.py", "_compile.py")),
    *(str(_TORCH / name) for name in ("_dynamo/eval_frame.py", "utils/_stats.py", "jit/_trace.py")),
    scalar_dividend.__file__,
    reversed_division.__file__,
}
_HOOKS = ("__torch_function__", "__torch_dispatch__")
_LIBRARIES = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())
_GENERATED = ("<frozen", "<eval_with_key>")  # by Python, and by torch.fx
_NOT_THE_USERS = (*(f"{folder}{os.sep}" for folder in (*_LIBRARIES, _TORCH)), OURS, *_GENERATED)
_NEARBY_LINES = 3


def places(frame: FrameType | None, with_neighbours: bool) -> tuple[Place | None, Place | None]:
    """The line that divides and, if that is in a library, the user's line that led to it."""
    frames: list[FrameType] = []
    is_in_backward = False
    while frame:
        file = frame.f_code.co_filename
        if frame.f_code.co_name in _HOOKS:
            # A hook around backward() does not make the divisions within it.
            frames = frames if is_in_backward else []
        elif file not in _FORWARDERS and not file.startswith(_PROFILER):
            frames.append(frame)
            is_in_backward |= file == _BACKWARD
        frame = frame.f_back
    if not frames:
        return None, None
    first = frames[0]
    users = next((f for f in frames if not f.f_code.co_filename.startswith(_NOT_THE_USERS)), first)
    code, line = first.f_code, first.f_lineno
    is_surrounded = with_neighbours and _has_elementwise_neighbours(code, line)
    return Place(code.co_filename, line, is_surrounded, code.co_filename == _BACKWARD), (
        None if users is first else Place(users.f_code.co_filename, users.f_lineno)
    )


@functools.lru_cache(maxsize=1024)
def _has_elementwise_neighbours(code: CodeType, line: int) -> bool:
    nearby = [
        range(start, end)
        for start, end, number in code.co_lines()
        if number and abs(number - line) <= _NEARBY_LINES
    ]
    steps = [step for step in dis.get_instructions(code) if any(step.offset in r for r in nearby)]
    return sum(map(_is_elementwise, steps)) > 2


def _is_elementwise(step: dis.Instruction) -> bool:
    """The division itself counts too."""
    if step.opname.startswith(("BINARY_", "INPLACE_", "COMPARE_OP")):
        return step.opname not in ("BINARY_SUBSCR", "BINARY_SLICE") and step.argrepr != "[]"
    if step.opname not in ("LOAD_ATTR", "LOAD_METHOD") or step.argval.startswith("_"):
        return False
    packet = getattr(torch.ops.aten, step.argval, None)
    names = packet.overloads() if hasattr(packet, "overloads") else ()  # type: ignore[union-attr]
    return any(torch.Tag.pointwise in getattr(packet, name).tags for name in names)
