import enum
from collections.abc import Callable
from typing import Any, Literal

import torch

# Each operator's name, its division kind in each mode, whether it follows PyTorch's rules, and
# whether it waits for a device to look for a zero divisor.
def operators() -> list[tuple[str, list[str], bool, bool]]: ...

# For each kind: its count of outputs, whether it divides, and whether that is true division.
def kinds() -> dict[str, tuple[int, bool, bool]]: ...

# The function takes (x, y, out, mode), and gives None for arguments that must be routed in Python.
def shortcut_to(name: str, /) -> Callable[[object, object, object, object], Any]: ...

# See Plan in _table/rules.py.
def plan(
    name: str, mode: int, x: object, y: object, /
) -> tuple[str, torch.dtype, torch.dtype, bool, bool, bool | None]: ...

# Why exact() takes this call of PyTorch's on that device, if it does.
def fault_of(device: torch.device, mode: int, x: object, y: object, /) -> str | None: ...
def as_16_bit_float(scalar: float, dtype: torch.dtype, /) -> float: ...
def ask_for_huge_pages(is_on: bool, /) -> None: ...
def cpu_capability() -> Literal["avx512", "avx2", "neon", "scalar"]: ...

class Switch(enum.Enum):
    accelerate = ...
    exact = ...

def enable_unless_empty(switch: Switch, holders: set[object], /) -> None: ...
def is_enabled(switch: Switch, /) -> bool: ...
def calls_taken(switch: Switch, /) -> int: ...

# See csrc/interceptor/observation.h.
class Observation:
    kind: str
    x: Any
    y: Any
    result: torch.Tensor
    fault: str | None
    is_corrected: bool
    is_taken: bool
    is_product: bool
    reason: str | None
    pytorchs_seconds: float
    our_seconds: float
    spent_seconds: float

# `on_rounding` gets the note of a watched quotient, and "floor", "ceil" or "trunc".
def start_observing(
    on_call: Callable[[Observation], None],
    on_rounding: Callable[[str, str], None],
    set_eval_frame: Callable[[Any], Any],
    times_kernels: bool,
    /,
) -> None: ...
def stop_observing() -> None: ...
def watch_quotient(quotient: torch.Tensor, note: str, /) -> None: ...
