"""Joins torch.compile only once it is in use, because loading it takes seconds.

Every tracer runs an operator on fake tensors before it looks in a cache or generates code, so
that is the moment to act for our operators. PyTorch's own give no such notice, so for accelerate()
it is its first call, or the import of Inductor if that comes later.
"""

import functools
import importlib
import sys
from collections.abc import Callable
from typing import Any

import torch

from _torch_divv3_autoload import after_import
from torch_divv3 import _switches, _torch_private
from torch_divv3._inductor.digest import build_digest
from torch_divv3._table.operators import OPERATORS, WITH_NUMBERS
from torch_divv3._torch_private import INDUCTOR, FakeTensorMode

_OVERLOADS = [overload for each in OPERATORS.values() for overload in each.functional_overloads()]
_OVERLOADS += [*WITH_NUMBERS, torch.ops.torch_divv3.unravel_index.default]
_opaque_names: list[str] = []


def keep_opaque(*functions: Callable[..., Any]) -> None:
    """Dynamo then puts each into its graph as one call, as it does with PyTorch's functions."""
    _opaque_names.extend(f"{each.__module__}.{each.__name__}" for each in functions)
    helpers = "torch_divv3._router", "torch_divv3._table"
    after_import("torch._dynamo", lambda: _torch_private.allow_in_graph(functions, helpers))


@functools.cache
def _may_fuse() -> bool:
    return _switches.is_on("TORCH_DIVV3_FUSE", default=True)


@functools.cache
def _install(name: str) -> None:
    with _torch_private.warning_if_it_fails("cannot fuse or accelerate compiled code"):
        getattr(importlib.import_module("torch_divv3._inductor.hooks"), name)()


@functools.cache
def follow_accelerate() -> None:
    if _may_fuse():
        _torch_private.forget_compiled_code()
        after_import(INDUCTOR, lambda: _install("follow_accelerate"))


def _run_on_fake_tensors(mode: Any, overload: Any, types: Any, args: Any, kwargs: Any) -> Any:
    _torch_private.specialize_floats(args)
    _torch_private.add_to_cache_keys(_opaque_names, lambda: f"{build_digest()} {_may_fuse()}")
    if _may_fuse() and INDUCTOR in sys.modules:
        _install("fuse_our_operators")
    return mode.__torch_dispatch__(overload, types, args, kwargs)


for _overload in _OVERLOADS if FakeTensorMode else ():
    torch.library.register_torch_dispatch(_overload, FakeTensorMode, _run_on_fake_tensors)
_torch_private.skip_aliasing_check(_OVERLOADS)
