"""Runs PyTorch's own division and remainder on our CPU kernels."""

import contextlib
import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, overload

from torch.compiler import is_dynamo_compiling

from torch_divv3 import _C, _switches
from torch_divv3._torch_private import run_uncompiled
from torch_divv3._tracing.compile import follow_accelerate

Function = TypeVar("Function", bound=Callable[..., Any])

# Acceleration is on while this is not empty. Unlike a count, it cannot be released twice.
_holders: set[object] = set()


class _Period:
    """One stretch in which a handle is in force. Copies of the handle share it."""

    def __init__(self, earlier_calls: int = 0) -> None:
        self._base = _C.accelerated_calls() - earlier_calls
        self._calls_at_end = earlier_calls
        _holders.add(self)
        _C.accelerate_unless_empty(_holders)

    @property
    def calls(self) -> int:
        return _C.accelerated_calls() - self._base if self in _holders else self._calls_at_end

    def end(self) -> None:
        self._calls_at_end = self.calls
        _holders.discard(self)
        _C.accelerate_unless_empty(_holders)

    def __deepcopy__(self, memo: object) -> "_Period":
        return self


def _leave_the_graph() -> None:
    """Dynamo shows this error under fullgraph=True. Otherwise it runs the caller uncompiled."""
    if is_dynamo_compiling():
        raise RuntimeError("accelerate() cannot be traced: move it outside the compiled function")


class Acceleration:
    """Keeps acceleration on until `remove` is called or its ``with`` block ends."""

    def __init__(self) -> None:
        _leave_the_graph()
        run_uncompiled(follow_accelerate)
        self._period = _Period()
        self._open_blocks = 0

    @property
    def calls(self) -> int:
        """How many calls, in any thread, ran on our kernels while this handle was in force."""
        return self._period.calls

    def remove(self) -> None:
        """Ends this handle. Acceleration stays on while another handle is in force."""
        _leave_the_graph()
        self._period.end()

    def __enter__(self) -> "Acceleration":
        _leave_the_graph()
        if self._period not in _holders:
            self._period = _Period(self.calls)
        self._open_blocks += 1
        return self

    def __exit__(self, *exception: object) -> None:
        self._open_blocks = max(self._open_blocks - 1, 0)
        if self._open_blocks == 0:
            self.remove()

    def __call__(self, function: Function) -> Function:
        """Ends this handle, and accelerates each run of `function` instead."""
        self.remove()
        return _accelerated(function)


def _accelerated(function: Any) -> Any:
    if isinstance(function, (staticmethod, classmethod)):
        return type(function)(_accelerated(function.__func__))
    if not callable(function) or inspect.isclass(function):
        raise TypeError(
            f"accelerate takes no argument but a function to decorate, not {function!r}"
        )

    def run(*args: Any, **kwargs: Any) -> Any:
        with Acceleration():
            return function(*args, **kwargs)

    def generate(*args: Any, **kwargs: Any) -> Any:
        with Acceleration():
            return (yield from function(*args, **kwargs))

    async def wait(*args: Any, **kwargs: Any) -> Any:
        with Acceleration():
            return await function(*args, **kwargs)

    async def stream(*args: Any, **kwargs: Any) -> Any:
        with Acceleration(), contextlib.suppress(StopAsyncIteration):
            async with contextlib.aclosing(function(*args, **kwargs)) as values:
                sent = None
                while True:
                    sent = yield await values.asend(sent)

    if inspect.isasyncgenfunction(function):
        return functools.wraps(function)(stream)
    if inspect.isgeneratorfunction(function):
        return functools.wraps(function)(generate)
    return functools.wraps(function)(wait if inspect.iscoroutinefunction(function) else run)


@overload
def accelerate() -> Acceleration: ...
@overload
def accelerate(function: Function, /) -> Function: ...
def accelerate(function: Any = None, /) -> Any:
    """Speeds up PyTorch's ``//``, ``%`` and ``/`` and their functions on the CPU, in all threads.

    Results have eager PyTorch's bits, except where PyTorch would crash, or give NaN for a
    remainder that exists. There are three ways to use it::

        with accelerate() as handle:  # on within the block
            ...
        print(handle.calls)  # how many calls were taken

        handle = accelerate()  # on until handle.remove(); dropping the handle leaves it on

        @accelerate()  # on while the function runs
        def step(): ...

    The first call registers with the dispatcher, so make it at start-up, before other threads run
    operators. Once the package is installed, TORCH_DIVV3_ACCELERATE=1 turns it on for a whole
    process, with no import.
    """
    return Acceleration() if function is None else _accelerated(function)


def follow_the_environment() -> None:
    if _switches.is_on("TORCH_DIVV3_ACCELERATE"):
        accelerate()
