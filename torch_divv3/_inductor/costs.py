"""Whether a fallback to our kernel is quicker than Inductor's loop around the same arithmetic."""

import math
from typing import Any

import torch
from torch import Tensor

from torch_divv3 import _C
from torch_divv3._table.rules import Plan
from torch_divv3._torch_private import hint_of

# Inductor's loops over other integers take one element at a time.
_VECTORISED_INTEGERS = (torch.int8, torch.uint8, torch.int32, torch.int64)
_ELEMENTS_WORTH_A_FALLBACK = 4096
# Inductor treats the end of each row as a tail, where our kernel runs on into the next row.
_SHORTEST_FUSED_ROW = 16
_VECTOR_BYTES = 64 if _C.cpu_capability() == "avx512" else 32


def fallback_is_quicker(result: Tensor, operands: list[Any], planned: Plan) -> bool:
    """For example values. Dynamic sizes count as they were in the call that was traced."""
    shape = [hint_of(size) for size in result.shape]
    if math.prod(shape) < _ELEMENTS_WORTH_A_FALLBACK:
        return False
    tensors = [operand for operand in operands if isinstance(operand, Tensor)]
    row = _row(result, shape, tensors)
    dtype = planned.working_dtype
    fills_vectors = row * dtype.itemsize % _VECTOR_BYTES == 0
    is_vectorised = dtype.is_floating_point or dtype in _VECTORISED_INTEGERS
    return not is_vectorised or (row < _SHORTEST_FUSED_ROW and not fills_vectors)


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
