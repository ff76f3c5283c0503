"""The operators as Python sees them. Compile, export, ONNX, DTensor and the NPU iterate over this.

The operators come from csrc/ops/operators.cpp, so an arithmetic without a row fails the import.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from torch_divv3 import _C
from torch_divv3._formulas import arithmetic as formulas


@dataclass(frozen=True)
class Arithmetic:
    name: str  # in csrc/ops/arithmetic.h
    outputs: int
    divides: bool
    is_linear: bool  # in a float dividend, so that a sum over shards may wait
    formula: Callable[[Tensor, Tensor], list[Tensor]]
    # The dtypes in which PyTorch's own function has none of the faults that we mend.
    right_in_pytorch: tuple[torch.dtype, ...] = ()


_WIDE_FLOATS = (torch.float32, torch.float64)
_FLOATS = (torch.float16, torch.bfloat16, *_WIDE_FLOATS)
_NEVER_TRAP = (torch.uint8, torch.int8, torch.int16)  # on MIN / -1, in any release

_ROWS: dict[str, tuple[Any, ...]] = {
    "Real": (formulas.real, _FLOATS),
    "RealOrZero": (formulas.real_or_zero,),
    "Trunc": (formulas.trunc, (*_WIDE_FLOATS, *_NEVER_TRAP)),
    "Floor": (formulas.floor,),
    "ExactFloor": (formulas.exact_floor, _NEVER_TRAP),
    "Ceil": (formulas.ceil,),
    "Nearest": (formulas.nearest,),
    "Remainder": (formulas.remainder, _NEVER_TRAP),
    "Fmod": (formulas.fmod, _NEVER_TRAP),
    "DivMod": (formulas.divmod,),
    "Greater": (formulas.greater,),
    "PyTorchFloor": (lambda x, y: [x.div(y, rounding_mode="floor")],),
    "StepwiseTrunc": (lambda x, y: [x.div(y, rounding_mode="trunc")],),
    "StepwiseFloor": (lambda x, y: [x.div(y, rounding_mode="floor")],),
}
ARITHMETICS = {
    name: Arithmetic(name, *traits, *_ROWS[name]) for name, traits in _C.arithmetics().items()
}


# Any operator, with numbers held in tensors: see Note [Held numbers] in csrc/ops/invocation.h.
# The first gives a list of results, and the second its only result.
WITH_NUMBERS = (
    torch.ops.torch_divv3.with_numbers.default,
    torch.ops.torch_divv3.with_numbers_single.default,
)


class Operator:
    def __init__(
        self, name: str, arithmetics: list[str], follows_pytorch: bool, waits_for_zero_check: bool
    ) -> None:
        self.name = name
        self.modes = [ARITHMETICS[arithmetic] for arithmetic in arithmetics]
        self.follows_pytorch = follows_pytorch
        self.waits_for_zero_check = waits_for_zero_check
        self.takes_mode = len(arithmetics) > 1
        self.with_numbers = WITH_NUMBERS[self.modes[0].outputs == 1]
        self.shortcut = _C.shortcut_to(name)
        space, _, short_name = name.partition("::")
        namespace = getattr(torch.ops, space)
        self.packet = getattr(namespace, short_name)
        self._packets = [self.packet, *filter(None, [getattr(namespace, f"{short_name}_", None)])]

    def mode_of(self, arithmetic: str) -> int:
        return self.modes.index(ARITHMETICS[arithmetic])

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

PYTORCHS_DIVISIONS = ("div", "floor_divide", "remainder", "fmod")


def replacement(overload: Any, rounding_mode: str | None) -> tuple[Operator, int] | None:
    """Our operator and mode for one of PyTorch's divisions, if that rounds."""
    name = overload.overloadpacket.__name__
    if name in ("remainder", "fmod"):
        return OPERATORS[f"torch_divv3::{name}"], 0
    rounding = "floor" if name == "floor_divide" else rounding_mode
    if rounding not in ("trunc", "floor"):
        return None
    div = OPERATORS["torch_divv3::div"]
    return div, div.mode_of("Trunc" if rounding == "trunc" else "ExactFloor")
