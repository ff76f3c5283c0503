"""The operators of csrc/ops/operators.cpp, as Python sees them."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from torch_divv3 import _C
from torch_divv3._torch_private import dispatched_overloads


class DivisionKind(NamedTuple):
    name: str  # in csrc/core/division_kind.h
    outputs: int
    divides: bool
    is_linear: bool  # in a float dividend, so that a sum over shards may wait


DIVISION_KINDS = {name: DivisionKind(name, *traits) for name, traits in _C.kinds().items()}

# See csrc/ops/with_numbers.cpp. The first gives a list of results, and the second its only result.
WITH_NUMBERS = (
    torch.ops.torch_divv3.with_numbers.default,
    torch.ops.torch_divv3.with_numbers_single.default,
)


class Operator:
    def __init__(
        self, name: str, kinds: list[str], follows_pytorch: bool, waits_for_zero_check: bool
    ) -> None:
        self.name = name
        self.modes = [DIVISION_KINDS[kind] for kind in kinds]
        self.follows_pytorch = follows_pytorch
        self.waits_for_zero_check = waits_for_zero_check
        self.takes_mode = len(kinds) > 1
        self.with_numbers = WITH_NUMBERS[self.modes[0].outputs == 1]
        self.shortcut = _C.shortcut_to(name)
        space, _, short_name = name.partition("::")
        namespace = getattr(torch.ops, space)
        self.packet = getattr(namespace, short_name)
        self._packets = [self.packet, *filter(None, [getattr(namespace, f"{short_name}_", None)])]

    def mode_of(self, kind: str) -> int:
        return self.modes.index(DIVISION_KINDS[kind])

    def overloads(self) -> list[Any]:
        return [getattr(packet, name) for packet in self._packets for name in packet.overloads()]

    def functional_overloads(self) -> list[Any]:
        names = self.packet.overloads()
        return [getattr(self.packet, name) for name in names if not name.endswith("out")]

    def call(self, x: Any, y: Any, mode: int, out: Tensor | None = None) -> Any:
        """Names the overload, which torch.ops is slow to find."""
        options = (mode,) if self.takes_mode else ()
        if self.follows_pytorch and not isinstance(x, Tensor):
            functional, writing = "Scalar_Tensor", "Scalar_Tensor_out"
        elif isinstance(y, Tensor):
            functional, writing = "default", "out"
        else:
            functional, writing = "Scalar", "Scalar_out"
        if out is None:
            return getattr(self.packet, functional)(x, y, *options)
        return getattr(self.packet, writing)(x, y, *options, out=out)

    def unpacked(self, results: list[Any]) -> Any:
        """The results as the schema returns them."""
        return results[0] if self.modes[0].outputs == 1 else tuple(results)


OPERATORS = {row[0]: Operator(*row) for row in _C.operators()}

# What PyTorch's divisions become under exact() and under accelerate(). They have the same modes.
CORRECTED, ACCELERATED = OPERATORS["torch_divv3::corrected"], OPERATORS["torch_divv3::accelerated"]

_KINDS = {
    ("div", None): "Real",
    ("div", "trunc"): "Trunc",
    ("div", "floor"): "ExactFloor",
    ("floor_divide", None): "ExactFloor",
    ("remainder", None): "Remainder",
    ("fmod", None): "Fmod",
}


def pytorchs_overloads() -> list[Any]:
    """All of PyTorch's divisions that give a new tensor."""
    packets = {getattr(torch.ops.aten, name): None for name, _ in _KINDS}
    overloads = [each for packet in packets for each in dispatched_overloads(packet)]
    return [overload for overload in overloads if not overload._schema.is_mutable]


def kind_of(overload: Any, rounding_mode: str | None) -> str | None:
    """The division kind of an overload, if that is one of PyTorch's divisions."""
    name = overload.name().partition(".")[0].removeprefix("aten::").removesuffix("_")
    return _KINDS.get((name, rounding_mode))


def drop_in_for(kind: str) -> tuple[Operator, int]:
    """The operator and mode of our function for one of PyTorch's divisions."""
    name = {"Remainder": "remainder", "Fmod": "fmod"}.get(kind, "div")
    operator = OPERATORS[f"torch_divv3::{name}"]
    return operator, operator.mode_of(kind)
