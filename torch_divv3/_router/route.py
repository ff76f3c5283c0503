"""Serves a call that the shortcut in csrc/python/module.cpp passed over.

Dynamo never traces this. It runs on real tensors, or on the fake ones of a tracer.
"""

import importlib
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.overrides import handle_torch_function, has_torch_function

from torch_divv3._decompositions.operands import constant
from torch_divv3._router import jit_trace, subclasses
from torch_divv3._table.operands import (
    exceeds_64_bits,
    is_scalar,
    name_of,
    one_of,
    own_dtype,
    python_scalar,
)
from torch_divv3._table.operators import Operator
from torch_divv3._table.rules import plan
from torch_divv3._torch_private import DTENSOR_MUST_COME_FIRST, holds_now, is_compiling

_CPU = torch.device("cpu")


def route(
    function: Callable[..., Any],
    operator: Operator,
    x: Any,
    y: Any,
    mode: int,
    out: Tensor | None,
    /,
    **keywords: Any,
) -> Any:
    """`function` is the public one, which was also given the `keywords`."""
    x, y = _plainest(x), _plainest(y)
    keywords |= {} if out is None else {"out": out}
    arguments = x, y, *keywords.values()
    is_unknown = False
    if has_torch_function(arguments):
        try:
            return handle_torch_function(function, arguments, x, y, **keywords)
        except Exception as error:
            is_refused = subclasses.is_refusal(error) and any(map(subclasses.overrides, arguments))
            if not (operator.follows_pytorch and is_refused):
                raise
            is_unknown = True
    if not (out is None or isinstance(out, Tensor)):
        raise TypeError(f"{operator.name}: out must be a tensor, but is {type(out).__name__}")
    if any(map(subclasses.is_dtensor, arguments)):
        importlib.import_module("torch_divv3.distributed")
    if not operator.follows_pytorch:
        return _by_canns_rules(operator, x, y, mode, out)
    if not is_unknown and (exceeds_64_bits(x) or exceeds_64_bits(y)):
        raise OverflowError(
            f"torch_divv3::{function.__name__} takes no integer beyond 64 bits; pass a float"
        )
    if not (_is_operand(x) and _is_operand(y)) or _is_complex32(x, y):
        fall_back = subclasses.by_namesake if is_unknown else subclasses.leave_to_pytorch
        return fall_back(function.__name__, x, y, keywords)
    is_unknown = is_unknown or any(map(subclasses.knows_only_aten, arguments))
    if is_scalar(x) and is_scalar(y):
        x, y = _with_one_tensor(operator, x, y, mode)
    if is_unknown:
        return subclasses.serve(function.__name__, operator, x, y, mode, keywords)
    if is_scalar(x) and subclasses.is_dtensor(y) and DTENSOR_MUST_COME_FIRST:
        from torch_divv3.distributed import _on_each_shard

        results = _on_each_shard(lambda shard: _call(operator, x, shard, mode, None), y)
        return operator.unpacked(results) if out is None else out.copy_(results[0])
    return _call(operator, x, y, mode, out)


def _with_one_tensor(operator: Operator, x: Any, y: Any, mode: int) -> tuple[Any, Any]:
    """No overload takes two scalars. An integer keeps its value in a tensor, and the dtype."""
    for dtype in (torch.int64, torch.uint64):
        if own_dtype(x) == dtype:
            return constant(x, dtype, _CPU), y
        if own_dtype(y) == dtype:
            return x, constant(y, dtype, _CPU)
    return constant(x, plan(operator, x, y, mode).dtype, _CPU), y


def _plainest(operand: Any) -> Any:
    # Generated code would pass a symbolic integer as an int64. An exported program takes no other,
    # and may have no guard.
    if not isinstance(operand, torch.SymInt) or torch.compiler.is_exporting():
        return python_scalar(operand)
    return int(operand) if holds_now((operand >= 2**63) | (operand < -(2**63))) else operand


def _is_operand(value: Any) -> bool:
    return isinstance(value, Tensor) or (is_scalar(value) and not exceeds_64_bits(value))


def _is_complex32(x: Any, y: Any) -> bool:
    has_half = any(getattr(n, "dtype", None) in (torch.float16, torch.complex32) for n in (x, y))
    has_complex = any(
        isinstance(n, complex) or (isinstance(n, Tensor) and n.is_complex()) for n in (x, y)
    )
    return has_half and has_complex and torch.result_type(x, y) == torch.complex32


def _by_canns_rules(operator: Operator, x: Any, y: Any, mode: int, out: Tensor | None) -> Any:
    divides = operator.modes[0].divides
    if exceeds_64_bits(y):
        if x.is_floating_point() or x.is_complex():
            return _call(operator, x, float(y), mode, out)
        if divides:
            raise RuntimeError(
                f"{operator.name}: other is {y}, which does not fit dtype {name_of(x.dtype)}"
            )
        return _call(operator, x, 2**64 - 1, mode, out).fill_(y < 0)
    # Dynamo passes a NumPy scalar as a 0-dim tensor, whose dtype these rules would refuse.
    is_numpy = isinstance(y, Tensor) and y.dim() == 0 and y.is_cpu and is_compiling()
    if not is_numpy or y.dtype == x.dtype:
        return _call(operator, x, y, mode, out)
    planned = plan(operator, x, type(one_of(y.dtype)), mode)
    dtype, wide = planned.dtype, planned.working_dtype
    if not (dtype.is_floating_point or dtype.is_complex):
        result = operator.with_numbers(x, y, operator.name, mode, False, True)
    else:
        result = operator.call(x.to(wide), y.to(wide), mode).to(dtype if divides else torch.bool)
    return _stored(operator, x, one_of(y.dtype), mode, out, result)


def _call(operator: Operator, x: Any, y: Any, mode: int, out: Tensor | None) -> Any:
    left, right = map(jit_trace.scalar_as_tensor, (x, y))
    if left is None and right is None:
        return operator.call(x, y, mode, out)
    operands = [
        jit_trace.as_tensor(n if held is None else held) for n, held in ((x, left), (y, right))
    ]
    are_scalars = left is not None or is_scalar(x), right is not None or is_scalar(y)
    result = operator.with_numbers(*operands, operator.name, mode, *are_scalars)
    if not isinstance(result, Tensor):
        return tuple(result)
    x, y = (
        one_of(n.dtype) if is_scalar else n
        for n, is_scalar in zip(operands, are_scalars, strict=True)
    )
    return _stored(operator, result if all(are_scalars) else x, y, mode, out, result)


def _stored(
    operator: Operator, x: Any, y: Any, mode: int, out: Tensor | None, result: Tensor
) -> Tensor:
    """The rules check and resize `out` in a call with a placeholder for each scalar."""
    return result if out is None else operator.call(x, y, mode, out).copy_(result)
