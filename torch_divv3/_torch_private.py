"""The one way to PyTorch's private interfaces. A release without one costs a warning and speed."""

import functools
import pkgutil
import warnings
from typing import Any

import torch


@functools.cache
def warn_once(loss: str, cause: str) -> None:
    warnings.warn(f"torch_divv3 {loss} in torch {torch.__version__}: {cause}", stacklevel=2)


def find(name: str, loss: str) -> Any:
    """What "module:attribute" names. If it is not there: None, and a warning about the `loss`."""
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError):
        warn_once(loss, f"it lacks {name}")
        return None


FakeTensorMode = find("torch._subclasses.fake_tensor:FakeTensorMode", "cannot fuse its operators")

# The subclasses that stand for plain tensors while a program is traced.
TRACING_TYPES = tuple(
    kind
    for name in ("fake_tensor:FakeTensor", "functional_tensor:FunctionalTensor")
    if (kind := find(f"torch._subclasses.{name}", "exports its drop-in as ATen operators"))
)


def assert_when_run(condition: torch.Tensor, message: str) -> None:
    """On the CPU a failed assertion raises; on a GPU it would poison the whole process."""
    torch.ops.aten._assert_async.msg(condition.all().cpu(), message)
