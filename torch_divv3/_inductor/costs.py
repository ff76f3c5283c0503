"""Whether a call to our kernel is quicker than Inductor's loop around the same arithmetic."""

import math
from typing import Any

import torch
from torch import Tensor

from torch_divv3 import _C
from torch_divv3._torch_private import hint_of

# Inductor's loops over the other dtypes take one element at a time.
_VECTORISED = (torch.int8, torch.uint8, torch.int32, torch.int64, torch.float32, torch.float64)
_CONVERT = torch.ops.prims.convert_element_type.default
_SPLITS = (torch.ops.aten.select.int, torch.ops.aten.unbind.int)
_ELEMENTS_WORTH_A_CALL = 4096
# Inductor treats the end of each row as a tail, where our kernel runs on into the next row.
_SHORTEST_FUSED_ROW = 16
LONGEST_TINY_ROW = 3
_VECTOR_BYTES = 64 if _C.cpu_capability() == "avx512" else 32


def call_is_quicker(node: torch.fx.Node, result: Tensor, operands: list[Any]) -> bool:
    """For example values. Dynamic sizes count as they were in the call that was traced."""
    shape = [hint_of(size) for size in result.shape]
    if math.prod(shape) < _ELEMENTS_WORTH_A_CALL:
        return False
    tensors = [operand for operand in operands if isinstance(operand, Tensor)]
    row = _row(result, shape, tensors)
    fills_vectors = row * result.dtype.itemsize % _VECTOR_BYTES == 0
    has_short_rows = row < _SHORTEST_FUSED_ROW and not fills_vectors
    return result.dtype not in _VECTORISED or (has_short_rows and not _is_split(node, row))


def _is_split(node: torch.fx.Node, columns: int) -> bool:
    """Whether only single columns are used, so that the fused loop runs down them."""
    if len(node.users) == 1:
        (user,) = node.users
        if torch.Tag.pointwise in getattr(user.target, "tags", ()) or user.target is _CONVERT:
            return _is_split(user, columns)
    shape = getattr(node.meta.get("val"), "shape", ())
    return all(
        user.target in _SPLITS and hint_of(shape[_split_dim(*user.args)]) == columns
        for user in node.users
    )


def _split_dim(tensor: Any, dim: Any = 0, *index: Any) -> int:
    return dim


def has_tiny_rows(result: Tensor, operands: list[Any]) -> bool:
    """As the channels of a pixel are. There a scalar IEEE division beats a part of a vector."""
    if result.layout != torch.strided or result.is_nested:
        return False
    shape = [hint_of(size) for size in result.shape]
    if not result.is_cpu or math.prod(shape) < _ELEMENTS_WORTH_A_CALL:
        return False
    tensors = [operand for operand in operands if isinstance(operand, Tensor)]
    return _row(result, shape, tensors) <= LONGEST_TINY_ROW


def _row(result: Tensor, shape: list[int], tensors: list[Tensor]) -> int:
    """How many consecutive elements of the result have the same operands broadcast."""
    dims = [dim for dim in range(-len(shape), 0) if shape[dim] > 1]
    dims.sort(key=lambda dim: hint_of(result.stride(dim)))

    def broadcast_along(dim: int) -> list[bool]:
        return [
            tensor.dim() < -dim
            or hint_of(tensor.size(dim)) == 1
            or hint_of(tensor.stride(dim)) == 0
            for tensor in tensors
        ]

    length = 1
    for dim in dims:
        if broadcast_along(dim) != broadcast_along(dims[0]):
            break
        length *= shape[dim]
    return length
