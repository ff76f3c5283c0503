"""Joins torch.compile only once it is in use, because loading it takes seconds.

Every tracer runs an operator on fake tensors before it looks in a cache or generates code, so
that is the moment to act for our operators. PyTorch's own give no such notice, so for accelerate()
it is its first call, or the import of Inductor if that comes later.
"""

import functools
import sys
from typing import Any

import torch

from _torch_divv3_autoload import after_import
from torch_divv3 import _switches
from torch_divv3._dispatch.table import OPERATORS, WITH_NUMBERS
from torch_divv3._torch_private import (
    INDUCTOR,
    FakeTensorMode,
    add_to_cache_keys,
    forget_compiled_code,
    load,
)
from torch_divv3._tracing.digest import build_digest


@functools.cache
def _may_fuse() -> bool:
    return _switches.is_on("TORCH_DIVV3_FUSE", default=True)


def _install(name: str) -> None:
    if hooks := load("torch_divv3._inductor.hooks", "cannot fuse or accelerate compiled code"):
        getattr(hooks, name)()


@functools.cache
def follow_accelerate() -> None:
    if _may_fuse():
        if INDUCTOR in sys.modules:
            forget_compiled_code()
        after_import(INDUCTOR, lambda: _install("follow_accelerate"))


def _run_on_fake_tensors(mode: Any, *call: Any) -> Any:
    if _may_fuse():
        add_to_cache_keys("torch_divv3", build_digest)
        if INDUCTOR in sys.modules:
            _install("fuse_our_operators")
    return mode.__torch_dispatch__(*call)


_overloads = [overload for each in OPERATORS.values() for overload in each.functional_overloads()]
for _overload in (*_overloads, *WITH_NUMBERS) if FakeTensorMode else ():
    torch.library.register_torch_dispatch(_overload, FakeTensorMode, _run_on_fake_tensors)
