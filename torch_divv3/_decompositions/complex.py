"""Complex division in real ATen operators of the operands' own precision."""

import math

import torch
from torch import Tensor

# Three bands of this many binades cover the whole range, subnormals included, and the product
# or quotient of any two numbers from the middle band is a normal number.
_BAND_BINADES = {torch.float32: 96, torch.float64: 700}


def divide_complex(x: Tensor, y: Tensor) -> Tensor:
    """x / y, with no overflow or underflow on the way, and zeros and infinities as in Annex G.

    Each complex number is held as its two parts along a last dimension.
    """
    x, y = torch.view_as_real(x.resolve_conj()), torch.view_as_real(y.resolve_conj())
    x_scale, y_scale = _scale_to_middle_band(x), _scale_to_middle_band(y)
    x_finite, y_finite = x.isfinite().all(-1, keepdim=True), y.isfinite().all(-1, keepdim=True)
    x_infinite, y_infinite = x.isinf().any(-1, keepdim=True), y.isinf().any(-1, keepdim=True)

    # An infinite operand only lends its direction to a quotient that is infinite or zero.
    quotient = _textbook_quotient(
        torch.where(x_infinite, _direction(x), x * x_scale),
        torch.where(y_infinite, _direction(y), y * y_scale),
    )
    is_on_an_axis = (y == 0).any(-1, keepdim=True)
    result = torch.where(
        is_on_an_axis, _part_by_part(x, y), _scale_back(quotient, x_scale, y_scale)
    )
    result = torch.where(x_finite & y_finite, result, math.nan)
    result = torch.where(x_infinite & y_finite, quotient * math.inf, result)
    result = torch.where(x_finite & y_infinite, quotient * 0.0, result)
    result = torch.where((y == 0).all(-1, keepdim=True), x / y[..., :1], result)
    return torch.complex(*result.unbind(-1))


def _scale_to_middle_band(z: Tensor) -> Tensor:
    """A power of two, so that multiplying by it is exact."""
    step = 2.0 ** _BAND_BINADES[z.dtype]
    edge = math.sqrt(step)
    size = z.abs().amax(-1, keepdim=True)
    scale = torch.where(size < 1 / edge, step, torch.ones_like(size))
    return torch.where(size > edge, 1 / step, scale)


def _direction(z: Tensor) -> Tensor:
    return z.isinf().to(z.dtype).copysign(z)


def _textbook_quotient(x: Tensor, y: Tensor) -> Tensor:
    """Off by less than 3 eps of the quotient's modulus."""
    (a, b), (c, d) = x.unbind(-1), y.unbind(-1)
    return torch.stack((a * c + b * d, b * c - a * d), -1) / (c * c + d * d).unsqueeze(-1)


def _part_by_part(x: Tensor, y: Tensor) -> Tensor:
    """By a real or an imaginary number. Turning by its direction is exact, so one step rounds."""
    size = y.abs().amax(-1, keepdim=True)
    return _textbook_quotient(x, (y != 0).to(y.dtype).copysign(y)) / size


def _scale_back(quotient: Tensor, x_scale: Tensor, y_scale: Tensor) -> Tensor:
    # Equal scales cancel. Unequal ones pull the same way, so the first step leaves the range
    # only if the second would.
    cancel = x_scale == y_scale
    first, second = torch.where(cancel, 1.0, y_scale), torch.where(cancel, 1.0, x_scale)
    result = quotient * first / second
    # A part that overflows by no more than the formula's error may be the largest number.
    limits = torch.finfo(quotient.dtype)
    fits = (quotient * (1 - 3 * limits.eps) * first / second).isfinite()
    return torch.where(fits, result.clamp(-limits.max, limits.max), result)
