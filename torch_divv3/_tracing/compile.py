"""Joins torch.compile only once it is in use, because loading it takes seconds.

Every tracer runs an operator on fake tensors before it looks in a cache or generates code, so
that is the moment to act for our operators.
"""

import functools
import importlib
import sys
from collections.abc import Callable
from typing import Any

import torch
from torch.fx.experimental.proxy_tensor import ProxyTorchDispatchMode

from _torch_divv3_autoload import after_import
from torch_divv3 import _environment, _torch_private
from torch_divv3._inductor.digest import build_digest
from torch_divv3._table.operators import CORRECTED, OPERATORS, WITH_NUMBERS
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
def may_fuse() -> bool:
    return _environment.is_on("TORCH_DIVV3_FUSE", default=True)


def build_and_settings() -> str:
    """All of ours that compiled code depends on, for the keys of its caches."""
    return f"{build_digest()} {may_fuse()}"


@functools.cache
def _join_the_partitioner() -> None:
    _torch_private.count_as_cheap([operator.packet for operator in OPERATORS.values()])


@functools.cache
def _join_inductor() -> None:
    with _torch_private.warning_if_it_fails("cannot fuse or accelerate compiled code"):
        importlib.import_module("torch_divv3._inductor.hooks").fuse_our_operators()


def _run_on_fake_tensors(mode: Any, overload: Any, types: Any, args: Any, kwargs: Any) -> Any:
    _torch_private.add_to_cache_keys(_opaque_names, build_and_settings)
    _join_the_partitioner()
    if may_fuse() and INDUCTOR in sys.modules:
        _join_inductor()
    result = mode.__torch_dispatch__(overload, types, args, kwargs)
    # It stands for a call of torch_npu's, whose results are contiguous.
    if overload.overloadpacket is CORRECTED.packet and result.device.type == "npu":
        with mode:
            return result.new_empty(result.shape)
    return result


def _trace(mode: Any, overload: Any, types: Any, args: Any, kwargs: Any) -> Any:
    _torch_private.specialize_floats(args)
    return mode.__torch_dispatch__(overload, types, args, kwargs)


for _overload in _OVERLOADS if FakeTensorMode else ():
    torch.library.register_torch_dispatch(_overload, FakeTensorMode, _run_on_fake_tensors)
    torch.library.register_torch_dispatch(_overload, ProxyTorchDispatchMode, _trace)
_torch_private.skip_aliasing_check(_OVERLOADS)
