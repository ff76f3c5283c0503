"""Seeded calls with every kind of operand, and their right values from Python's fractions.

An operand is a tensor, a 0-dim tensor on the CPU or on the device, or a Python or NumPy scalar.
"""

import contextlib
import itertools
import math
import operator
import random
from fractions import Fraction
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import torch
from oracle import from_numpy
from releases import can_be_passed
from samples import FLOATS, INTEGERS

import torch_divv3

DTYPES = [torch.bool, *INTEGERS, *FLOATS]
DOES_NOT_FIT = "does not fit"


class Division(NamedTuple):
    ours: object
    pytorchs: object  # None if it has none
    rounding: object  # of the exact quotient; None for real division
    gives_remainder: bool = False


def _with(rounding_mode):
    return (partial(div, rounding_mode=rounding_mode) for div in (torch_divv3.div, torch.div))


def _fmod(x, y):
    return torch.fmod(x, y) if torch.is_tensor(x) else None  # PyTorch has no such overload


DIVISIONS = {
    "/": Division(torch_divv3.div, operator.truediv, None),
    "//": Division(torch_divv3.floor_divide, operator.floordiv, math.floor),
    "trunc": Division(*_with("trunc"), math.trunc),
    "ceil": Division(next(_with("ceil")), None, math.ceil),
    "round": Division(next(_with("round")), None, round),
    "%": Division(torch_divv3.remainder, operator.mod, math.floor, True),
    "fmod": Division(torch_divv3.fmod, _fmod, math.trunc, True),
    "divmod[0]": Division(lambda x, y: torch_divv3.divmod(x, y)[0], None, math.floor),
    "divmod[1]": Division(lambda x, y: torch_divv3.divmod(x, y)[1], None, math.floor, True),
}

# Each dtype's limits, one beyond them, and ties of each float dtype that round either way.
_POWERS = [2**bits + step for bits in (7, 8, 15, 16, 31, 32, 63, 64) for step in (-1, 0, 1)]
_TIES = [2**bits + step for bits in (8, 11, 24, 53) for step in (1, 3)]
_TIES += [2**24 + 2**16 + 1, 2**62 + 2**38 + 1, 3 * (2**24 + 1) + 1, 2**60 + 2**52 + 1]
_WHOLE = [1, 2, 3, 7, 10, 100, 1001, 44100, 65504, 65520, 86400, 86399999, 1700000999999999999]
_WHOLE = [0, *(sign * size for size in _WHOLE + _POWERS + _TIES for sign in (1, -1))]
_WHOLE = sorted(n for n in _WHOLE if -(2**63) <= n < 2**64)
_REAL = [0.0, 0.1, 0.3, 0.5, 1.0, 2.0, 2.5, 3.0, 64.0, 1e3, 86400.0, 1e9, 1e12, 1e19, 1e30, 1e300]
_REAL += [2.0**-149, 2.0**-133, 2.0**-24, 1e-39, 1e-20, 1e-10, 1e-5, 2 * math.pi, math.inf]
_REAL += [259.0, 2051.0, 16777219.0, 65504.0, 2.0**54, 2.0**63, 2.0**64, 3.4028234663852886e38]
_REAL = [math.nan, *(sign * size for size in _REAL for sign in (1, -1))]


def values_of(dtype):
    if dtype == torch.bool:
        return torch.tensor([False, True])
    if dtype.is_floating_point:
        with np.errstate(over="ignore"):
            return from_numpy(_REAL, dtype)
    limits = torch.iinfo(dtype)
    return from_numpy(np.array([n for n in _WHOLE if limits.min <= n <= limits.max], object), dtype)


class Case(NamedTuple):
    """The operands are on the CPU. `stays` says of each whether it stays there."""

    x: object
    y: object
    stays: tuple

    def on(self, device):
        pairs = zip((self.x, self.y), self.stays, strict=True)
        return [n.to(device) if torch.is_tensor(n) and not stays else n for n, stays in pairs]

    @property
    def dtype(self):
        """PyTorch's, for a rounded division. Only a scalar's kind counts."""
        operands = (
            n if torch.is_tensor(n) else type(python_scalar(n))(1) for n in (self.x, self.y)
        )
        return torch.result_type(*operands)


def cases(seed, share=1.0):
    """A `share` of all pairs of kinds and dtypes, on both sides, with values that `seed` draws."""
    rng = random.Random(seed)
    values = {dtype: values_of(dtype) for dtype in DTYPES}

    def some(dtype, count):
        choices = values[dtype].tolist()
        return torch.tensor(rng.choices(choices, k=count), dtype=dtype)

    def numpy_scalar(dtype):
        return some(dtype, 1).numpy()[0]

    others = [(partial(some, dtype, 37), False) for dtype in DTYPES]
    for dtype, stays in itertools.product(DTYPES, (True, False)):
        others.append((lambda dtype=dtype: some(dtype, 1)[0], stays))
    others += [(partial(numpy_scalar, dtype), True) for dtype in DTYPES if dtype != torch.bfloat16]
    others += [(partial(rng.choice, numbers), True) for numbers in (_WHOLE, _REAL)] * 8
    for dtype, (draw, stays), is_dividend in itertools.product(DTYPES, others, (True, False)):
        tensor, other = some(dtype, 37) if rng.random() < 0.9 else some(dtype, 1)[0], draw()
        case = Case(tensor, other, (False, stays))
        case = case if is_dividend else Case(other, tensor, (stays, False))
        if rng.random() < share and _promotes(case) and can_be_passed(python_scalar(other)):
            yield _without_zero_divisors(case)


def _promotes(case):
    try:
        return case.dtype != torch.bool
    except RuntimeError:
        return False


def _without_zero_divisors(case):
    if case.dtype.is_floating_point:
        return case
    if not torch.is_tensor(case.y):
        return case if case.y else case._replace(y=type(case.y)(1))
    ones = [n or 1 for n in case.y.flatten().tolist()]
    return case._replace(y=torch.tensor(ones, dtype=case.y.dtype).view(case.y.shape))


def python_scalar(scalar):
    return scalar.item() if isinstance(scalar, np.generic) else scalar


@cache
def rounded(exact, dtype):
    """The fraction, rounded once to nearest even."""
    limits = torch.finfo(dtype)
    if exact == 0:
        return 0.0
    size = abs(Fraction(exact))
    power = Fraction(2) ** (size.numerator.bit_length() - size.denominator.bit_length())
    step = max(power if power <= size else power / 2, Fraction(limits.tiny)) * Fraction(limits.eps)
    nearest = round(size / step) * step
    return (float(nearest) if nearest <= limits.max else math.inf) * (1 if exact > 0 else -1)


def _in(dtype, number):
    return rounded(number, dtype) if number and math.isfinite(number) else float(number)


def _real_quotient(division, a, b, dtype):
    wide = torch.promote_types(dtype, torch.float32)
    with np.errstate(all="ignore"):
        quotient = _in(wide, float(np.float64(_in(wide, a)) / _in(wide, b)))
    if division.rounding and math.isfinite(quotient):
        quotient = math.copysign(division.rounding(quotient), quotient)
    return math.copysign(_in(dtype, quotient), quotient)


def _exact_float(division, a, b, dtype):
    x_sign, sign = math.copysign(1, a), math.copysign(1, a) * math.copysign(1, b)
    if b == 0 and a == a and a != 0 and not division.gives_remainder:
        return sign * math.inf
    if b == 0 or b != b or not math.isfinite(a):
        return math.nan
    if math.isinf(b):
        whole = division.rounding(Fraction(1, 4) * int(sign)) if a else 0
        exact = whole if not division.gives_remainder else b if whole else a
    else:
        whole = division.rounding(Fraction(a) / Fraction(b))
        exact = Fraction(a) - whole * Fraction(b) if division.gives_remainder else whole
    if exact == 0:
        return 0.0 * (x_sign if division.gives_remainder else sign)
    return exact if isinstance(exact, float) and math.isinf(exact) else rounded(exact, dtype)


def _written(case):
    """Each pair of elements. An integer that may be rounded to float64 is."""
    dtype, operands = case.dtype, (case.x, case.y)
    columns = [n.flatten().tolist() if torch.is_tensor(n) else [python_scalar(n)] for n in operands]
    are_floats = [isinstance(column[0], float) for column in columns]
    is_whole_scalar = any(
        is_float and not torch.is_tensor(n) and abs(float(n)) < 2**64 and float(n).is_integer()
        for is_float, n in zip(are_floats, operands, strict=True)
    )
    if all(are_floats) and dtype != torch.float64:
        columns = [[math.copysign(_in(torch.float32, n), n) for n in column] for column in columns]
    elif any(are_floats) and not is_whole_scalar:
        columns = [[float(n) for n in column] for column in columns]
    count = max(map(len, columns))
    return zip(*(column * (count // len(column)) for column in columns), strict=True)


def is_of_the_real_quotient(division, dtype):
    is_rounded_first = division.rounding in (math.trunc, round) and not division.gives_remainder
    return division.rounding is None or (dtype.is_floating_point and is_rounded_first)


def right_values(division, case):
    """The dtype, and a list of values. An integer there may not fit."""
    dtype = case.dtype
    if is_of_the_real_quotient(division, dtype):
        dtype = dtype if dtype.is_floating_point else torch.float32
        columns = [
            n.flatten().tolist() if torch.is_tensor(n) else [python_scalar(n)] for n in case[:2]
        ]
        count = max(map(len, columns))
        pairs = zip(*(column * (count // len(column)) for column in columns), strict=True)
        return dtype, [_real_quotient(division, a, b, dtype) for a, b in pairs]
    if dtype.is_floating_point:
        return dtype, [_exact_float(division, a, b, dtype) for a, b in _written(case)]
    wholes = [(a, b, division.rounding(Fraction(a, b))) for a, b in _written(case)]
    return dtype, [a - whole * b if division.gives_remainder else whole for a, b, whole in wholes]


def right_tensor(name, x, y):
    """For operands of any shapes."""
    shape = torch.broadcast_shapes(*(n.shape for n in (x, y) if torch.is_tensor(n)))
    spread = (n.cpu().expand(shape) if torch.is_tensor(n) and n.dim() else n for n in (x, y))
    if not shape.numel():
        return torch.empty(shape)
    dtype, values = right_values(DIVISIONS[name], Case(*spread, stays=None))
    return torch.tensor(wrapped(values, dtype), dtype=dtype).view(shape)


def wrapped(values, dtype):
    if dtype.is_floating_point:
        return values
    limits = torch.iinfo(dtype)
    return [(n - limits.min) % 2**limits.bits + limits.min for n in values]


def must_raise(name, case):
    """For our functions on a CPU. MIN by -1 wraps, as it does for equal dtypes."""
    outputs = ["//", "%"] if name.startswith("divmod") else [name]
    dtype, operands = case.dtype, [n for pair in _written(case) for n in pair]
    if dtype.is_floating_point or name == "/" or wrapped(operands, dtype) == operands:
        return False
    values = [n for each in outputs for n in right_values(DIVISIONS[each], case)[1]]
    return wrapped(values, dtype) != values


def mistakes(name, case, result, tolerance=None, wraps=True):
    """A line for each wrong element. `result` is a tensor, or the text of an error."""
    division = DIVISIONS[name]
    dtype, values = right_values(division, case)
    label = f"{name} of {_describe(case.x)} and {_describe(case.y)}"
    if not wraps and must_raise(name, case):
        return [] if isinstance(result, str) and DOES_NOT_FIT in result else [f"{label}: no error"]
    if isinstance(result, str) or result.dtype != dtype:
        return [f"{label}: {result if isinstance(result, str) else result.dtype}"]
    forgives = tolerance and is_of_the_real_quotient(division, dtype)
    rows = zip(_written(case), result.cpu().flatten().tolist(), wrapped(values, dtype), strict=True)
    return [
        f"{label}: {a!r} and {b!r} gave {got!r}, not {right!r}"
        for (a, b), got, right in rows
        if repr(got) != repr(right) and not (forgives and tolerance(a, b, got, right, dtype))
    ]


def spoiled(name, case, plain, corrected):
    """A line for each element that PyTorch has right, and exact() has not."""
    dtype, values = right_values(DIVISIONS[name], case)
    if not torch.is_tensor(plain) or plain.dtype != dtype:
        return []
    after = (
        corrected.cpu().flatten().tolist() if torch.is_tensor(corrected) else [None] * len(values)
    )
    return [
        f"{name} of {_describe(case.x)} and {_describe(case.y)}: {before!r} became {now!r}"
        for before, now, right in zip(plain.cpu().flatten().tolist(), after, values, strict=True)
        if before == right != now
    ]


def may_be_a_chips_quotient(a, b, got, right, dtype):
    """A 910B's divider may be a last place off, and a 950's takes and gives no subnormal."""
    wide = torch.promote_types(dtype, torch.float32)
    if any(0 < abs(_in(wide, n)) < 2.0**-126 for n in (a, b)) or abs(right) < 2.0**-126:
        return True
    is_whole = math.isfinite(right) and right == math.floor(right)
    return abs(got - right) <= max(abs(right) * torch.finfo(dtype).eps, is_whole)


def _describe(operand):
    if torch.is_tensor(operand):
        return f"{operand.dtype}{list(operand.shape)}"
    return f"{type(operand).__name__} {operand!r}"


def outcome(function, operands):
    """The result, or the text of the error."""
    try:
        return function(*operands)
    except RuntimeError as error:
        return str(error)


def reaches_pytorch(case):
    """PyTorch takes NumPy's bool for a float, and has no scalar for its largest integers."""
    numpys = [n for n in case[:2] if isinstance(n, np.generic)]
    return not any(isinstance(n, np.bool_) or (n.dtype == np.uint64 and n >= 2**63) for n in numpys)


def _may_stop_pytorch(case):
    """A CPU traps on MIN by -1, also once PyTorch has wrapped the operands into those."""
    if case.dtype.is_floating_point:
        return False
    pairs = (wrapped(pair, case.dtype) for pair in _written(case))
    return [torch.iinfo(case.dtype).min, -1] in pairs


def sweep(device, seed, share, tolerance=None):
    """Gives a line for each mistake of our functions, and of PyTorch's under exact()."""
    for case, (name, division) in itertools.product(cases(seed, share), DIVISIONS.items()):
        operands = case.on(device)
        is_on_cpu = all(n.is_cpu for n in operands if torch.is_tensor(n))
        result = outcome(division.ours, operands)
        yield from mistakes(name, case, result, tolerance, wraps=not is_on_cpu)
        if division.pytorchs is None or not reaches_pytorch(case):
            continue
        with torch_divv3.exact():
            result = outcome(division.pytorchs, operands)
        if result is None:
            continue
        found = mistakes(name, case, result, tolerance)
        is_forgiven = tolerance and is_of_the_real_quotient(division, case.dtype)
        if not (is_forgiven or _may_stop_pytorch(case)):
            found += spoiled(name, case, outcome(division.pytorchs, operands), result)
        yield from (f"under exact(), {line}" for line in found)


def calls_that_fit(seed, count, is_exact=False):
    """Pairs of a division's name and a case, for one program. A tracer has no NumPy scalar."""
    rng = random.Random(seed)
    names = [name for name, division in DIVISIONS.items() if division.pytorchs or not is_exact]
    calls = [
        (rng.choice(names), Case(python_scalar(case.x), python_scalar(case.y), case.stays))
        for case in cases(seed)
    ]
    calls = [
        (name, case)
        for name, case in calls
        if (name != "fmod" or torch.is_tensor(case.x) if is_exact else not must_raise(name, case))
    ]
    return rng.sample(calls, count)


def as_one_program(calls, device, is_exact):
    """A module that makes all the calls, and its inputs. Scalars are constants."""
    operands = [n for _, case in calls for n in case.on(device)]
    functions = [
        DIVISIONS[name].pytorchs if is_exact else DIVISIONS[name].ours for name, _ in calls
    ]
    constants = [None if torch.is_tensor(n) else n for n in operands]

    class Program(torch.nn.Module):
        def forward(self, *tensors):
            given = iter(tensors)
            values = [next(given) if n is None else n for n in constants]
            return [divide(*values[2 * i : 2 * i + 2]) for i, divide in enumerate(functions)]

    return Program(), tuple(n for n in operands if torch.is_tensor(n))


def compiled_sweep(device, backend, is_exact, count, tolerance=None, seed=2):
    calls = calls_that_fit(seed, count, is_exact)
    module, inputs = as_one_program(calls, device, is_exact)
    with torch_divv3.exact() if is_exact else contextlib.nullcontext():
        results = torch.compile(module, backend=backend, fullgraph=True, dynamic=False)(*inputs)
    pairs = zip(calls, results, strict=True)
    return [
        line for (name, case), result in pairs for line in mistakes(name, case, result, tolerance)
    ]
