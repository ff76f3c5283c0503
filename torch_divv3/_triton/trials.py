"""Compares one compiled kernel with the CPU, on hard operands. Each trial gives a line per fault.

The operands have the dtypes and forms of the call at hand, so Triton compiles nothing else. They
end in a masked tail, one set spans several tiles, and the results lie between guard values.
"""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from torch_divv3._hard_operands import describe_difference, hard_operands
from torch_divv3._table.operators import drop_in_for
from torch_divv3._triton import launch
from torch_divv3._triton.launch import KernelCall
from torch_divv3._triton.layouts import Rows, rows_of

_GUARD = 99
# Where in the hard operands each trial starts. Those at the start are small, which takes int64 the
# short way. A single value needs several trials, and meets the largest at the end.
_STARTS = (0, -1)
_STARTS_OF_A_SINGLE_VALUE = (6, 40, -1, -2, -4, -9, -13, -19, -26)
_SMALL_PAIRS = 126
_REMAINDER_KINDS = {"floor": "Remainder", "trunc": "Fmod"}
_QUOTIENT_KINDS = {"floor": "ExactFloor", "ceil": "Ceil", "trunc": "Trunc", "round": "Nearest"}


def try_division(like: KernelCall, layout: Rows) -> Iterator[str]:
    tile = launch.tile_size(like.dtype)
    forms = layout.x.form, layout.y.form
    for start in _STARTS_OF_A_SINGLE_VALUE if {"scalar", "single"} & {*forms} else _STARTS:
        if layout.outer:
            shape: tuple[int, ...] = (2, tile // 64 + 3, 70) if start == -1 else (15, 61)
        else:
            shape = (tile + 77,) if start == -1 else (1000,)
        x, y = (_operand(like, side, forms[side], shape, start) for side in (0, 1))
        padded = (*shape[:-1], shape[-1] + 2)
        wholes = [
            None if result is None else torch.full(padded, _GUARD, dtype=result.dtype, device="cpu")
            for result in like[:2]
        ]
        outputs = [None if whole is None else whole.to(like.out.device) for whole in wholes]
        scalar = x if like.x is None else y if like.y is None else torch.tensor(0, device="cpu")
        division = like._replace(
            quotient=None if outputs[0] is None else outputs[0][..., 1:-1],
            remainder=None if outputs[1] is None else outputs[1][..., 1:-1],
            x=None if like.x is None else x.to(like.out.device),
            y=None if like.y is None else y.to(like.out.device),
            scalar=int(scalar.view(torch.int32) if scalar.is_floating_point() else scalar),
        )
        trial_layout = rows_of(division.out, division.x, division.y)
        assert trial_layout is not None
        launch.divide(division, trial_layout)
        for is_remainder, (whole, output) in enumerate(zip(wholes, outputs, strict=True)):
            if whole is not None and output is not None:
                whole[..., 1:-1] = _on_cpu(like, x, y, bool(is_remainder))
                left, right = _padded(x, shape), _padded(y, shape)
                label = "remainders" if is_remainder else "quotients"
                yield from describe_difference(label, left, right, output.cpu(), whole)


def try_unravel(like: Tensor, rank: int) -> Iterator[str]:
    indices = _repeated(hard_operands(like.dtype)[0], launch.tile_size(torch.int64) + 77)
    for sizes in ((7, 2**33 + 1, 5, 2, 3, 1, 4, 9), (3, 64, 641, 1, 6, 5, 4, 2)):
        shape = sizes[:rank]
        results = [torch.empty_like(indices, dtype=torch.int64, device=like.device) for _ in shape]
        launch.unravel(indices.to(like.device), shape, results)
        rest = indices.long()
        for size, got in zip(shape[::-1], results[::-1], strict=True):
            rest, right = torch.ops.torch_divv3.divmod.Scalar(rest, size)
            divisor = torch.tensor(size, device="cpu")
            yield from describe_difference("coordinates", indices, divisor, got.cpu(), right)


def _operand(like: KernelCall, side: int, form: str, shape: tuple[int, ...], start: int) -> Tensor:
    given = (like.x, like.y)[side]
    hard = hard_operands(like.dtype if given is None else given.dtype)
    if form in ("scalar", "single"):
        value = hard[1][start]
        is_whole_float = like.out.is_floating_point() and not like.dtype.is_floating_point
        return (
            value.double().abs().clamp(1, torch.iinfo(like.dtype).max // 2 + 1).to(like.dtype)
            if is_whole_float
            else value
        )
    values = hard[side][:_SMALL_PAIRS] if start >= 0 else hard[side].flip(0)
    if form == "row":
        shape = (*shape[:-2], 1, shape[-1])
    elif form == "column":
        shape = (*shape[:-1], 1)
    return _repeated(values, torch.Size(shape).numel()).view(shape)


def _repeated(values: Tensor, count: int) -> Tensor:
    return values.repeat(count // len(values) + 1)[:count].clone()


def _padded(operand: Tensor, shape: tuple[int, ...]) -> Tensor:
    rows = operand.expand(shape)
    return torch.cat([rows[..., :1], rows, rows[..., :1]], -1)


def _on_cpu(like: KernelCall, x: Tensor, y: Tensor, is_remainder: bool) -> Tensor:
    dtype = like.out.dtype
    operands: list[Any]
    if like.dtype.is_floating_point and dtype.itemsize == 2:
        # Only an operand that is 0-dim or an integer has another dtype, and widens nothing.
        operands = [n.view(1) if n.dtype == dtype and n.dim() == 0 else n for n in (x, y)]
    elif dtype.is_floating_point and not like.dtype.is_floating_point:
        operands = [x, float(y)]
    else:
        operands = [x.to(like.dtype), y.to(like.dtype)]
    kinds = _REMAINDER_KINDS if is_remainder else _QUOTIENT_KINDS
    operator, mode = drop_in_for(kinds[like.rounding])
    return operator.call(operands[0], operands[1], mode).to(dtype)
