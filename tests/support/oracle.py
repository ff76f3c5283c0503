"""The right values, from Python's integers and fractions and from NumPy's IEEE division.

Tensors only carry values in and out: no arithmetic here is ours or PyTorch's.
"""

import cmath
import math
from fractions import Fraction

import numpy as np
import torch

REAL, TRUNC, FLOOR = range(3)


def to_numpy(tensor):
    """The values of any tensor; bfloat16, which NumPy lacks, arrives as float32."""
    tensor = tensor.detach().cpu().resolve_conj().resolve_neg()
    if tensor.dtype != torch.bfloat16:
        return tensor.numpy()
    return np.asarray(tensor.view(torch.uint16).numpy().astype(np.uint32) << 16).view(np.float32)


def from_numpy(values, dtype):
    """Floats are rounded once, to nearest even."""
    if dtype != torch.bfloat16:
        with np.errstate(all="ignore"):
            return torch.from_numpy(np.array(values).astype(str(dtype).removeprefix("torch.")))
    values = np.array(values, dtype=np.float32)
    upper, lower = np.divmod(values.view(np.uint32), 0x10000)
    rounded = upper + ((lower > 0x8000) | ((lower == 0x8000) & (upper % 2 == 1)))
    bits = np.where(np.isnan(values), 0x7FC0, rounded).astype(np.uint16)
    return torch.from_numpy(bits).view(torch.bfloat16)


def divide(x, y, mode=REAL):
    """div_v3 of real or integer operands; `y` may be a number."""
    if x.is_floating_point():
        with np.errstate(all="ignore"):
            quotient = np.divide(*_float_operands(x, y))
        return from_numpy((np.positive, np.trunc, np.floor)[mode](quotient), x.dtype)
    return _by_integers(lambda a, b: a // b if mode == FLOOR or a * b > 0 else -(-a // b), x, y)


def floor_divide(x, y):
    """The floor of the exact quotient, rounded once."""
    if not x.is_floating_point():
        return divide(x, y, FLOOR)
    return _floor_in(x.dtype, *_float_operands(x, y))


def ceil_divide(x, y):
    if not x.is_floating_point():
        return _by_integers(lambda a, b: -(-a // b), x, y)
    dividend, divisor = _float_operands(x, y)
    return _floor_in(x.dtype, -dividend, divisor, sign=-1)


def _floor_in(dtype, dividends, divisors, sign=1):
    floors = true_floor(dividends, divisors)
    if dtype == torch.bfloat16:  # rounding to float32 may have made a tie of it
        dividends, divisors = np.broadcast_arrays(dividends, divisors)
        for at in map(tuple, np.argwhere(floors.view(np.uint32) % 0x10000 == 0x8000)):
            exact = Fraction(float(dividends[at])) // Fraction(float(divisors[at]))
            if exact != (tie := int(floors[at])):
                floors[at] = np.nextafter(
                    floors[at], np.float32(np.inf if exact > tie else -np.inf)
                )
    return from_numpy(sign * floors, dtype)


def true_floor(dividends, divisors):
    """Of float32 or float64 arrays. Zeros, infinities and NaNs follow Python's rules."""
    dividends, divisors = np.broadcast_arrays(dividends, divisors)
    with np.errstate(all="ignore"):
        quotients = dividends / divisors
        floors = np.array(np.floor_divide(dividends, divisors))
    # NumPy's steps are exact for small quotients, and fractions are slow. A floor far beyond the
    # dtype's precision is never a tie, so it rounds as the quotient does.
    far = 2.0 ** (2 * np.finfo(floors.dtype).nmant + 4)
    is_beyond = (abs(quotients) > far) & np.isfinite(dividends)
    floors[is_beyond] = quotients[is_beyond]
    is_hard = (abs(quotients) > 1024) & (abs(quotients) <= far)
    pairs = zip(dividends[is_hard].tolist(), divisors[is_hard].tolist(), strict=True)
    floors[is_hard] = [float(Fraction(a) // Fraction(b)) for a, b in pairs]
    return floors


def round_divide(x, y):
    if not x.is_floating_point():
        return _by_integers(_nearest, x, y)
    with np.errstate(all="ignore"):
        return from_numpy(np.rint(np.divide(*_float_operands(x, y))), x.dtype)


def _nearest(a, b):
    """round(Fraction(a, b)), which is slow."""
    floor, past_half = divmod(2 * a + b, 2 * b)
    return floor if past_half else floor - floor % 2


def fmod(x, y):
    if not x.is_floating_point():
        return _by_integers(lambda a, b: abs(a) % abs(b) * (-1 if a < 0 else 1), x, y)
    with np.errstate(all="ignore"):
        return from_numpy(np.fmod(*_float_operands(x, y)), x.dtype)


def remainder(x, y):
    """Python's ``x % y``, except that a float zero has the dividend's sign."""
    if not x.is_floating_point():
        return _by_integers(lambda a, b: a % b, x, y)
    dividend, divisor = _float_operands(x, y)
    with np.errstate(all="ignore"):
        remainder = np.fmod(dividend, divisor)
        opposes = (remainder != 0) & ((remainder < 0) != (divisor < 0))
        return from_numpy(np.where(opposes, remainder + divisor, remainder), x.dtype)


def greater(x, y):
    if not x.is_floating_point():
        return from_numpy(np.greater(_integers(x), _integers(y)), torch.bool)
    if not isinstance(y, torch.Tensor):
        with np.errstate(over="ignore"):
            y = from_numpy(_computed_in(x)(y), x.dtype)
    with np.errstate(invalid="ignore"):
        return from_numpy(to_numpy(x) > to_numpy(y), torch.bool)


def gradient_terms(g, x, y, summed=False):
    """Both gradients of a real float quotient as arrays, before any narrowing.

    A divisor's terms that will be `summed` lack the last division, which comes after the sum.
    """
    g, x, y = (to_numpy(tensor).astype(_computed_in(x)) for tensor in (g, x, y))
    with np.errstate(all="ignore"):
        return g / y, -g * (x / y) / (1 if summed else y)


def assert_same(actual, expected):
    """The same dtype, shape and bits; any NaN equals any other."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    got, right = (np.atleast_1d(to_numpy(tensor)) for tensor in (actual, expected))
    if actual.is_complex():
        got, right = (np.stack([values.real, values.imag], -1) for values in (got, right))
    same = got == right
    if got.dtype.kind == "f":
        same = (same & (np.signbit(got) == np.signbit(right))) | (np.isnan(got) & np.isnan(right))
    if not same.all():
        first = tuple(np.argwhere(~same)[0].tolist())
        raise AssertionError(
            f"{(~same).sum()} of {same.size} {actual.dtype} values differ; "
            f"at {first} there is {got[first]!r}, not {right[first]!r}"
        )


def assert_complex_quotient(actual, x, y):
    """Within the error bound of the exact quotient, and Annex G of C for zeros and infinities."""
    assert actual.dtype == x.dtype
    if not isinstance(y, torch.Tensor):
        y = from_numpy(y, x.dtype)
    dividends, divisors = np.broadcast_arrays(to_numpy(x), to_numpy(y))
    assert actual.shape == dividends.shape
    limits = np.finfo(dividends.dtype)
    triples = (values.ravel().tolist() for values in (to_numpy(actual), dividends, divisors))
    for got, a, b in zip(*triples, strict=True):
        assert _is_complex_quotient(got, a, b, limits), f"{a} / {b} gave {got}"


def assert_quotient(actual, x, y, mode=REAL):
    """div_v3 of any dtype."""
    if x.is_complex():
        assert_complex_quotient(actual, x, y)
    else:
        assert_same(actual, divide(x, y, mode))


def _is_complex_quotient(got, a, b, limits):
    if cmath.isinf(a):
        return cmath.isinf(got) if cmath.isfinite(b) else cmath.isnan(got)
    if cmath.isinf(b):
        return got == 0 if cmath.isfinite(a) else cmath.isnan(got)
    if cmath.isnan(a) or cmath.isnan(b) or a == b == 0:
        return cmath.isnan(got)
    if b == 0:
        return cmath.isinf(got)
    p, q, r, s = (Fraction(part) for part in (a.real, a.imag, b.real, b.imag))
    exact = ((p * r + q * s) / (r * r + s * s), (q * r - p * s) / (r * r + s * s))
    if max(abs(part) for part in exact) > Fraction(float(limits.max)):
        return cmath.isinf(got) or max(abs(got.real), abs(got.imag)) > 0.999 * float(limits.max)
    if not (math.isfinite(got.real) and math.isfinite(got.imag)):
        return False
    errors = (Fraction(got.real) - exact[0], Fraction(got.imag) - exact[1])
    bound = (4 * Fraction(float(limits.eps))) ** 2 * sum(part**2 for part in exact)
    step = Fraction(float(limits.smallest_subnormal))
    return sum(error**2 for error in errors) <= bound or max(map(abs, errors)) <= step


def _by_integers(function, x, y):
    """Only MIN / -1 exceeds its dtype, and wraps."""
    limits = torch.iinfo(x.dtype)

    def wrapped(a, b):
        exact = function(a, b)
        return limits.min if exact > limits.max else exact

    return from_numpy(np.frompyfunc(wrapped, 2, 1)(_integers(x), _integers(y)), x.dtype)


def _computed_in(x):
    return np.float64 if x.dtype == torch.float64 else np.float32


def _float_operands(x, y):
    wide = _computed_in(x)
    divisor = to_numpy(y).astype(wide) if isinstance(y, torch.Tensor) else wide(y)
    return to_numpy(x).astype(wide), divisor


def _integers(operand):
    values = to_numpy(operand).tolist() if isinstance(operand, torch.Tensor) else operand
    integers = np.array(values, dtype=object)
    return integers.reshape(operand.shape) if isinstance(operand, torch.Tensor) else integers
