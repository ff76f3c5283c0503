"""exact() under torch.compile: a rounded division is traced as our operator, for every back end."""

import functools
from typing import Any

import torch
from torch import Tensor
from torch.fx.experimental.proxy_tensor import ProxyTorchDispatchMode

from torch_divv3 import _C, _torch_private
from torch_divv3._decompositions.operands import constant
from torch_divv3._inductor.digest import build_digest
from torch_divv3._table.operands import is_integer, may_not_fit
from torch_divv3._table.operators import PYTORCHS_DIVISIONS, Operator, rounded_replacement
from torch_divv3._table.rules import plan

_DEVICES = ("cpu", "npu")


@functools.cache
def follow_exact() -> None:
    _torch_private.forget_compiled_code()
    for name in PYTORCHS_DIVISIONS:
        for packet in (getattr(torch.ops.aten, name), getattr(torch.ops.aten, f"{name}_")):
            for overload in _torch_private.dispatched_overloads(packet):
                if name == "div" and "mode" not in overload.name():
                    continue
                torch.library.register_torch_dispatch(
                    overload, _torch_private.FakeTensorMode, _note_the_state
                )
                if not overload._schema.is_mutable:  # the compiler has removed those by then
                    torch.library.register_torch_dispatch(overload, ProxyTorchDispatchMode, _trace)


def _is_ours_to_mind(operands: Any) -> bool:
    devices = {operand.device.type for operand in operands if isinstance(operand, Tensor)}
    return devices.issubset(_DEVICES) and _torch_private.is_in_a_compiler()


def _note_the_state(mode: Any, overload: Any, types: Any, args: Any, kwargs: Any) -> Any:
    """Dynamo runs each division on fake tensors, before any cache is asked for its graph."""
    if _is_ours_to_mind(args):
        is_on = _C.is_enabled(_C.Switch.exact)
        _torch_private.guard_on(_C.is_enabled, _C.Switch.exact, is_on)
        _torch_private.specialize_floats(args if is_on else ())
        _torch_private.set_cache_tag(f" torch_divv3.exact {build_digest()}", is_on)
    return mode.__torch_dispatch__(overload, types, args, kwargs)


def _trace(mode: Any, overload: Any, types: Any, args: Any, kwargs: Any) -> Any:
    # A division in another operator's decomposition is none of the program's.
    if (
        _C.is_enabled(_C.Switch.exact)
        and _is_ours_to_mind(args)
        and not _torch_private.is_decomposing(mode)
        and all(kind in (Tensor, *_torch_private.TRACING_TYPES) for kind in types)
        and (ours := rounded_replacement(overload, kwargs.get("rounding_mode")))
    ):
        with mode:
            if (result := _divide(*ours, *args)) is not None:
                return result
    return mode.__torch_dispatch__(overload, types, args, kwargs)


def _divide(operator: Operator, mode: int, x: Any, y: Any) -> Tensor | None:
    """None if our operator refuses what PyTorch's may accept."""
    tensors = [operand for operand in (x, y) if isinstance(operand, Tensor)]
    if not tensors or any(tensor.layout != torch.strided for tensor in tensors):
        return None
    try:
        dtype = plan(operator, x, y, mode)[0]
    except RuntimeError:
        return None
    if any(tensor.device.type == "npu" for tensor in tensors):
        return _divide_like_torch_npu(operator, mode, x, y, dtype)
    if is_integer(dtype) and isinstance(y, int) and y == 0:  # it must fail only when it runs
        y = tensors[0].new_zeros((), dtype=dtype)
    # PyTorch wraps a scalar that does not fit, where we would refuse it.
    x, y = (_wrapped(n, dtype) if _is_narrowed(n, dtype) else n for n in (x, y))
    return operator.call(x, y, mode)


def _divide_like_torch_npu(
    operator: Operator, mode: int, x: Any, y: Any, dtype: torch.dtype
) -> Tensor | None:
    """It accepts a zero, widens for a scalar that does not fit, and gives contiguous results."""
    if is_integer(dtype) and isinstance(y, int) and y == 0:
        return None
    if any(_is_narrowed(n, dtype) for n in (x, y)):
        x, y = (n.long() if isinstance(n, Tensor) else n for n in (x, y))
    return operator.call(x, y, mode).to(dtype).contiguous()


def _is_narrowed(operand: Any, dtype: torch.dtype) -> bool:
    """Whether this is a size or a 0-dim tensor that may not fit."""
    if isinstance(operand, torch.SymInt):
        return may_not_fit(torch.int64, dtype)
    return isinstance(operand, Tensor) and may_not_fit(operand.dtype, dtype)


def _wrapped(operand: Any, dtype: torch.dtype) -> Tensor:
    is_size = isinstance(operand, torch.SymInt)
    return (constant(operand, torch.int64, torch.device("cpu")) if is_size else operand).to(dtype)
