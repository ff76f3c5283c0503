"""Whether a fallback to our kernel is quicker than Inductor's loop around the same arithmetic."""

import math
import operator
from typing import Any

import torch
from torch import Tensor
from torch._inductor.ir import is_storage_and_layout
from torch._inductor.virtualized import V
from torch.utils._pytree import tree_leaves

from torch_divv3 import _C
from torch_divv3._inductor.operands import Operand
from torch_divv3._table.rules import Plan
from torch_divv3._torch_private import hint_of

# Inductor's loops take other integers one at a time, and are slow to convert 16-bit floats.
_QUICK_IN_A_LOOP = (torch.int8, torch.uint8, torch.int32, torch.int64, torch.float32, torch.float64)
_ELEMENTS_WORTH_A_FALLBACK = 4096
# Inductor treats the end of each row as a tail, where our kernel runs on into the next row.
_SHORTEST_FUSED_ROW = 16
_VECTOR_BYTES = 64 if _C.cpu_capability() == "avx512" else 32


def kernel_beats_any_loop(x: Operand, y: Operand) -> bool:
    """For the division at hand.

    Inductor reads an operand with gaps one element at a time. And only our kernel turns a repeated
    integer divisor into a multiplier, which decides if there is no neighbour to fuse with.
    """
    node = V.graph.current_node
    result = tree_leaves(node.meta["val"])[0]
    shape = [hint_of(size) for size in result.shape]
    # An AOTInductor package that is all fused runs without this library.
    if V.graph.aot_mode or not result.is_cpu or math.prod(shape) < _ELEMENTS_WORTH_A_FALLBACK:
        return False
    tensors = [operand for operand in (x, y) if not operand.is_scalar]
    in_memory = [each.example for each in tensors if is_storage_and_layout(each.value)]
    inner = _dims_from_innermost(result, shape)[0]
    if any(not _is_broadcast(n, inner) and hint_of(n.stride(inner)) > 1 for n in in_memory):
        return True
    is_repeated = not y.is_constant and (y.is_scalar or _is_broadcast(y.example, inner))
    shares_dividend = any(len(each.users) > 1 for each in node.all_input_nodes[:1])
    is_alone = len(in_memory) == len(tensors) and not shares_dividend and _is_only_returned(node)
    return is_repeated and is_alone and result.dtype in (torch.int32, torch.int64)


def _is_only_returned(node: torch.fx.Node) -> bool:
    return all(
        user.op == "output" or (user.target is operator.getitem and _is_only_returned(user))
        for user in node.users
    )


def fallback_is_quicker(result: Tensor, operands: list[Any], planned: Plan) -> bool:
    """For example values. Dynamic sizes count as they were in the call that was traced."""
    shape = [hint_of(size) for size in result.shape]
    if math.prod(shape) < _ELEMENTS_WORTH_A_FALLBACK:
        return False
    tensors = [operand for operand in operands if isinstance(operand, Tensor)]
    row = _row(result, shape, tensors)
    dtype = planned.working_dtype
    fills_vectors = row * dtype.itemsize % _VECTOR_BYTES == 0
    is_quick = dtype in _QUICK_IN_A_LOOP and planned.dtype not in (torch.float16, torch.bfloat16)
    return not is_quick or (row < _SHORTEST_FUSED_ROW and not fills_vectors)


def _row(result: Tensor, shape: list[int], tensors: list[Tensor]) -> int:
    """How many consecutive elements of the result have the same operands broadcast."""
    dims = _dims_from_innermost(result, shape)

    def broadcast_along(dim: int) -> list[bool]:
        return [_is_broadcast(tensor, dim) for tensor in tensors]

    length = 1
    for dim in dims:
        if broadcast_along(dim) != broadcast_along(dims[0]):
            break
        length *= shape[dim]
    return length


def _dims_from_innermost(result: Tensor, shape: list[int]) -> list[int]:
    dims = [dim for dim in range(-len(shape), 0) if shape[dim] > 1]
    return sorted(dims, key=lambda dim: hint_of(result.stride(dim)))


def _is_broadcast(tensor: Tensor, dim: int) -> bool:
    return tensor.dim() < -dim or hint_of(tensor.size(dim)) == 1 or hint_of(tensor.stride(dim)) == 0
