"""Numbers that vary in a traced program. See Note [Held numbers] in csrc/ops/invocation.h."""

import math
import operator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling

from torch_divv3._formulas.operands import constant
from torch_divv3._torch_private import (
    holds_now,
    is_exporting,
    is_jit_tracing,
    is_symbolic,
    is_traced_size,
)


class Held:
    """A number in a 0-dim CPU tensor."""

    def __init__(self, tensor: Tensor) -> None:
        self.tensor = tensor


def traceable(operand: Any) -> Any:
    """Holds a number whose value the tracer at work would fix. Anything else stays as it is."""
    if not is_dynamo_compiling():
        return _for_jit_trace(operand) if is_jit_tracing() else operand
    # Dynamo presents a NumPy scalar as an array.
    if isinstance(operand, np.ndarray) and operand.ndim == 0:
        return Held(torch.as_tensor(operand, device="cpu"))
    if is_exporting() or not isinstance(operand, (int, float)):
        return operand
    if isinstance(operand, float):
        if not is_symbolic(operand):
            return operand
        # A product is among the few uses of a float that Dynamo turns into a tensor's. After any
        # other it compiles for one value, and its disk cache may serve that graph for the next.
        return Held(torch.ones((), dtype=torch.float64, device="cpu") * operand)
    # Generated code passes a symbolic integer as an int64.
    is_huge = holds_now(operand >= 2**63) or holds_now(operand < -(2**63))
    return operator.index(operand) if is_huge else operand


def _for_jit_trace(operand: Any) -> Any:
    if isinstance(operand, float) and operand == 0 and math.copysign(1, operand) < 0:
        return Held(-as_tensor(0.0))  # TorchScript would merge the constants 0.0 and -0.0
    is_uint64 = isinstance(operand, int) and 2**63 <= operand < 2**64  # which it cannot record
    return Held(as_tensor(operand)) if is_uint64 or is_traced_size(operand) else operand


def as_tensor(operand: Any) -> Tensor:
    if isinstance(operand, Held):
        return operand.tensor
    if isinstance(operand, Tensor):
        return operand
    if isinstance(operand, float) and torch.compiler.is_exporting():
        # The ONNX exporter would round a fill value to float32.
        return torch.tensor(operand, dtype=torch.float64, device="cpu")
    return constant(operand, _dtype_of(operand), torch.device("cpu"))


def _dtype_of(number: Any) -> torch.dtype:
    if isinstance(number, complex):
        return torch.complex128
    if isinstance(number, (float, torch.SymFloat)):
        return torch.float64
    if isinstance(number, (bool, torch.SymBool)):
        return torch.bool
    return torch.uint64 if not is_symbolic(number) and number >= 2**63 else torch.int64
