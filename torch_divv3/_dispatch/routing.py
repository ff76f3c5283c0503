"""Decides who serves a call that the shortcut in csrc/python/module.cpp passed over.

Plain tensors go to our operator, and the dispatcher picks its back end. Tensors that cannot take a
custom operator are served by PyTorch's own, in subclasses.py.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from torch_divv3._dispatch import subclasses
from torch_divv3._dispatch.operands import (
    exceeds_64_bits,
    is_number,
    name_of,
    one_of,
    python_number,
)
from torch_divv3._dispatch.rules import plan
from torch_divv3._dispatch.table import Operator
from torch_divv3._formulas.operands import constant
from torch_divv3._torch_private import LARGEST_SCALAR, TRACING_TYPES
from torch_divv3._tracing.numbers import Held, as_tensor, traceable


def by_canns_rules(
    operator: Operator, x: Any, y: Any, mode: int, out: Tensor | None, ours: Callable[..., Any]
) -> Any:
    """`ours` is the public function."""
    y = python_number(traceable(y) if _takes_held_numbers(x) else y)
    if has_proxy(x, y, mode, out):
        options = (mode,) if operator.takes_mode else ()
        return record(ours, x, y, *options, **({} if out is None else {"out": out}))
    if isinstance(y, Held):
        return _call_with_numbers(operator, x, y, mode, out)
    if exceeds_64_bits(y):
        if not (x.is_floating_point() or x.is_complex()):
            raise RuntimeError(
                f"{operator.name}: other is {y}, which does not fit dtype {name_of(x.dtype)}"
            )
        y = float(y)
    return call(operator, x, y, mode, out)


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
    left, right = python_number(traceable(x)), python_number(traceable(y))
    if isinstance(left, Held) or isinstance(right, Held):
        if all(_takes_held_numbers(operand) for operand in (left, right, out)):
            return _call_with_numbers(operator, left, right, mode, out)
        left, right = python_number(x), python_number(y)
    x, y = left, right
    if out is not None:
        keywords["out"] = out
    if has_proxy(x, y, out):
        return record(ours, x, y, **keywords)
    if not (_is_operand(x) and _is_operand(y)) or _is_complex32(x, y):
        if pytorchs is None:
            raise TypeError(
                f"{operator.name} takes tensors and numbers of at most 64 bits, and no complex32, "
                f"but got {_describe(x)} and {_describe(y)}"
            )
        return pytorchs(x, y, **keywords)
    if not (out is None or isinstance(out, Tensor)):
        raise TypeError(f"{operator.name}: out must be a tensor, but is {_describe(out)}")
    if not all(takes_our_operators(tensor) for tensor in (x, y, out) if isinstance(tensor, Tensor)):
        return subclasses.serve(operator, x, y, mode, pytorchs, keywords)
    if is_number(x) and is_number(y):
        if torch.compiler.is_compiling():
            return _call_with_numbers(operator, x, y, mode, out)
        x = constant(x, plan(operator, x, y, mode)[0], torch.device("cpu"))
    elif is_number(x) and _is_dtensor(type(y)):
        # Older releases find the mesh in the first argument.
        x = constant(x, plan(operator, x, y, mode)[0], torch.device("cpu"))
    return call(operator, x, y, mode, out)


def has_proxy(*arguments: Any) -> bool:
    return any(isinstance(argument, torch.fx.Proxy) for argument in arguments)


def record(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """An fx proxy may stand for a number, so the graph holds the function and not an overload."""
    return torch.overrides.handle_torch_function(
        function, (*args, *kwargs.values()), *args, **kwargs
    )


def takes_our_operators(tensor: Tensor) -> bool:
    """Other layouts, and subclasses that intercept operators, know only PyTorch's own."""
    if tensor.layout != torch.strided or tensor.is_nested:
        return False
    kind = type(tensor)
    if kind in (Tensor, torch.nn.Parameter, *TRACING_TYPES):
        return True
    if _is_dtensor(kind):
        import torch_divv3.distributed  # noqa: F401

        return True
    hooks = ("__torch_function__", "__torch_dispatch__")
    derived = kind.__mro__[: kind.__mro__.index(Tensor)]
    # Parameter has a hook only to switch it off.
    own = [vars(subclass) for subclass in derived if subclass is not torch.nn.Parameter]
    return not any(hook in names for names in own for hook in hooks)


def call(operator: Operator, x: Any, y: Any, mode: int, out: Tensor | None) -> Any:
    """Names the overload, which torch.ops is slow to find."""
    if LARGEST_SCALAR < 2**63 and any(type(n) is int and n > LARGEST_SCALAR for n in (x, y)):
        return _call_with_numbers(operator, x, y, mode, out)
    options = (mode,) if operator.takes_mode else ()
    if operator.follows_pytorch and is_number(x):
        functional, writing = "Scalar_Tensor", "Scalar_Tensor_out"
    else:
        functional, writing = ("Scalar", "Scalar_out") if is_number(y) else ("default", "out")
    if out is None:
        return getattr(operator.packet, functional)(x, y, *options)
    return getattr(operator.packet, writing)(x, y, *options, out=out)


def _takes_held_numbers(operand: Any) -> bool:
    if isinstance(operand, Tensor):
        return takes_our_operators(operand) and not _is_dtensor(type(operand))
    return operand is None or isinstance(operand, Held) or _is_operand(operand)


def _is_dtensor(kind: type) -> bool:
    return kind.__name__ == "DTensor" and kind.__module__.startswith("torch.distributed")


def _call_with_numbers(operator: Operator, x: Any, y: Any, mode: int, out: Tensor | None) -> Any:
    left, right = as_tensor(x), as_tensor(y)
    are_numbers = not isinstance(x, Tensor), not isinstance(y, Tensor)
    result = operator.with_numbers(left, right, operator.name, mode, *are_numbers)
    if out is None:
        return result if isinstance(result, Tensor) else tuple(result)
    # The rules check and resize `out` in a call whose values a compiler then drops.
    if are_numbers[0]:
        left = torch.ones_like(result) if are_numbers[1] else one_of(left.dtype)
    call(operator, left, one_of(right.dtype) if are_numbers[1] else right, mode, out)
    return out.copy_(result)


def _is_operand(value: object) -> bool:
    return isinstance(value, Tensor) or (is_number(value) and not exceeds_64_bits(value))


def _is_complex32(x: Any, y: Any) -> bool:
    dtypes = [operand.dtype for operand in (x, y) if isinstance(operand, Tensor)]
    has_complex = any(d.is_complex for d in dtypes) or any(isinstance(n, complex) for n in (x, y))
    if not has_complex or not (torch.float16 in dtypes or torch.complex32 in dtypes):
        return False
    return torch.result_type(x, y) == torch.complex32


def _describe(value: object) -> str:
    if isinstance(value, Tensor):
        return f"a {name_of(value.dtype)} tensor"
    return repr(value) if is_number(value) else type(value).__name__
