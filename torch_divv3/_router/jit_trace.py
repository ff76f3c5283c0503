"""The scalars that must reach our operators as tensors. See csrc/ops/with_numbers.cpp."""

import math
from typing import Any

import torch
from torch import Tensor

from torch_divv3._decompositions.operands import constant
from torch_divv3._table.operands import own_dtype
from torch_divv3._torch_private import LARGEST_SCALAR, is_jit_tracing, is_traced_size


def scalar_as_tensor(operand: Any) -> Tensor | None:
    """None for an operand that can be passed as it is."""
    if type(operand) is int and operand > (2**63 - 1 if is_jit_tracing() else LARGEST_SCALAR):
        return constant(operand, torch.uint64, torch.device("cpu"))
    if not is_jit_tracing():
        return None
    if isinstance(operand, float) and operand == 0 and math.copysign(1, operand) < 0:
        return -as_tensor(0.0)  # TorchScript would merge the constants 0.0 and -0.0
    return operand if is_traced_size(operand) else None


def as_tensor(operand: Any) -> Tensor:
    if isinstance(operand, Tensor):
        return operand
    return constant(operand, own_dtype(operand), torch.device("cpu"))
