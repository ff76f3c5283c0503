"""The switches accelerate() and exact(). Pickles name this module, so it must not move."""

import contextlib
import functools
import inspect
import threading
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar, overload

from torch.compiler import is_dynamo_compiling
from typing_extensions import Self

from torch_divv3 import _C, _environment
from torch_divv3._loading import npu
from torch_divv3._torch_private import run_uncompiled
from torch_divv3._tracing.reversed_division import divide_scalars_by_tensors
from torch_divv3._tracing.switches import enter_the_compiler

Function = TypeVar("Function", bound=Callable[..., Any])

# A switch is on while its set is not empty. Unlike a count, that cannot be released twice.
_holders: dict[_C.Switch, set[object]] = {_C.Switch.accelerate: set(), _C.Switch.exact: set()}


_turning = threading.RLock()


def _follow_holders(switch: _C.Switch) -> None:
    with _turning:
        _C.enable_unless_empty(switch, _holders[switch])
        if switch == _C.Switch.exact:
            divide_scalars_by_tensors(_C.is_enabled(switch))


class _Period:
    """One stretch in which a handle is in force. Copies of the handle share it."""

    def __init__(self, switch: _C.Switch, earlier_calls: int = 0) -> None:
        self._base = _C.calls_taken(switch) - earlier_calls
        self._calls_at_end = earlier_calls
        _holders[switch].add(self)
        _follow_holders(switch)

    def calls(self, switch: _C.Switch) -> int:
        is_over = self not in _holders[switch]
        return self._calls_at_end if is_over else _C.calls_taken(switch) - self._base

    def end(self, switch: _C.Switch) -> None:
        self._calls_at_end = self.calls(switch)
        _holders[switch].discard(self)
        _follow_holders(switch)

    def __deepcopy__(self, memo: object) -> "_Period":
        return self


def _leave_the_graph() -> None:
    """Dynamo shows this error under fullgraph=True. Otherwise it runs the caller uncompiled."""
    if is_dynamo_compiling():
        raise RuntimeError(
            "accelerate() and exact() cannot be traced: move it outside the compiled function"
        )


class Handle:
    """Keeps a switch on until `remove` is called or its ``with`` block ends."""

    _switch: ClassVar[_C.Switch]
    _prepare: ClassVar[Callable[[], None]]

    def __init__(self) -> None:
        _leave_the_graph()
        run_uncompiled(type(self)._prepare)
        self._period = _Period(self._switch)
        self._open_blocks = 0

    @property
    def calls(self) -> int:
        """How many calls, in any thread, the switch took while this handle was in force."""
        return self._period.calls(self._switch)

    def remove(self) -> None:
        """Ends this handle. The switch stays on while another handle is in force."""
        _leave_the_graph()
        self._period.end(self._switch)

    def __enter__(self) -> Self:
        _leave_the_graph()
        if self._period not in _holders[self._switch]:
            self._period = _Period(self._switch, self.calls)
        self._open_blocks += 1
        return self

    def __exit__(self, *exception: object) -> None:
        self._open_blocks = max(self._open_blocks - 1, 0)
        if self._open_blocks == 0:
            self.remove()

    def __call__(self, function: Function) -> Function:
        """Ends this handle, and turns the switch on for each run of `function` instead."""
        self.remove()
        return _decorated(type(self), function)


class Acceleration(Handle):
    _switch = _C.Switch.accelerate
    _prepare = enter_the_compiler


class Exactness(Handle):
    _switch = _C.Switch.exact

    @staticmethod
    def _prepare() -> None:
        npu.watch_jit_mode()
        enter_the_compiler()


def _decorated(handle: type[Handle], function: Any) -> Any:
    if isinstance(function, (staticmethod, classmethod)):
        return type(function)(_decorated(handle, function.__func__))
    if not callable(function) or inspect.isclass(function):
        raise TypeError(
            f"{handle._switch.name} takes no argument but a function to decorate, not {function!r}"
        )

    def run(*args: Any, **kwargs: Any) -> Any:
        with handle():
            return function(*args, **kwargs)

    def generate(*args: Any, **kwargs: Any) -> Any:
        with handle():
            return (yield from function(*args, **kwargs))

    async def wait(*args: Any, **kwargs: Any) -> Any:
        with handle():
            return await function(*args, **kwargs)

    async def stream(*args: Any, **kwargs: Any) -> Any:
        with handle(), contextlib.suppress(StopAsyncIteration):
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
    """Speeds up PyTorch's own `//`, `%` and `/` and their functions on the CPU, in all threads.

    Results have eager PyTorch's bits, except where PyTorch would crash, or give NaN for a remainder
    that exists. The first use of a switch registers with the dispatcher, so make it at start-up,
    before other threads run operators.

    Args:
        function: A function to decorate, so that the switch is on while it runs.

    Returns:
        A handle, which keeps the switch on until its `with` block ends or its `remove()` is called.
        Its `calls` counts the eager calls that the switch took. It also serves as a decorator.

    Raises:
        TypeError: If `function` is a class, or cannot be called.
        RuntimeError: Inside a function that is compiled with `fullgraph=True`.

    Example:
        >>> with torch_divv3.accelerate() as handle:
        ...     hours = torch.arange(100_000) // 3600 % 24
        >>> handle.calls
        2
    """
    return Acceleration() if function is None else _decorated(Acceleration, function)


@overload
def exact() -> Exactness: ...
@overload
def exact(function: Function, /) -> Function: ...
def exact(function: Any = None, /) -> Any:
    """Makes PyTorch's own `//`, `%` and `/` and their functions right, in all threads.

    It serves CPUs and Ascend NPUs, in eager and compiled code. Floors and remainders are those of
    the operands as written, and are the same on both. `/` is a true division, though an NPU's
    divider may be off in the last bit. Make the first use of a switch at start-up.

    Args:
        function: A function to decorate, so that the switch is on while it runs.

    Returns:
        A handle, which keeps the switch on until its `with` block ends or its `remove()` is called.
        Its `calls` counts the eager calls that the switch took. It also serves as a decorator.

    Raises:
        TypeError: If `function` is a class, or cannot be called.
        RuntimeError: Inside a function that is compiled with `fullgraph=True`.

    Example:
        >>> counts = torch.tensor([2 * 10**9, 15 * 10**8, 10**9], dtype=torch.int32)
        >>> (counts // counts.sum()).tolist()  # PyTorch wraps the sum into int32
        [9, 7, 4]
        >>> with torch_divv3.exact():
        ...     (counts // counts.sum()).tolist()
        [0, 0, 0]
    """
    return Exactness() if function is None else _decorated(Exactness, function)


def follow_the_environment() -> None:
    if _environment.is_on("TORCH_DIVV3_ACCELERATE"):
        accelerate()
    if _environment.is_on("TORCH_DIVV3_EXACT"):
        exact()
