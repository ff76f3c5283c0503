"""Decides who serves a call that the shortcut in csrc/python/module.cpp passed over.

Plain tensors go to our operator, and the dispatcher picks its back end. Tensors that cannot take a
custom operator are served by PyTorch's own, in subclasses.py.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from torch_divv3._dispatch import subclasses
from torch_divv3._dispatch.kinds import Kind, classify
from torch_divv3._dispatch.operands import exceeds_64_bits, is_number, name_of, one_of
from torch_divv3._dispatch.rules import plan
from torch_divv3._dispatch.table import Operator
from torch_divv3._formulas.operands import constant
from torch_divv3._torch_private import LARGEST_SCALAR
from torch_divv3._tracing.numbers import as_tensor


def by_canns_rules(
    operator: Operator, x: Any, y: Any, mode: int, out: Tensor | None, ours: Callable[..., Any]
) -> Any:
    """`ours` is the public function."""
    _, y, kinds = classify(x, y, out)
    if Kind.PROXY in kinds or has_proxy(mode):
        options = (mode,) if operator.takes_mode else ()
        return record(ours, x, y, *options, **({} if out is None else {"out": out}))
    if Kind.HELD in kinds:
        return _call_with_numbers(operator, x, y, mode, out)
    if exceeds_64_bits(y):
        if not (x.is_floating_point() or x.is_complex()):
            raise RuntimeError(
                f"{operator.name}: other is {y}, which does not fit dtype {name_of(x.dtype)}"
            )
        y = float(y)
    return _call(operator, x, y, mode, out)


def by_pytorchs_rules(
    operator: Operator,
    x: Any,
    y: Any,
    mode: int,
    out: Tensor | None,
    ours: Callable[..., Any],
    pytorchs: Callable[..., Any] | None,
    **keywords: Any,
) -> Any:
    """`ours` is the public function, and `pytorchs` its namesake. Both take the `keywords`."""
    x, y, kinds = classify(x, y, out)
    if out is not None:
        keywords["out"] = out
    if Kind.PROXY in kinds:
        return record(ours, x, y, **keywords)
    if not (out is None or isinstance(out, Tensor)):
        raise TypeError(f"{operator.name}: out must be a tensor, but is {_describe(out)}")
    if Kind.HELD in kinds:
        return _call_with_numbers(operator, x, y, mode, out)
    if Kind.UNFIT in kinds or _is_complex32(x, y):
        if pytorchs is None:
            raise TypeError(
                f"{operator.name} takes tensors and numbers of at most 64 bits, and no complex32, "
                f"but got {_describe(x)} and {_describe(y)}"
            )
        return pytorchs(x, y, **keywords)
    if Kind.FOREIGN in kinds:
        return subclasses.serve(operator, x, y, mode, pytorchs, keywords)
    if kinds[0] is Kind.NUMBER and kinds[1] is Kind.NUMBER and torch.compiler.is_compiling():
        return _call_with_numbers(operator, x, y, mode, out)
    # No overload takes two numbers, and older releases find a mesh only in the first argument.
    if kinds[0] is Kind.NUMBER and kinds[1] is not Kind.TENSOR:
        x = constant(x, plan(operator, x, y, mode)[0], torch.device("cpu"))
    return _call(operator, x, y, mode, out)


def has_proxy(*arguments: Any) -> bool:
    return any(isinstance(argument, torch.fx.Proxy) for argument in arguments)


def record(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """An fx proxy may stand for a number, so the graph holds the function and not an overload."""
    return torch.overrides.handle_torch_function(
        function, (*args, *kwargs.values()), *args, **kwargs
    )


def _call(operator: Operator, x: Any, y: Any, mode: int, out: Tensor | None) -> Any:
    if LARGEST_SCALAR < 2**63 and any(type(n) is int and n > LARGEST_SCALAR for n in (x, y)):
        return _call_with_numbers(operator, x, y, mode, out)
    return operator.call(x, y, mode, out)


def _call_with_numbers(operator: Operator, x: Any, y: Any, mode: int, out: Tensor | None) -> Any:
    left, right = as_tensor(x), as_tensor(y)
    are_numbers = not isinstance(x, Tensor), not isinstance(y, Tensor)
    result = operator.with_numbers(left, right, operator.name, mode, *are_numbers)
    if out is None:
        return result if isinstance(result, Tensor) else tuple(result)
    # The rules check and resize `out` in a call whose values a compiler then drops.
    if are_numbers[0]:
        left = torch.ones_like(result) if are_numbers[1] else one_of(left.dtype)
    _call(operator, left, one_of(right.dtype) if are_numbers[1] else right, mode, out)
    return out.copy_(result)


def _is_complex32(x: Any, y: Any) -> bool:
    dtypes = [operand.dtype for operand in (x, y) if isinstance(operand, Tensor)]
    has_complex = any(d.is_complex for d in dtypes) or any(isinstance(n, complex) for n in (x, y))
    if not has_complex or not (torch.float16 in dtypes or torch.complex32 in dtypes):
        return False
    return torch.result_type(x, y) == torch.complex32


def _describe(value: object) -> str:
    if isinstance(value, Tensor):
        return f"a tensor of {name_of(value.dtype)}"
    return repr(value) if is_number(value) else type(value).__name__
