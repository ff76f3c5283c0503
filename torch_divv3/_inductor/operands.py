"""The operands of a division, as Inductor's lowerings get them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch._inductor.ir import Pointwise, TensorBox
from torch._inductor.lowering import fallback_handler
from torch._inductor.virtualized import V, ops

_CPU = torch.device("cpu")


@dataclass(frozen=True)
class Operand:
    value: Any  # a TensorBox, a constant or a sympy expression
    example: Any  # as the rules see it: a fake tensor, or a scalar of the right kind

    @property
    def is_scalar(self) -> bool:
        return not isinstance(self.example, torch.Tensor)

    @property
    def is_constant(self) -> bool:
        return isinstance(self.value, int | float | complex)


def of_current_node(*values: Any) -> list[Operand]:
    return [
        Operand(value, node.meta["val"] if isinstance(node, torch.fx.Node) else node)
        for value, node in zip(values, V.graph.current_node.args, strict=False)
    ]


def as_tensor(operand: Operand, device: torch.device = _CPU) -> Any:
    """The operand as a tensor. A scalar keeps its 64 bits."""
    value = operand.value
    if isinstance(value, TensorBox):
        return value
    if operand.is_constant:
        return _written_out(torch.from_numpy(np.array(value, _numpy_type(value))))
    dtype = torch.float64 if isinstance(operand.example, torch.SymFloat) else torch.int64
    return Pointwise.create(
        device=device, dtype=dtype, inner_fn=lambda index: ops.index_expr(value, dtype), ranges=[]
    )


def _written_out(scalar: torch.Tensor) -> Any:
    """Inductor loses a tensor constant that is made inside `cond` or `while_loop`."""
    if scalar.is_complex():
        parts = [_written_out(part) for part in (scalar.real, scalar.imag)]
        return fallback_handler(torch.ops.aten.complex.default, add_to_fallback_set=False)(*parts)
    # As bits, since Inductor's float literals may drop the sign of a zero or a NaN.
    carrier = torch.bool if scalar.dtype == torch.bool else torch.int64
    bits = scalar.view(carrier).item()

    def element(index: Any) -> Any:
        return ops.to_dtype_bitcast(ops.constant(bits, carrier), scalar.dtype, carrier)

    return Pointwise.create(device=_CPU, dtype=scalar.dtype, inner_fn=element, ranges=[])


def _numpy_type(scalar: complex) -> Any:
    return np.uint64 if isinstance(scalar, int) and scalar >= 2**63 else type(scalar)
