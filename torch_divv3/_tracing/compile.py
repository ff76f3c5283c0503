"""Joins torch.compile only once it is in use, because loading it takes seconds.

Every tracer runs an operator on fake tensors before it looks in a cache or generates code, so
that is the moment to act for our operators. PyTorch's own give no such notice, so for accelerate()
it is the import of Inductor.
"""

import sys
from typing import Any

import torch

from torch_divv3._dispatch.table import OPERATORS, WITH_NUMBERS
from torch_divv3._loading.after_import import after_import
from torch_divv3._torch_private import INDUCTOR, FakeTensorMode, add_to_cache_keys, load
from torch_divv3._tracing.digest import build_digest


def _run_on_fake_tensors(mode: Any, *call: Any) -> Any:
    add_to_cache_keys("torch_divv3", build_digest)
    if INDUCTOR in sys.modules:
        load("torch_divv3._inductor.lowering", "cannot fuse its operators")
    return mode.__torch_dispatch__(*call)


_overloads = [overload for each in OPERATORS.values() for overload in each.functional_overloads()]
for _overload in (*_overloads, WITH_NUMBERS) if FakeTensorMode else ():
    torch.library.register_torch_dispatch(_overload, FakeTensorMode, _run_on_fake_tensors)

after_import(
    INDUCTOR,
    lambda: load("torch_divv3._inductor.accelerated", "cannot accelerate compiled code"),
)
