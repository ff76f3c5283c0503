"""The operators in ONNX's own, keeping integers out of floating point."""

from typing import Any

import numpy as np
from onnxscript import ir, opset18

from torch_divv3._formula import FLOOR, REAL

op: Any = opset18  # its annotations are for scripts; the exporter passes `ir.Value`
Type = ir.DataType
# The exporter reads the annotations of a translation, and complains about `ir.Value`.
Tensor = Any
# A tensor or a number. A number that depends on a dynamic shape arrives as a 0-dim tensor.
Operand = Any

# Runtimes lack arithmetic on the narrow types; these wider ones hold every value exactly.
_COMPUTED_IN = {
    Type.FLOAT16: Type.FLOAT,
    Type.BFLOAT16: Type.FLOAT,
    Type.INT8: Type.INT32,
    Type.INT16: Type.INT32,
    Type.UINT8: Type.INT32,
    Type.UINT16: Type.INT32,
    Type.UINT32: Type.INT64,
}


def div_v3(self: Tensor, other: Operand, mode: int = REAL) -> Tensor:
    wide = _COMPUTED_IN.get(self.dtype, self.dtype)
    x, y = _convert(self, wide), _convert(other, wide)
    if wide.is_floating_point():
        quotient = _round(op.Div(x, y), mode, wide)
    elif self.dtype.is_signed():
        quotient = _divide_signed(x, y, mode, wide)
    else:
        quotient = op.Div(x, y)
    return quotient if wide == self.dtype else op.Cast(quotient, to=self.dtype)


def greater(self: Tensor, other: Tensor) -> Tensor:
    wide = _COMPUTED_IN.get(self.dtype, self.dtype)
    return op.Greater(_convert(self, wide), _convert(other, wide))


def greater_than_number(self: Tensor, other: Operand) -> Tensor:
    dtype = self.dtype
    if dtype.is_floating_point():
        return greater(self, _convert(other, dtype))
    if isinstance(other, ir.Value):
        values = _convert(self, Type.INT64)
        above = op.Greater(values, other)
        if dtype == Type.UINT64:
            return op.Or(above, op.Less(values, _convert(0, Type.INT64)))
        return above
    if dtype.min <= other <= dtype.max:
        return greater(self, _convert(other, dtype))
    return op.Expand(_convert(other < 0, Type.BOOL), op.Shape(self))


def _convert(operand: Operand, dtype: Type) -> Tensor:
    if isinstance(operand, ir.Value):
        return operand if operand.dtype == dtype else op.Cast(operand, to=dtype)
    # Going through float32, as PyTorch does, decides the ties of 16-bit floats the same way.
    first = _COMPUTED_IN.get(dtype, dtype)
    with np.errstate(over="ignore"):
        array = np.array(operand).astype(first.numpy()).astype(dtype.numpy())
    return op.Constant(value=ir.tensor(array))


def _round(quotient: Tensor, mode: int, dtype: Type) -> Tensor:
    if mode == REAL:
        return quotient
    if mode == FLOOR:
        return op.Floor(quotient)
    # Zeros take the second branch, because onnxruntime's Where drops the sign of -0 in the first.
    positive = op.Greater(quotient, _convert(0, dtype))
    return op.Where(positive, op.Floor(quotient), op.Ceil(quotient))


def _divide_signed(x: Tensor, y: Tensor, mode: int, dtype: Type) -> Tensor:
    zero = _convert(0, dtype)
    # Div traps on MIN / -1. Negating both operands keeps the quotient, and -MIN wraps to MIN.
    negates = op.Equal(y, _convert(-1, dtype))
    x, y = op.Where(negates, op.Neg(x), x), op.Where(negates, op.Neg(y), y)
    truncated = op.Div(x, y)
    if mode != FLOOR:
        return truncated
    inexact = op.Not(op.Equal(op.Mul(truncated, y), x))
    negative = op.Xor(op.Less(x, zero), op.Less(y, zero))
    return op.Sub(truncated, op.Cast(op.And(inexact, negative), to=dtype))
