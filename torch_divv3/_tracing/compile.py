"""Joins torch.compile when it first meets one of our operators, because loading it takes seconds.

Every tracer runs an operator on fake tensors before it looks in a cache or generates code, so
that is the moment to act.
"""

import functools
import hashlib
import importlib
import sys
from pathlib import Path
from typing import Any

import torch

from torch_divv3._dispatch.table import OPERATORS
from torch_divv3._torch_private import FakeTensorMode, warn_once

_CACHE_ENTRY = "torch_divv3"


def _run_on_fake_tensors(mode: Any, *call: Any) -> Any:
    if "torch._inductor.config" in sys.modules:
        _key_caches_to_this_build()
    if "torch._inductor.compile_fx" in sys.modules:
        _register_lowerings()
    return mode.__torch_dispatch__(*call)


def _key_caches_to_this_build() -> None:
    """The disk caches know our operators only by name, and would outlive an upgrade."""
    config: Any = sys.modules["torch._inductor.config"]
    if not hasattr(config, "unsafe_marked_cacheable_functions"):  # torch 2.7
        if _build_digest() not in torch.compiler.config.cache_key_tag:
            torch.compiler.config.cache_key_tag += _build_digest()
        return
    # This table is part of every cache key. It is per thread and users may replace it.
    entries = config.unsafe_marked_cacheable_functions
    if _CACHE_ENTRY not in entries:
        config.unsafe_marked_cacheable_functions = {**entries, _CACHE_ENTRY: _build_digest()}


@functools.cache
def _build_digest() -> str:
    """Covers the native library too, since compiled graphs hold its derivatives and strides."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parent.parent.rglob("*")):
        if path.suffix in (".py", ".so"):
            digest.update(path.read_bytes())
    return digest.hexdigest()


@functools.cache
def _register_lowerings() -> None:
    try:
        importlib.import_module("torch_divv3._tracing.lowering")
    except (ImportError, AttributeError, TypeError) as error:
        warn_once("cannot fuse its operators", str(error))


for _operator in OPERATORS.values() if FakeTensorMode else ():
    for _overload in _operator.functional_overloads():
        torch.library.register_torch_dispatch(_overload, FakeTensorMode, _run_on_fake_tensors)
