"""The drop-in for tensors that know only PyTorch's operators."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from torch_divv3._dispatch.rules import plan
from torch_divv3._dispatch.table import Operator
from torch_divv3._formulas.operands import evaluate


def serve(
    operator: Operator,
    x: Any,
    y: Any,
    mode: int,
    pytorchs: Callable[..., Any] | None,
    keywords: dict[str, Any],
) -> Any:
    """By PyTorch's function where that is right or the only way, and else by our formula."""
    dtype = plan(operator, x, y, mode)[0]
    # Some subclasses refuse rounding_mode=None.
    keywords = {name: value for name, value in keywords.items() if value is not None}
    if any(map(_has_few_operators, (x, y))):
        if pytorchs is None:
            raise NotImplementedError(
                f"{operator.name}: PyTorch has no function for this, so it takes no sparse, nested "
                "or masked tensor; pass a plain one"
            )
        return pytorchs(x, y, **keywords)
    # Not all of PyTorch's functions take a number on the left.
    if pytorchs and isinstance(x, Tensor) and dtype in operator.modes[mode].right_in_pytorch:
        return pytorchs(x, y, **keywords)
    try:
        results = evaluate(operator, x, y, mode)
    except (NotImplementedError, TypeError):  # the subclass lacks one of the formula's operators
        if pytorchs is None:
            raise
        return pytorchs(x, y, **keywords)
    if "out" in keywords:
        return _write(operator, keywords["out"], results[0], (x, y))
    return operator.unpacked(results)


def _has_few_operators(operand: Any) -> bool:
    if not isinstance(operand, Tensor):
        return False
    masked = isinstance(operand, torch.masked.MaskedTensor)
    return masked or operand.is_nested or operand.layout != torch.strided


def _write(operator: Operator, out: Tensor, result: Tensor, operands: tuple[Any, Any]) -> Tensor:
    if result.requires_grad or (out.requires_grad and torch.is_grad_enabled()):
        raise RuntimeError(
            f"{operator.name}: out= does not support automatic differentiation, "
            "but an argument requires grad"
        )
    if out.device != result.device or not torch.can_cast(result.dtype, out.dtype):
        raise RuntimeError(
            f"{operator.name}: a result of {result.dtype} on {result.device} can't be cast to an "
            f"out of {out.dtype} on {out.device}"
        )
    if out.shape != result.shape:
        if any(out is operand for operand in operands):
            raise RuntimeError(
                f"{operator.name}: out is an input of shape {list(out.shape)}, "
                f"which doesn't match the broadcast shape {list(result.shape)}"
            )
        out.resize_(result.shape)
    return out.copy_(result)
