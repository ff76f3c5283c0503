"""Holds a result from the NPU against the CPU's, and forgives only what a healthy divider does.

That is in real division, and so in the trunc, round and quick floor of its quotient. A 910B's may
be one last place off. A 950's rounds correctly. Either may take a subnormal number for zero.
"""

import math
from functools import partial

import torch
from torch import Tensor

from torch_divv3._drop_in import div, div_no_nan
from torch_divv3._hard_operands import describe_difference
from torch_divv3._operators import div_v3, real_div
from torch_divv3._self_check.values import Call, on_cpu

_SMALLEST_NORMAL = torch.finfo(torch.float32).tiny


def compare(
    label: str,
    call: Call,
    x: Tensor,
    y: Tensor | float,
    right: Call | None = None,
    forgives: bool = True,
) -> list[str]:
    """One line on what `call` on the NPU gives otherwise than `right` on the CPU, or none."""
    got = on_cpu(call(x.to("npu"), y.to("npu") if isinstance(y, Tensor) else y))
    return describe(label, right or call, x, y, got, forgives)


def describe(
    label: str, call: Call, x: Tensor, y: Tensor | float, got: Tensor, forgives: bool = True
) -> list[str]:
    """The same for a result that is at hand. All three tensors are on the CPU."""
    expected = on_cpu(call(x.clone(), y))
    if forgives:
        expected = allowing_for_the_divider(call, x, y, got, expected)
    return describe_difference(label, x, torch.as_tensor(y), got, expected)


def allowing_for_the_divider(
    call: Call, x: Tensor | float, y: Tensor | float, got: Tensor, expected: Tensor
) -> Tensor:
    """`expected`, but with each element of `got` that this chip's divider can explain."""
    if not (_is_of_the_real_quotient(call) and got.is_floating_point() and got.itemsize <= 4):
        return expected
    dividend, divisor = (torch.as_tensor(n, dtype=torch.float32).detach() for n in (x, y))
    for quotient in _possible_quotients(dividend, divisor):
        possible = call(quotient, 1).to(got.dtype)
        is_explained = (got == possible) | (got.isnan() & possible.isnan())
        is_explained &= (got.signbit() == possible.signbit()) | got.isnan()
        if call is div_no_nan:
            is_explained &= divisor != 0
        expected = torch.where(is_explained, got, expected)
    return expected


def _is_of_the_real_quotient(call: Call) -> bool:
    function, keywords = (call.func, call.keywords) if isinstance(call, partial) else (call, {})
    if function is div:
        return keywords.get("rounding_mode") in (None, "trunc", "round")
    return function in (div_v3, real_div, div_no_nan)


def _possible_quotients(x: Tensor, y: Tensor) -> list[Tensor]:
    found = [_flushed(_flushed(x) / _flushed(y))]
    if torch.ops.torch_divv3._npu_chip() != "950":
        quotient = x / y
        is_rounded = quotient.isfinite() & (x != 0) & y.isfinite()
        for direction in (-math.inf, math.inf):
            neighbour = quotient.nextafter(torch.tensor(direction))
            found.append(torch.where(is_rounded, neighbour, quotient))
    return found


def _flushed(values: Tensor) -> Tensor:
    return torch.where(values.abs() < _SMALLEST_NORMAL, values * 0, values)
