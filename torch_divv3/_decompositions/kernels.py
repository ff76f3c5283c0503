"""Registers the decompositions as the kernels of devices that have none of ours."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from torch_divv3._decompositions import as_written, unravel


def unravel_by_divmod(indices: Tensor, shape: Sequence[int]) -> list[Tensor]:
    operators = torch.ops.torch_divv3
    return unravel.coordinates(
        indices.contiguous(), shape, operators.divmod.Scalar, operators.remainder.Scalar
    )


def _unravel_fake(indices: Tensor, shape: Sequence[Any]) -> list[Tensor]:
    return [indices.new_empty(indices.shape, dtype=torch.int64) for _ in shape]


def _unravel_batch(
    info: object, dims: Sequence[Any], indices: Tensor, shape: Sequence[int]
) -> tuple[list[Tensor], Any]:
    return torch.ops.torch_divv3.unravel_index.default(indices, shape), dims[0]


# csrc/portable/backend.cpp calls this once a call has passed its rules.
torch.library.register_kernel("torch_divv3::decomposition", None, as_written.divide)
torch.library.register_kernel("torch_divv3::unravel_index", None, unravel_by_divmod)
torch.library.register_fake("torch_divv3::unravel_index", _unravel_fake)
torch.library.register_vmap("torch_divv3::unravel_index", _unravel_batch)
