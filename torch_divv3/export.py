"""Exporting models to places where this package is not installed."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from torch_divv3._dispatch.table import OPERATORS, WITH_NUMBERS, Operator
from torch_divv3._formulas import unravel
from torch_divv3._formulas.operands import evaluate

__all__ = ["decompositions", "onnx_translation_table"]

_Table = dict[Callable[..., Any], Callable[..., Any]]


def decompositions() -> _Table:
    """A table for `ExportedProgram.run_decompositions` that leaves only ATen operators."""
    return _table(_decomposition, _decompose_with_numbers, _decompose_unravel_index)


def onnx_translation_table() -> _Table:
    """A `custom_translation_table` for `torch.onnx.export`. Needs the `onnx` extra."""
    from torch_divv3._tracing import onnx

    return _table(onnx.translation, onnx.with_numbers, onnx.unravel_index)


def _table(
    form_of: Callable[[Operator], Callable[..., Any]],
    with_numbers: Callable[..., Any],
    unravel_index: Callable[..., Any],
) -> _Table:
    table = {
        overload: form_of(operator)
        for operator in OPERATORS.values()
        for overload in operator.functional_overloads()
    }

    def with_numbers_single(
        self: Any, other: Any, name: str, mode: int, self_is_number: bool, other_is_number: bool
    ) -> Any:
        return with_numbers(self, other, name, mode, self_is_number, other_is_number)[0]

    return {
        **table,
        **dict(zip(WITH_NUMBERS, (with_numbers, with_numbers_single), strict=True)),
        torch.ops.torch_divv3.unravel_index.default: unravel_index,
    }


def _decomposition(operator: Operator) -> Callable[..., Any]:
    def decompose(self: Any, other: Any, mode: int = 0) -> Any:
        return operator.unpacked(evaluate(operator, self, other, mode))

    return decompose


def _decompose_with_numbers(
    self: Tensor, other: Tensor, name: str, mode: int, self_is_number: bool, other_is_number: bool
) -> list[Tensor]:
    x, y = self.item() if self_is_number else self, other.item() if other_is_number else other
    return evaluate(OPERATORS[name], x, y, mode)


def _decompose_unravel_index(indices: Tensor, shape: Sequence[Any]) -> list[Tensor]:
    divmod = _decomposition(OPERATORS["torch_divv3::divmod"])
    return unravel.checked_coordinates(indices, shape, divmod)
