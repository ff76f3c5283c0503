"""Sorts the arguments of a call into the kinds that routing.py chooses by."""

import enum
from typing import Any

import torch
from torch import Tensor

from torch_divv3._dispatch.operands import exceeds_64_bits, is_number, python_number
from torch_divv3._torch_private import TRACING_TYPES
from torch_divv3._tracing.numbers import Held, traceable


class Kind(enum.Enum):
    TENSOR = enum.auto()
    DTENSOR = enum.auto()
    FOREIGN = enum.auto()  # a tensor that knows only PyTorch's operators
    NUMBER = enum.auto()
    HELD = enum.auto()  # a number that varies in a traced program
    PROXY = enum.auto()  # of torch.fx, for a tensor or a number
    UNFIT = enum.auto()


def classify(x: Any, y: Any, out: Any) -> tuple[Any, Any, list[Kind]]:
    """The operands as our operators take them, and the kinds of x, y and any `out`."""
    left, right = python_number(traceable(x)), python_number(traceable(y))
    kinds = [kind_of(left), kind_of(right), Kind.TENSOR if out is None else kind_of(out)]
    # The operator for held numbers takes only plain tensors.
    if Kind.HELD in kinds and not all(k in (Kind.TENSOR, Kind.NUMBER, Kind.HELD) for k in kinds):
        left, right = python_number(x), python_number(y)
        kinds = [kind_of(left), kind_of(right), kinds[2]]
    return left, right, kinds


def kind_of(value: Any) -> Kind:
    if isinstance(value, Tensor):
        return _kind_of_tensor(value)
    if isinstance(value, Held):
        return Kind.HELD
    if isinstance(value, torch.fx.Proxy):
        return Kind.PROXY
    return Kind.NUMBER if is_number(value) and not exceeds_64_bits(value) else Kind.UNFIT


def _kind_of_tensor(tensor: Tensor) -> Kind:
    if tensor.layout != torch.strided or tensor.is_nested:
        return Kind.FOREIGN
    own = type(tensor)
    if own in (Tensor, torch.nn.Parameter, *TRACING_TYPES):
        return Kind.TENSOR
    if own.__name__ == "DTensor" and own.__module__.startswith("torch.distributed"):
        import torch_divv3.distributed  # noqa: F401

        return Kind.DTENSOR
    hooks = ("__torch_function__", "__torch_dispatch__")
    derived = own.__mro__[: own.__mro__.index(Tensor)]
    # Parameter has a hook only to switch it off.
    members = [vars(subclass) for subclass in derived if subclass is not torch.nn.Parameter]
    intercepts = any(hook in names for names in members for hook in hooks)
    return Kind.FOREIGN if intercepts else Kind.TENSOR
