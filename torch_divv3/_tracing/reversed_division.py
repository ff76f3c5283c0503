"""Makes ``3 / x`` a division under exact(). PyTorch computes it as ``x.reciprocal() * 3``.

Only the body of Tensor.__rdiv__ changes. Dynamo, modes and subclasses know the method by identity.
"""

from typing import Any

from torch import Tensor

from torch_divv3._patches import patch
from torch_divv3._router import scalar_dividend
from torch_divv3._torch_private import compile_only_inlined
from torch_divv3._tracing.compile import keep_opaque

_PRODUCT = Tensor.__rdiv__.__wrapped__.__code__  # type: ignore[attr-defined]


def divide_scalars_by_tensors(is_on: bool) -> None:
    body = _divide.__code__ if is_on else _PRODUCT
    patch("torch:Tensor.__rdiv__.__wrapped__.__code__", lambda _: body)


def _divide(self: Tensor, other: Any) -> Any:
    """It runs with the globals of PyTorch's module, and Dynamo may trace it."""
    from torch_divv3._router.scalar_dividend import divide

    return divide(other, self)


keep_opaque(scalar_dividend.divide)
compile_only_inlined(_divide.__code__)
