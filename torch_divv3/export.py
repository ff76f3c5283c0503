"""Exporting models to places where this package is not installed."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from torch_divv3 import _C
from torch_divv3._decompositions import unravel
from torch_divv3._decompositions.operands import evaluate
from torch_divv3._table.operators import OPERATORS, WITH_NUMBERS, Operator, pytorchs_overloads

__all__ = ["decompositions", "onnx_translation_table"]

_Table = dict[Callable[..., Any], Callable[..., Any]]
_NEED_REMAINDERS = ("ExactFloor", "Ceil", "Remainder", "Fmod", "DivMod")


def decompositions() -> _Table:
    """A table that rewrites our operators in PyTorch's own, with the same values.

    Returns:
        The argument for `ExportedProgram.run_decompositions`. The program that comes of it runs
        without this package.

    Raises:
        NotImplementedError: When the table meets a float floor or remainder of NPU tensors, since
            torch_npu has no exact operator to build that from.

    Example:
        >>> class Hours(torch.nn.Module):
        ...     def forward(self, seconds):
        ...         return torch_divv3.floor_divide(seconds, 3600)
        >>> program = torch.export.export(Hours(), (torch.tensor([0, 1]),))
        >>> plain = program.run_decompositions(torch_divv3.export.decompositions())
        >>> plain.module()(torch.tensor([-1, 7200]))
        tensor([-1,  2])
    """
    return _table(_decomposition, _decompose_with_numbers, _decompose_unravel_index)


def onnx_translation_table() -> _Table:
    """A table that translates our operators to standard ONNX, with the same values.

    While `exact()` is on, it translates PyTorch's own divisions too.

    Returns:
        The `custom_translation_table` for `torch.onnx.export`.

    Raises:
        ImportError: Without the `onnx` extra.

    Example:
        >>> class Rows(torch.nn.Module):
        ...     def forward(self, index):
        ...         return torch_divv3.floor_divide(index, 2)
        >>> index = torch.tensor([2**40 + 2, -7])
        >>> table = torch_divv3.export.onnx_translation_table()
        >>> options = {"custom_translation_table": table, "dynamo": True, "verbose": False}
        >>> torch.onnx.export(Rows().eval(), (index,), **options)(index)[0].tolist()
        [549755813889, -4]
    """
    from torch_divv3._tracing import onnx

    table = _Translations(_table(onnx.translation, onnx.with_numbers, onnx.unravel_index))
    table.update(_corrections())
    return table


class _Translations(_Table):
    def items(self) -> Any:
        """The exporter reads this as it starts, when exact() may be on though it was not before."""
        return (_corrections() | dict(super().items())).items()


def _corrections() -> _Table:
    from torch_divv3._tracing import onnx

    if not _C.is_enabled(_C.Switch.exact):
        return {}
    return {overload: onnx.correction(overload) for overload in pytorchs_overloads()}


def _table(
    form_of: Callable[[Operator], Callable[..., Any]],
    with_numbers: Callable[..., Any],
    unravel_index: Callable[..., Any],
) -> _Table:
    def single(self: Any, other: Any, name: str, mode: int, left: bool, right: bool) -> Any:
        return with_numbers(self, other, name, mode, left, right)[0]

    table = {
        overload: form_of(operator)
        for operator in OPERATORS.values()
        for overload in operator.functional_overloads()
    }
    table |= dict(zip(WITH_NUMBERS, (with_numbers, single), strict=True))
    return table | {torch.ops.torch_divv3.unravel_index.default: unravel_index}


def _decomposition(operator: Operator) -> Callable[..., Any]:
    def decompose(self: Any, other: Any, mode: int = 0) -> Any:
        results = evaluate(operator, self, other, mode)
        is_npu_float = results[0].device.type == "npu" and results[0].is_floating_point()
        if is_npu_float and operator.modes[mode].name in _NEED_REMAINDERS:
            raise NotImplementedError(
                f"{operator.name}: torch_npu has no exact float remainder to decompose this into"
            )
        return operator.unpacked(results)

    return decompose


def _decompose_with_numbers(
    self: Tensor, other: Tensor, name: str, mode: int, self_is_number: bool, other_is_number: bool
) -> list[Tensor]:
    x, y = self.item() if self_is_number else self, other.item() if other_is_number else other
    return evaluate(OPERATORS[name], x, y, mode)


def _decompose_unravel_index(indices: Tensor, shape: Sequence[Any]) -> list[Tensor]:
    divmod = _decomposition(OPERATORS["torch_divv3::divmod"])
    return unravel.checked_coordinates(indices, shape, divmod)
