"""Importing this module lets the operators take DTensors."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.distributed.tensor import DTensor, Partial, Placement, Replicate, Shard
from torch.distributed.tensor.experimental import register_sharding

from torch_divv3._table.operators import OPERATORS, Operator
from torch_divv3._torch_private import key_shardings_by_scalars

__all__: list[str] = []

# The placement of the result on one mesh dimension, and those it needs of the tensor arguments.
_Strategy = tuple[list[Placement], list[Placement]]


def _is_tensor(argument: object) -> bool:
    """DTensor passes a description in place of each tensor. Its class is private."""
    return hasattr(argument, "placements")


def _elementwise(x: Any, y: Any, *, out: Any = None) -> list[_Strategy]:
    """Shards any one dimension of the result. An operand that is broadcast along it stays whole."""
    shapes = [spec.shape for spec in (x, y, out) if _is_tensor(spec)]
    result = torch.broadcast_shapes(*shapes)
    strategies: list[_Strategy] = [([Replicate()], [Replicate() for _ in shapes])]
    for dim in range(len(result)):
        strategies.append(([Shard(dim)], [_follow(shape, result, dim) for shape in shapes]))
    # Older releases would pick a placement that `out` does not have.
    return [strategy for strategy in strategies if not out or strategy[0][0] in out.placements]


def _follow(shape: torch.Size, result: torch.Size, dim: int) -> Placement:
    own_dim = dim - (len(result) - len(shape))
    return Shard(own_dim) if own_dim >= 0 and shape[own_dim] == result[dim] else Replicate()


def _strategies_of(operator: Operator) -> Callable[..., list[_Strategy]]:
    def strategies(x: Any, y: Any, mode: int = 0, *, out: Any = None) -> list[_Strategy]:
        kind = operator.modes[mode]
        found = _elementwise(x, y, out=out)
        if kind.is_linear:
            found += _pending_sums(x, y, out)
        return [(result * kind.outputs, inputs) for result, inputs in found]

    return strategies


def _pending_sums(x: Any, y: Any, out: Any) -> list[_Strategy]:
    if not _is_tensor(x) or not x.tensor_meta or not x.tensor_meta.dtype.is_floating_point:
        return []
    divisor: list[Placement] = [Replicate()] if _is_tensor(y) else []
    return [
        ([pending], [pending, *divisor, *([] if out is None else [pending])])
        for pending in (Partial("sum"), Partial("avg"))
        if pending in x.placements and (not out or pending in out.placements)
    ]


def _on_each_shard(function: Callable[[Tensor], Any], operand: DTensor) -> list[DTensor]:
    """For an elementwise function that register_sharding cannot describe."""
    mesh = operand.device_mesh
    placements = [Replicate() if own.is_partial() else own for own in operand.placements]
    results = function(operand.redistribute(mesh, placements).to_local())
    strides = torch.empty(operand.shape, device="meta").stride()
    return [
        DTensor.from_local(each.contiguous(), mesh, placements, shape=operand.shape, stride=strides)
        for each in ([results] if isinstance(results, Tensor) else results)
    ]


for _operator in OPERATORS.values():
    register_sharding(_operator.overloads())(_strategies_of(_operator))
    key_shardings_by_scalars(_operator.overloads())
