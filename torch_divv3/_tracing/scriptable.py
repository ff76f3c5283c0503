"""Decorators that give torch.jit.script a twin of a public function, from script.py."""

import functools
import importlib
from collections.abc import Callable
from typing import Any, TypeVar

from torch_divv3._table.operators import Operator

Function = TypeVar("Function", bound=Callable[..., Any])


def script_module() -> Any:
    return importlib.import_module("torch_divv3._tracing.script")


def scripted_as_namesake(function: Function) -> Function:
    return _scripted_by(function, lambda: getattr(script_module(), function.__name__))


def scriptable(
    operator: Operator, mode: str = "", option: str = "", **names: Any
) -> Callable[[Function], Function]:
    """`option` declares the third parameter, and `mode` is the operator's mode, in TorchScript.

    They may use the `names`.
    """
    return lambda function: _scripted_by(
        function, lambda: script_module().twin_of(function, operator, mode, option, names)
    )


def _scripted_by(function: Any, make_twin: Callable[[], Any]) -> Any:
    function.__prepare_scriptable__ = functools.cache(make_twin)
    return function
