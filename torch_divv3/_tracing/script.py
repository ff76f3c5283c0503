"""Twins of the public functions for torch.jit.script, which cannot compile the originals.

TorchScript picks an overload by static type, so a twin has a branch for each kind of operand. It
reads only source text, so the text is made here, when a function is first scripted. Nothing
imports this module until then, so it is never loaded where PyTorch has no TorchScript.
"""

import inspect
import itertools
import linecache
from typing import Any, Optional, Union

import torch
from torch import Tensor

from torch_divv3._table.operators import Operator

_KINDS = ("Tensor", "bool", "int", "float", "complex")


def twin_of(
    function: Any, operator: Operator, mode: str, option: str, names: dict[str, Any]
) -> Any:
    x, y, *rest = inspect.signature(function).parameters
    left_kinds = _KINDS if operator.follows_pytorch else _KINDS[:1]
    parameters = [f"{x}: {'Any' if operator.follows_pytorch else 'Tensor'}", f"{y}: Any"]
    parameters += filter(None, [option, "out: Optional[Tensor] = None" * ("out" in rest)])
    lines = [f"def {function.__name__}({', '.join(parameters)}):"]
    for left, right in itertools.product(left_kinds, _KINDS):
        if "Tensor" in (left, right):
            # TorchScript takes no bool for a Scalar.
            operands = [
                f"int({name})" if kind == "bool" else name for name, kind in ((x, left), (y, right))
            ]
            arguments = ", ".join(filter(None, [*operands, mode]))
            call = f"torch.ops.{operator.name.replace('::', '.')}({arguments}"
            lines.append(f"    if isinstance({x}, {left}) and isinstance({y}, {right}):")
            if "out" in rest:
                lines += ["        if out is not None:", f"            return {call}, out=out)"]
            lines.append(f"        return {call})")
    refusal = f"{operator.name}: in TorchScript, pass two tensors, or a tensor and a number"
    lines.append(f"    raise TypeError({refusal!r})")

    file, source = f"<torch_divv3.{function.__name__} for TorchScript>", "\n".join(lines) + "\n"
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    scope = {
        "torch": torch,
        "Tensor": Tensor,
        "Optional": Optional,
        "Union": Union,
        "Any": Any,
        **names,
    }
    scope["__name__"] = __name__
    exec(compile(source, file, "exec"), scope)
    return scope[function.__name__]


def reshape(x: Tensor, shape: list[int]) -> Tensor:
    return torch.ops.cann.reshape(x, shape)


def unravel_index(indices: Tensor, shape: list[int]) -> list[Tensor]:
    return torch.ops.torch_divv3.unravel_index(indices, shape)


def _reshape_by_tensors(x: Tensor, shape: list[Tensor]) -> Tensor:
    return reshape(x, [int(size) for size in shape])


def _unravel_by_tensors(indices: Tensor, shape: list[Tensor]) -> list[Tensor]:
    return unravel_index(indices, [int(size) for size in shape])


def traced_reshape(x: Tensor, shape: Any) -> Tensor:
    """torch.jit.trace cannot record sizes in a custom operator's list, but can record a script."""
    return torch.jit.script(_reshape_by_tensors)(x, _as_tensors(shape))


def traced_unravel_index(indices: Tensor, shape: Any) -> list[Tensor]:
    return torch.jit.script(_unravel_by_tensors)(indices, _as_tensors(shape))


def _as_tensors(shape: Any) -> list[Tensor]:
    return [size if isinstance(size, Tensor) else torch.full((), size) for size in shape]
