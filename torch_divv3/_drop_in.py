"""Division by PyTorch's rules, on our kernels. Pickles name this module, so it must not move."""

import functools
from collections.abc import Sequence
from typing import Any, cast

import torch
from torch import Tensor
from torch.overrides import handle_torch_function, has_torch_function

from torch_divv3._decompositions import unravel
from torch_divv3._router import subclasses
from torch_divv3._router.route import route
from torch_divv3._table.operands import Number, is_integer, python_scalar
from torch_divv3._table.operators import OPERATORS
from torch_divv3._torch_private import is_compiling, is_jit_tracing
from torch_divv3._tracing.scriptable import script_module, scriptable, scripted_as_namesake

_DIV = OPERATORS["torch_divv3::div"]
_REMAINDER = OPERATORS["torch_divv3::remainder"]
_FMOD = OPERATORS["torch_divv3::fmod"]
_DIVMOD = OPERATORS["torch_divv3::divmod"]
_DIV_NO_NAN = OPERATORS["torch_divv3::div_no_nan"]

_REAL = _DIV.mode_of("Real")
_ROUNDINGS = {
    "trunc": _DIV.mode_of("Trunc"),
    "floor": _DIV.mode_of("ExactFloor"),
    "ceil": _DIV.mode_of("Ceil"),
    "round": _DIV.mode_of("Nearest"),
}
_MODES = {None: _REAL} | _ROUNDINGS
_FLOOR = _MODES["floor"]
_EXPECTED_MODES = "div expected rounding_mode to be None, 'trunc', 'floor', 'ceil' or 'round'"


def _mode_number(rounding: str, roundings: dict[str, int], refusal: str) -> int:
    """For TorchScript, which reads no global."""
    if rounding not in roundings:
        raise RuntimeError(refusal)
    return roundings[rounding]


@scriptable(
    _DIV,
    f"{_REAL} if rounding_mode is None else "
    f"number(rounding_mode, {_ROUNDINGS!r}, {_EXPECTED_MODES!r})",
    "rounding_mode: Optional[str] = None",
    number=_mode_number,
)
def div(
    input: Tensor | Number,
    other: Tensor | Number,
    *,
    rounding_mode: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """`torch.div` with exact floors, and two more ways to round.

    Args:
        input: The dividend: a tensor, or a Python or NumPy scalar.
        other: The divisor, likewise. The two broadcast, and may have different dtypes.
        rounding_mode: None for the real quotient. Otherwise "trunc", "floor", "ceil", or "round",
            which takes the nearest integer with ties to even.
        out: A tensor to write to. It is resized if need be.

    Returns:
        The quotient, in the dtype that PyTorch would give. Without a rounding mode, integers give
        floats.

    Raises:
        RuntimeError: For an unknown mode, shapes that do not broadcast, or an `out` that cannot
            take the result's dtype or overlaps part of an operand. With a rounding mode, it also
            raises as `floor_divide` does.
        OverflowError: For a Python integer beyond 64 bits.

    Example:
        >>> torch_divv3.div(torch.tensor([7, -7]), 2)
        tensor([ 3.5000, -3.5000])
        >>> torch_divv3.div(torch.tensor([5, 7]), 2, rounding_mode="round")
        tensor([2, 4])
    """
    mode = _MODES.get(rounding_mode)
    if (result := _DIV.shortcut(input, other, out, mode)) is not None:
        return result
    if mode is None:
        raise RuntimeError(f"{_EXPECTED_MODES}, not {rounding_mode!r}")
    return route(div, _DIV, input, other, mode, out, rounding_mode=rounding_mode)


@scriptable(_DIV, str(_FLOOR))
def floor_divide(
    input: Tensor | Number, other: Tensor | Number, *, out: Tensor | None = None
) -> Tensor:
    """`input // other`: the floor of the exact quotient, on every device. Its gradient is zero.

    Args:
        input: The dividend: a tensor, or a Python or NumPy scalar.
        other: The divisor, likewise. The two broadcast, and may have different dtypes.
        out: A tensor to write to. It is resized if need be.

    Returns:
        The floor, rounded once into the dtype that PyTorch would give. The dtype's lowest integer
        by -1 wraps.

    Raises:
        RuntimeError: For an integer zero divisor, unless it is on a device. On the CPU, for an
            integer result that does not fit its dtype. For complex or two bool operands, or shapes
            that do not broadcast.
            For an `out` that cannot take the result's dtype, or overlaps part of an operand.
        OverflowError: For a Python integer beyond 64 bits.

    Example:
        >>> torch_divv3.floor_divide(torch.tensor([86399999, -1]), 1e3)
        tensor([ 8.6399e+04, -1.0000e+00])
        >>> torch_divv3.floor_divide(torch.tensor([1.0]), 0.1)  # that float is a little above 0.1
        tensor([9.])
    """
    if (result := _DIV.shortcut(input, other, out, _FLOOR)) is not None:
        return result
    return route(floor_divide, _DIV, input, other, _FLOOR, out)


@scriptable(_REMAINDER)
def remainder(
    input: Tensor | Number, other: Tensor | Number, *, out: Tensor | None = None
) -> Tensor:
    """`input % other`: what is left by `floor_divide`. It has the sign of `other`.

    Args:
        input: The dividend: a tensor, or a Python or NumPy scalar.
        other: The divisor, likewise. The two broadcast, and may have different dtypes.
        out: A tensor to write to. It is resized if need be.

    Returns:
        The exact remainder, rounded once into the dtype that PyTorch would give.

    Raises:
        RuntimeError: For an integer zero divisor, unless it is on a device. On the CPU, for an
            integer result that does not fit its dtype. For complex or two bool operands, or shapes
            that do not broadcast.
            For an `out` that cannot take the result's dtype, or overlaps part of an operand.
        OverflowError: For a Python integer beyond 64 bits.

    Example:
        >>> torch_divv3.remainder(torch.tensor([7, -7]), 3)
        tensor([1, 2])
    """
    if (result := _REMAINDER.shortcut(input, other, out, 0)) is not None:
        return result
    return route(remainder, _REMAINDER, input, other, 0, out)


@scriptable(_FMOD)
def fmod(input: Tensor | Number, other: Tensor | Number, *, out: Tensor | None = None) -> Tensor:
    """C's remainder: what is left by a truncated quotient. It has the sign of `input`.

    Args:
        input: The dividend: a tensor, or a Python or NumPy scalar.
        other: The divisor, likewise. The two broadcast, and may have different dtypes.
        out: A tensor to write to. It is resized if need be.

    Returns:
        The exact remainder, rounded once into the dtype that PyTorch would give.

    Raises:
        RuntimeError: For an integer zero divisor, unless it is on a device. On the CPU, for an
            integer result that does not fit its dtype. For complex or two bool operands, or shapes
            that do not broadcast.
            For an `out` that cannot take the result's dtype, or overlaps part of an operand.
        OverflowError: For a Python integer beyond 64 bits.

    Example:
        >>> torch_divv3.fmod(torch.tensor([7, -7]), 3)
        tensor([ 1, -1])
    """
    if (result := _FMOD.shortcut(input, other, out, 0)) is not None:
        return result
    return route(fmod, _FMOD, input, other, 0, out)


@scriptable(_DIVMOD)
def divmod(input: Tensor | Number, other: Tensor | Number) -> tuple[Tensor, Tensor]:
    """`floor_divide` and `remainder` in one pass over memory.

    Args:
        input: The dividend: a tensor, or a Python or NumPy scalar.
        other: The divisor, likewise. The two broadcast, and may have different dtypes.

    Returns:
        The quotient and the remainder, with the bits that those two functions give.

    Raises:
        RuntimeError: For an integer zero divisor, unless it is on a device. On the CPU, for an
            integer result that does not fit its dtype. For complex or two bool operands, or shapes
            that do not broadcast.
        OverflowError: For a Python integer beyond 64 bits.

    Example:
        >>> torch_divv3.divmod(torch.tensor([125, -1]), 60)
        (tensor([ 2, -1]), tensor([ 5, 59]))
    """
    if (result := _DIVMOD.shortcut(input, other, None, 0)) is not None:
        return result
    return route(divmod, _DIVMOD, input, other, 0, None)


@scriptable(_DIV_NO_NAN)
def div_no_nan(
    input: Tensor | Number, other: Tensor | Number, *, out: Tensor | None = None
) -> Tensor:
    """`div`, but +0 wherever `other` is zero. Every derivative is zero there too.

    Args:
        input: The dividend: a tensor, or a Python or NumPy scalar.
        other: The divisor, likewise. The two broadcast, and may have different dtypes.
        out: A tensor to write to. It is resized if need be.

    Returns:
        The real quotient. Integers give floats.

    Raises:
        RuntimeError: For shapes that do not broadcast, or an `out` that cannot take the result's
            dtype or overlaps part of an operand.
        OverflowError: For a Python integer beyond 64 bits.

    Example:
        >>> torch_divv3.div_no_nan(torch.tensor([3, 3]), torch.tensor([2, 0]))
        tensor([1.5000, 0.0000])
    """
    if (result := _DIV_NO_NAN.shortcut(input, other, out, 0)) is not None:
        return result
    return route(div_no_nan, _DIV_NO_NAN, input, other, 0, out)


@scripted_as_namesake
def unravel_index(indices: Tensor, shape: int | Sequence[int] | torch.Size) -> tuple[Tensor, ...]:
    """`torch.unravel_index`: the coordinates of flat indices in a tensor of the given shape.

    Args:
        indices: A tensor of integers.
        shape: A size, or a sequence of sizes.

    Returns:
        One contiguous int64 tensor for each dimension, each with the shape of `indices`.

    Raises:
        TypeError: If `indices` or `shape` holds anything but integers.
        ValueError: For a negative size. On the CPU, also for an index outside the shape or int64.

    Example:
        >>> torch_divv3.unravel_index(torch.tensor([5, 7]), (2, 4))
        (tensor([1, 1]), tensor([1, 3]))
    """
    if has_torch_function((indices, shape)):
        try:
            return handle_torch_function(unravel_index, (indices, shape), indices, shape)
        except TypeError:  # how a refusal arrives
            if not subclasses.overrides(indices):
                raise
            return subclasses.by_namesake("unravel_index", indices, shape, {})
    if not (isinstance(indices, Tensor) and is_integer(indices.dtype)):
        found = indices.dtype if isinstance(indices, Tensor) else type(indices).__name__
        raise TypeError(f"unravel_index: indices must be a tensor of integers, not {found}")
    sizes = _sizes(shape)
    if not sizes:  # the shape of one element, whose index is 0
        if indices.is_cpu and not is_compiling() and indices.ne(0).any():
            raise ValueError("torch_divv3::unravel_index: an index is outside the shape []")
        return ()
    if subclasses.is_dtensor(indices):
        from torch_divv3.distributed import _on_each_shard

        unravel_shard = functools.partial(torch.ops.torch_divv3.unravel_index.default, shape=sizes)
        return tuple(_on_each_shard(unravel_shard, cast(Any, indices)))
    if subclasses.knows_only_aten(indices):
        return tuple(unravel.checked_coordinates(indices, sizes, divmod))
    if is_jit_tracing():
        return tuple(script_module().traced_unravel_index(indices, sizes))
    if len(sizes) == 1 and is_compiling():
        # Inductor's C++ wrapper crashes on a list of one tensor.
        return (torch.ops.torch_divv3.unravel_index.default(indices, [1, *sizes])[1],)
    return tuple(torch.ops.torch_divv3.unravel_index.default(indices, sizes))


def _sizes(shape: Any) -> list[Any]:
    is_sequence = isinstance(shape, Sequence) or getattr(shape, "ndim", 0) == 1
    sizes = [python_scalar(size) for size in (shape if is_sequence else [shape])]
    if is_compiling():  # Dynamo passes a NumPy scalar as a 0-dim tensor
        sizes = [size.item() if isinstance(size, Tensor) else size for size in sizes]
    for size in sizes:
        is_traced_size = isinstance(size, Tensor) and is_jit_tracing()
        if not (isinstance(size, (int, torch.SymInt)) or is_traced_size):
            raise TypeError(f"unravel_index: shape must hold integers, but is {shape!r}")
        if isinstance(size, int) and not 0 <= size < 2**63:
            raise ValueError(f"unravel_index: shape {shape!r} has the impossible size {size}")
    return sizes
