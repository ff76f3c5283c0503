"""A value of an ONNX graph with as much of Tensor's interface as the decompositions use."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from onnxscript import ir, opset18

from torch_divv3._decompositions.arithmetic import opposes
from torch_divv3._table.operands import name_of

op: Any = opset18  # its annotations are for scripts; the exporter passes `ir.Value`

_FLOAT_TYPES = {"float32": "FLOAT", "float64": "DOUBLE"}
_TYPES = {
    getattr(torch, name): ir.DataType[_FLOAT_TYPES.get(name, name.upper())]
    for name in (
        *("bool", "float16", "bfloat16", "float32", "float64"),
        *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    )
}
_DTYPES = {onnx_type: dtype for dtype, onnx_type in _TYPES.items()}
_serial_numbers = itertools.count()  # node names must be unique


def _binary(
    name: str, on_bools: str = "", gives: torch.dtype | None = None
) -> Callable[[Any, Any], Any]:
    def method(self: "OnnxTensor", other: Any) -> "OnnxTensor":
        function = getattr(op, on_bools if on_bools and self.dtype == torch.bool else name)
        return OnnxTensor(function(self.value, self.like(other).value), gives or self.dtype)

    return method


class OnnxTensor:
    is_cpu = is_cuda = False

    def __init__(self, value: Any, dtype: torch.dtype | None = None) -> None:
        self.value = value
        self.dtype = dtype or _DTYPES[value.dtype]

    @staticmethod
    def of(operand: Any, dtype: torch.dtype) -> "OnnxTensor":
        if isinstance(operand, ir.Value):
            return OnnxTensor(operand).to(dtype)
        # Going through float32, as PyTorch does, decides the ties of 16-bit floats the same way.
        first = torch.float32 if dtype in (torch.float16, torch.bfloat16) else dtype
        with np.errstate(over="ignore"):
            array = np.array(operand).astype(name_of(first)).astype(_TYPES[dtype].numpy())
        return OnnxTensor(op.Constant(value=ir.tensor(array)), dtype)

    def like(self, operand: Any) -> "OnnxTensor":
        return operand if isinstance(operand, OnnxTensor) else OnnxTensor.of(operand, self.dtype)

    def new_zeros(self, shape: tuple[()], dtype: torch.dtype | None = None) -> "OnnxTensor":
        return OnnxTensor.of(0, dtype or self.dtype)

    def new_ones(self, shape: tuple[()]) -> "OnnxTensor":
        return self.like(1)

    def to(self, dtype: torch.dtype) -> "OnnxTensor":
        return (
            self
            if dtype == self.dtype
            else OnnxTensor(op.Cast(self.value, to=_TYPES[dtype]), dtype)
        )

    def is_floating_point(self) -> bool:
        return self.dtype.is_floating_point

    def is_complex(self) -> bool:
        return False

    __add__, __sub__, __mul__, __truediv__ = map(_binary, ("Add", "Sub", "Mul", "Div"))
    __and__, __or__, __xor__ = (_binary(f"Bitwise{name}", name) for name in ("And", "Or", "Xor"))
    __eq__, __lt__, __gt__, __ge__ = (
        _binary(name, gives=torch.bool) for name in ("Equal", "Less", "Greater", "GreaterOrEqual")
    )

    def __ne__(self, other: Any) -> Any:
        return ~(self == other)  # type: ignore[operator, unused-ignore]

    def __invert__(self) -> "OnnxTensor":
        return OnnxTensor(op.Not(self.value), self.dtype)

    def __neg__(self) -> "OnnxTensor":
        return OnnxTensor(op.Neg(self.value), self.dtype)

    def abs(self) -> "OnnxTensor":
        return OnnxTensor(op.Abs(self.value), self.dtype)

    def floor(self) -> "OnnxTensor":
        return OnnxTensor(op.Floor(self.value), self.dtype)

    def ceil(self) -> "OnnxTensor":
        return OnnxTensor(op.Ceil(self.value), self.dtype)

    def round(self) -> "OnnxTensor":
        return OnnxTensor(op.Round(self.value), self.dtype)

    def clamp(self, min: int) -> "OnnxTensor":
        return _where(self < min, min, self)

    def fmod(self, other: "OnnxTensor") -> "OnnxTensor":
        return OnnxTensor(op.Mod(self.value, other.value, fmod=1), self.dtype)

    def remainder(self, other: "OnnxTensor") -> "OnnxTensor":
        remainder = self.fmod(other)
        # Not `remainder + other`: optimisers drop the addition of a constant that is nearly 0.
        return remainder - _where(opposes(remainder, other), -other, self.like(0))

    def trunc(self) -> "OnnxTensor":
        return _where(self > 0, self.floor(), -(-self).floor())

    def floor_divide(self, other: Any) -> "OnnxTensor":
        other = self.like(other)
        truncated = self / other
        return truncated - opposes(self - truncated * other, other).to(self.dtype)

    def unless(self, fails: "OnnxTensor", error: str) -> "OnnxTensor":
        """These integers, or an error: a Gather out of bounds serves as an assertion."""
        failures = op.ReduceSum(fails.to(torch.int64).value, keepdims=0)
        one = op.Gather(OnnxTensor.of([1], torch.int64).value, failures)
        one.producer().name = f"{error} (check {next(_serial_numbers)})"  # runtimes print it
        return (self.to(torch.int64) * OnnxTensor(one, torch.int64)).to(self.dtype)

    @classmethod
    def __torch_function__(cls, function: Any, types: Any, args: Any, kwargs: Any = None) -> Any:
        return _where(*args) if function is torch.where else NotImplemented


class SingleDivisor(OnnxTensor):
    """One float that may turn out constant. Optimisers drop a division by one that is nearly 1."""

    def __rtruediv__(self, dividend: OnnxTensor) -> Any:
        # Negating both operands changes no bit of their quotient.
        sign = _where((self > 0.99) & (self < 1.01), -1, self.like(1))
        return (dividend / sign) / (self / sign)


def _where(condition: Any, chosen: Any, otherwise: OnnxTensor) -> OnnxTensor:
    """A signed zero must be `otherwise`: onnxruntime drops the sign of a `chosen` one."""
    values = otherwise.like(chosen).value, otherwise.value
    kind = type(otherwise)  # div_no_nan selects its divisor, which must stay a SingleDivisor
    return kind(op.Where(condition.value, *values), otherwise.dtype)
