"""Importing this module lets the operators take DTensors."""

from typing import Any

import torch
from torch.distributed.tensor import Partial, Placement, Replicate, Shard
from torch.distributed.tensor._dtensor_spec import DTensorSpec
from torch.distributed.tensor.experimental import register_sharding

from torch_divv3._formula import REAL
from torch_divv3._operands import overloads

__all__: list[str] = []

# The placement of the result on one mesh dimension, and those it needs of the tensor arguments.
_Strategy = tuple[list[Placement], list[Placement]]


def _elementwise(x: DTensorSpec, y: Any, *, out: DTensorSpec | None = None) -> list[_Strategy]:
    """Shards any one dimension of the result. An operand that is broadcast along it stays whole."""
    shapes = [spec.shape for spec in (x, y, out) if isinstance(spec, DTensorSpec)]
    result = torch.broadcast_shapes(*shapes)
    strategies: list[_Strategy] = [([Replicate()], [Replicate() for _ in shapes])]
    for dim in range(len(result)):
        strategies.append(([Shard(dim)], [_follow(shape, result, dim) for shape in shapes]))
    # Older releases would pick a placement that `out` does not have.
    return [strategy for strategy in strategies if not out or strategy[0][0] in out.placements]


def _follow(shape: torch.Size, result: torch.Size, dim: int) -> Placement:
    own_dim = dim - (len(result) - len(shape))
    return Shard(own_dim) if own_dim >= 0 and shape[own_dim] == result[dim] else Replicate()


def _division(
    x: DTensorSpec, y: Any, mode: int = REAL, *, out: DTensorSpec | None = None
) -> list[_Strategy]:
    strategies = _elementwise(x, y, out=out)
    if mode != REAL or not x.tensor_meta or not x.tensor_meta.dtype.is_floating_point:
        return strategies
    # Only real division is linear, and only in the dividend, so only there may a sum wait.
    divisor: list[Placement] = [Replicate()] if isinstance(y, DTensorSpec) else []
    for pending in (Partial("sum"), Partial("avg")):
        if pending in x.placements and (not out or pending in out.placements):
            strategies.append(([pending], [pending, *divisor, *([] if out is None else [pending])]))
    return strategies


_cann = torch.ops.cann
register_sharding(overloads(_cann.div_v3, _cann.div_v3_, _cann.real_div))(_division)
register_sharding(overloads(_cann.greater))(_elementwise)
