"""Serves tensors that know only PyTorch's functions. Their plain parts still reach our kernels."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from torch_divv3._decompositions.operands import constant, evaluate
from torch_divv3._table.operands import is_scalar, name_of, own_dtype
from torch_divv3._table.operators import Operator, drop_in_for, kind_of
from torch_divv3._table.rules import plan
from torch_divv3._torch_private import TRACING_TYPES, ends_a_recomputation


def overrides(value: Any) -> bool:
    is_plain = type(value) in (Tensor, torch.fx.Proxy, *TRACING_TYPES)
    return not is_plain and hasattr(value, "__torch_function__")


def is_refusal(error: Exception) -> bool:
    """A subclass may refuse a function in any way. But a checkpoint raises to end its rerun."""
    return not ends_a_recomputation(error)


@contextlib.contextmanager
def suppress_refusal() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not is_refusal(error):
            raise


def is_dtensor(value: Any) -> bool:
    return type(value).__name__ == "DTensor" and hasattr(value, "device_mesh")


def knows_only_aten(value: Any) -> bool:
    if not isinstance(value, Tensor) or is_dtensor(value):
        return False
    is_wrapper = type(value).__torch_dispatch__ is not Tensor.__torch_dispatch__
    return (is_wrapper and type(value) not in TRACING_TYPES) or not _is_dense(value)


def _is_dense(value: Any) -> bool:
    return not isinstance(value, Tensor) or (value.layout == torch.strided and not value.is_nested)


class _OurKernels(TorchDispatchMode):
    """Gives PyTorch's divisions to our operators, once the subclasses have unwrapped them."""

    def __init__(self, placeholder: Tensor | None = None, dividend: Any = None) -> None:
        """A scalar `dividend` is divided in the place of the tensor `placeholder`."""
        super().__init__()
        self._placeholder, self._dividend = placeholder, dividend

    def __torch_dispatch__(
        self, overload: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if any(each not in (Tensor, *TRACING_TYPES) for each in types):
            return NotImplemented
        if not (kind := kind_of(overload, kwargs.get("rounding_mode"))):
            return overload(*args, **kwargs)
        (operator, mode), (x, y) = drop_in_for(kind), args
        out = kwargs.get("out", x if overload._schema.is_mutable else None)
        if all(map(_is_dense, (x, y, out))):
            return operator.call(self._dividend if x is self._placeholder else x, y, mode, out)
        if operator.modes[mode].is_linear:
            return overload(*args, **kwargs)
        if not (x.is_sparse and getattr(y, "ndim", 0) == 0 and operator.takes_mode):
            raise NotImplementedError(
                f"{operator.name}: of sparse and nested layouts, only the rounded quotient of a "
                "sparse COO tensor by one value is exact; pass a dense tensor"
            )
        x = x.coalesce()
        values = operator.call(x.values(), y, mode)
        result = torch.sparse_coo_tensor(
            x.indices(), values, x.shape, is_coalesced=True, check_invariants=False
        )
        return result if out is None else out.copy_(result)


def serve(
    name: str, operator: Operator, x: Any, y: Any, mode: int, keywords: dict[str, Any]
) -> Any:
    """By PyTorch's function of that name if there is one, and else by the decomposition."""
    dtype = plan(operator, x, y, mode).dtype
    if _namesake(name, keywords) and is_scalar(x):
        # Few subclasses take a scalar on the left.
        placeholder = constant(x, own_dtype(x), torch.device("cpu"))
        # The gradient reads it, so it is narrowed only where it would decide the result's dtype.
        if not (y.is_floating_point() and y.dim() > 0):
            placeholder = placeholder.to(dtype)
        with _OurKernels(placeholder, x):
            return leave_to_pytorch(name, placeholder, y, keywords)
    if _namesake(name, keywords):
        return by_namesake(name, x, y, keywords)
    if any(isinstance(n, torch.masked.MaskedTensor) or not _is_dense(n) for n in (x, y)):
        raise NotImplementedError(
            f"{operator.name}: PyTorch has no function for this, so it takes no sparse, nested "
            "or masked tensor; pass a plain one"
        )
    with _OurKernels():
        (result,) = evaluate(operator, x, y, mode)
        # A product with one changes no bit, and applies PyTorch's rules for `out`.
        return torch.mul(result, 1, out=keywords["out"]) if "out" in keywords else result


def by_namesake(name: str, x: Any, y: Any, keywords: dict[str, Any]) -> Any:
    with _OurKernels():
        return leave_to_pytorch(name, x, y, keywords)


def leave_to_pytorch(name: str, x: Any, y: Any, keywords: dict[str, Any]) -> Any:
    if namesake := _namesake(name, keywords):
        # Some subclasses refuse rounding_mode=None.
        return namesake(
            x, y, **{key: value for key, value in keywords.items() if value is not None}
        )
    found = (name_of(n.dtype) if isinstance(n, Tensor) else f"{n!r:.40}" for n in (x, y))
    raise TypeError(
        f"torch_divv3::{name} takes tensors and numbers of at most 64 bits, and no complex32, "
        f"but got {' and '.join(found)}"
    )


def _namesake(name: str, keywords: dict[str, Any]) -> Callable[..., Any] | None:
    if keywords.get("rounding_mode") in ("ceil", "round"):
        return None
    own: dict[str, Any] = {"floor_divide": _floor_divide, "divmod": _divmod}
    return own.get(name, getattr(torch, name, None))


def _floor_divide(x: Any, y: Any, **out: Tensor) -> Tensor:
    """`torch.floor_divide` has no gradient and no nested form, but div fails on masked tensors."""
    tensors = [operand for operand in (x, y) if isinstance(operand, Tensor)]
    if any(tensor.requires_grad or tensor.is_nested for tensor in tensors):
        return torch.div(x, y, rounding_mode="floor", **out)
    return torch.floor_divide(x, y, **out)


def _divmod(x: Any, y: Any) -> tuple[Tensor, Tensor]:
    return _floor_divide(x, y), torch.remainder(x, y)
