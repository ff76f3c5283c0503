"""The one place where exact() and accelerate() enter the compiler.

As a graph is traced to ATen's operators, each division that a switch takes becomes that switch's
operator: torch_divv3::corrected or torch_divv3::accelerated. Their rules are those of eager mode,
and _inductor/ lowers them as it does our other operators. A back end that traces nothing runs
PyTorch's operators, which the eager interceptor then meets.

A switch's state is in a guard of every frame, and in the key of every cache.
"""

import functools
import math
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import torch
from torch import Tensor
from torch.fx.experimental.proxy_tensor import ProxyTorchDispatchMode

from torch_divv3 import _C, _torch_private
from torch_divv3._table.operands import is_integer
from torch_divv3._table.operators import (
    ACCELERATED,
    CORRECTED,
    Operator,
    kind_of,
    pytorchs_overloads,
)
from torch_divv3._table.rules import fault_of, plan
from torch_divv3._tracing.compile import build_and_settings, may_fuse


class Switches(NamedTuple):
    exact: bool
    accelerate: bool


def _switches_now() -> Switches:
    return Switches(_C.is_enabled(_C.Switch.exact), _C.is_enabled(_C.Switch.accelerate))


_by_compilation: WeakKeyDictionary[Any, Switches] = WeakKeyDictionary()


def _switches_of(context: Any) -> Switches:
    """One compilation sees one state, though another thread may turn a switch meanwhile."""
    return _by_compilation.setdefault(context, _switches_now()) if context else _switches_now()


def switches_being_compiled() -> Switches:
    return _switches_of(_torch_private.tracing_context())


def _cache_tag() -> str:
    """With both off it is empty, since the code is then that of a process without us."""
    switches = switches_being_compiled()
    return f"{switches} {build_and_settings()}" if any(switches) else ""


@functools.cache
def enter_the_compiler() -> None:
    """For the first use of either switch. What was compiled until then has no guard."""
    _torch_private.forget_compiled_code()
    _torch_private.add_to_cache_tag(_cache_tag)
    _torch_private.guard_every_frame(_switches_now, _switches_of)
    for overload in pytorchs_overloads():  # the compiler has removed the others by then
        torch.library.register_torch_dispatch(overload, ProxyTorchDispatchMode, _trace)


def _trace(proxy_mode: Any, overload: Any, types: Any, args: Any, kwargs: Any) -> Any:
    # A subclass first makes plain calls of this one, which come here again.
    if (
        _torch_private.is_in_a_compiler()
        and not _torch_private.is_decomposing_aten(proxy_mode)
        and all(each in (Tensor, *_torch_private.TRACING_TYPES) for each in types)
        and (kind := kind_of(overload, kwargs.get("rounding_mode")))
        and (operator := _operator_that_takes(kind, *args))
    ):
        with proxy_mode:
            if operands := _passable(operator, kind, *args):
                return operator.call(*operands, operator.mode_of(kind))
    return proxy_mode.__torch_dispatch__(overload, types, args, kwargs)


def _operator_that_takes(kind: str, x: Any, y: Any) -> Operator | None:
    tensors = [operand for operand in (x, y) if isinstance(operand, Tensor)]
    if not tensors or any(tensor.layout != torch.strided or tensor.is_nested for tensor in tensors):
        return None
    device = next((tensor.device for tensor in tensors if not tensor.is_cpu), tensors[0].device)
    switches, is_generated = switches_being_compiled(), _torch_private.is_in_inductor()
    if switches.exact and (
        fault_of(device, CORRECTED.mode_of(kind), x, y)
        or (is_generated and _inductor_may_be_wrong(kind, device, y))
    ):
        return CORRECTED
    # Our gain is in Inductor's loops, and its `/` is as quick as ours.
    if (
        switches.accelerate
        and device.type == "cpu"
        and is_generated
        and may_fuse()
        and kind != "Real"
    ):
        return ACCELERATED
    return None


def _inductor_may_be_wrong(kind: str, device: torch.device, y: Any) -> bool:
    """Where the device's own kernel is right, but Inductor generates another."""
    if device.type == "npu" and kind != "Real":
        return True
    multiplies = device.type == "npu" or (
        device.type == "cpu" and not _torch_private.INDUCTOR_DIVIDES_BY_CONSTANTS
    )
    # By the reciprocal of a constant, which is exact for a power of two.
    return multiplies and isinstance(y, int | float) and abs(math.frexp(y)[0]) != 0.5


def _passable(operator: Operator, kind: str, x: Any, y: Any) -> tuple[Any, Any] | None:
    """The operands for our operator, or None if the call must stay PyTorch's."""
    try:
        dtype = plan(operator, x, y, operator.mode_of(kind)).dtype
    except RuntimeError:  # PyTorch refuses it too, or accelerate() cannot give its bits
        return None
    if any(type(n) is int and n > _torch_private.LARGEST_SCALAR for n in (x, y)):
        return None
    if is_integer(dtype) and isinstance(y, int) and y == 0:
        # It must fail only when it runs, and torch_npu lets it pass.
        return (x, x.new_zeros(())) if operator is CORRECTED and x.is_cpu else None
    if kind == "Real" and any(isinstance(n, torch.SymFloat) for n in (x, y)):
        # PyTorch compiles `/` once for all values of a float, and so must we. It makes a tensor of
        # the float, which the eager interceptor or Inductor's true division then gets.
        if not _torch_private.is_in_inductor() or dtype.itemsize > 2:
            return None
        x, y = _float_as_tensor(x), _float_as_tensor(y)
        return (x, y) if plan(operator, x, y, operator.mode_of(kind)).dtype == dtype else None
    return x, y


def _float_as_tensor(operand: Any) -> Any:
    if not isinstance(operand, torch.SymFloat):
        return operand
    return torch.ones((), dtype=torch.float32, device="cpu").mul(operand)
