"""Seeded random calls, on which the drop-in and accelerate() are compared with PyTorch."""

import random
import warnings
from dataclasses import dataclass

import numpy as np
import samples
import torch
from float_states import UNUSUAL, inherited_float_state
from oracle import assert_same

import torch_divv3

FUNCTIONS = [("floor_divide", {}), ("remainder", {}), ("fmod", {})]
FUNCTIONS += [("div", {"rounding_mode": rounding}) for rounding in (None, None, "trunc", "floor")]
COMMON = [torch.uint8, *samples.SIGNED, *samples.FLOATS]
DTYPES = [*COMMON * 3, torch.bool, torch.uint16, torch.uint64, torch.complex64]
NUMBERS = [1, 7, -3, 0, 300, 2**40, True, 0.1, -0.0, 2049.0, 1e300, np.inf, 2j]
NUMBERS += [np.int32(5), np.float32(0.3), np.float64(1.7)]
FORMS = ["new"] * 4 + ["out", "out", "empty out", "other out", "left", "left", "right"]


@dataclass
class Case:
    name: str
    keywords: dict
    x: object
    y: object
    out: object
    in_place: bool
    state: str

    @property
    def tensors(self):
        return [t for t in (self.x, self.y, self.out) if isinstance(t, torch.Tensor)]

    @property
    def rounds(self):
        return self.name != "div" or self.keywords["rounding_mode"] is not None


def draw(seed):
    """The same seed gives the same case in new memory."""
    rng = random.Random(seed)
    sizes = [0, *[1, 2, 3] * 4, 4, 5, 8, 17, 64, 301]
    shape = [rng.choice(sizes) for _ in range(rng.randrange(6))]
    while np.prod(shape) > 30_000:
        shape.remove(max(shape))
    dtype = rng.choice(DTYPES)

    def operand(numbers):
        if rng.random() < numbers:
            return rng.choice(NUMBERS)
        own = shape[rng.choice([0, 0, 0, 1, 2, 9]) :]
        own = own if rng.random() < 0.5 else [rng.choice([1, size]) for size in own]
        return tensor(
            rng, own if rng.random() < 0.98 else [7], rng.choice([dtype, dtype, rng.choice(DTYPES)])
        )

    name, keywords = rng.choice(FUNCTIONS)
    y = operand(0.25)
    x = operand(0.1 if isinstance(y, torch.Tensor) and name != "fmod" else 0)
    form = rng.choice(FORMS) if isinstance(x, torch.Tensor) else "new"
    out = {"left": x, "right": y if isinstance(y, torch.Tensor) else None}.get(form)
    if form.endswith("out"):
        out_dtype = rng.choice(DTYPES) if form == "other out" else dtype
        out = tensor(rng, [0] if form == "empty out" else shape, out_dtype, expands=False)
    state = rng.choice(UNUSUAL) if rng.random() < 0.15 else "default"
    return Case(name, keywords, x, y, out, form == "left" and rng.random() < 0.5, state)


def tensor(rng, shape, dtype, expands=True):
    """Any order of dimensions, with gaps, an offset or repeated elements."""
    dims = list(reversed(range(len(shape))))
    if rng.random() < 0.5:
        rng.shuffle(dims)
    has_gaps, strides, extent = rng.random() < 0.3, [0] * len(shape), 1
    for dim in dims:
        if not (expands and rng.random() < 0.05):
            strides[dim] = extent = extent + has_gaps * rng.randrange(2)
            extent *= max(shape[dim], 1)
    make = samples.random_bits if rng.random() < 0.2 else samples.random_values
    values = make(torch.uint8 if dtype == torch.bool else dtype, extent + 3, rng.randrange(99))
    if rng.random() < 0.95:
        values = samples.without_zeros(values)
    if dtype in samples.SIGNED:
        values = values.clamp(min=torch.iinfo(dtype).min + 1)  # on which PyTorch can die
    # Memory from NumPy cannot grow.
    return values.to(dtype, copy=rng.random() < 0.9).as_strided(shape, strides, rng.randrange(3))


def run(case, module):
    with inherited_float_state(case.state), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about resizing
        try:
            if case.in_place and module is torch:
                return getattr(case.x, f"{case.name}_")(case.y, **case.keywords)
            out = {} if case.out is None else {"out": case.out}
            return getattr(module, case.name)(case.x, case.y, **case.keywords, **out)
        except (RuntimeError, TypeError) as error:
            return error


def computed_dtype(case):
    x, y = (o.item() if isinstance(o, np.generic) else o for o in (case.x, case.y))
    try:
        dtype = torch.result_type(x, y)
    except RuntimeError:
        return None
    is_float = dtype.is_floating_point or dtype.is_complex
    return dtype if is_float or case.rounds else torch.get_default_dtype()


def listed_difference(case):
    """The row of the table in docs/drop-in.md that covers this case, by the words that open it."""
    dtype = computed_dtype(case)
    is_remainder = case.name in ("remainder", "fmod")
    if dtype in samples.COMPLEX and not case.rounds:
        return "complex division"
    if dtype in samples.UNSIGNED[1:]:
        return "uint16, uint32 and uint64"
    if dtype in samples.ORDERED and changes_an_operand(case, dtype):
        return "an operand that the result's dtype does not hold"
    if dtype in samples.INTEGERS:
        return None
    is_by_several = isinstance(case.y, torch.Tensor) and case.y.numel() > 1
    if (
        dtype in (torch.float16, torch.bfloat16)
        and case.rounds
        and is_by_several
        and not is_remainder
    ):
        return "float16 and bfloat16, trunc or floor"
    if case.state != "default" and case.rounds and case.keywords != {"rounding_mode": "trunc"}:
        return "a float floor or remainder after"
    is_floor = case.name == "floor_divide" or case.keywords == {"rounding_mode": "floor"}
    if dtype in samples.FLOATS and is_floor and has_large_quotient(case, dtype):
        return "a float floor of a quotient"
    return None


def changes_an_operand(case, dtype):
    """Whether converting to `dtype` loses what we keep: of a real quotient, only a float32."""
    tensors = [o if torch.is_tensor(o) else torch.from_numpy(np.array(o)) for o in (case.x, case.y)]
    is_exact = case.rounds and case.keywords != {"rounding_mode": "trunc"}
    keeps_all = dtype in samples.INTEGERS or (
        is_exact and not all(t.is_floating_point() for t in tensors)
    )
    with inherited_float_state(case.state):  # rounded downward, 1e300 is a finite float32
        kept = [
            t if keeps_all else t.to(torch.promote_types(dtype, torch.float32)) for t in tensors
        ]
    pairs = (zip(t.flatten().tolist(), t.to(dtype).flatten().tolist(), strict=True) for t in kept)
    return any(a == a and a != b for pair in pairs for a, b in pair)


def has_large_quotient(case, dtype):
    x, y = (torch.as_tensor(o, dtype=torch.float64) for o in (case.x, case.y))
    try:
        return bool(((x / y).abs() > (2**50 if dtype == torch.float64 else 2**21)).any())
    except RuntimeError:  # the shapes do not broadcast
        return False


def assert_alike(case, result, reference, expected, same_values=True):
    """`case` gave `result`, and `reference` gave `expected` in PyTorch."""
    assert isinstance(result, torch.Tensor), result
    assert (result.dtype, result.shape, result.stride()) == (
        expected.dtype,
        expected.shape,
        expected.stride(),
    )
    assert (result is case.out) == (expected is reference.out)
    assert [t._version for t in case.tensors] == [t._version for t in reference.tensors]
    if case.name in ("remainder", "fmod") and result.is_floating_point():
        # Where a quotient overflows, PyTorch gives NaN in some positions.
        expected = torch.where(expected.isnan() & has_huge_quotient(reference), result, expected)
    if same_values:
        assert_same(result, expected)
    for ours, theirs in zip(case.tensors, reference.tensors, strict=True):
        if ours is not case.out:
            assert_same(ours, theirs)


def has_huge_quotient(case):
    dtype = computed_dtype(case)
    x, y = (torch.as_tensor(o, dtype=torch.float64).to(dtype).double() for o in case.originals)
    largest = torch.finfo(torch.promote_types(dtype, torch.float32)).max
    return x.isfinite() & (y != 0) & ((x / y).abs() > largest / 4)


def assert_untouched(case, seed):
    for after, before in zip(case.tensors, draw(seed).tensors, strict=True):
        assert_same(after, before)


def check(seed):
    """Gives whether accelerate() took the call, and the listed difference that applied."""
    reference, accelerated, dropped_in, fresh = (draw(seed) for _ in range(4))
    reference.originals = fresh.x, fresh.y
    expected = run(reference, torch)

    with torch_divv3.accelerate() as handle:
        result = run(accelerated, torch)
    is_unsigned = isinstance(expected, Exception) and "implemented for 'UInt" in str(expected)
    if is_unsigned and str(result) != str(expected):
        served = run(draw(seed), torch_divv3)
        if isinstance(served, Exception):
            assert "ZeroDivisionError" in str(served) and "ZeroDivisionError" in str(result)
        else:
            assert_same(result, served)
    elif isinstance(expected, Exception):
        assert (type(result), str(result)) == (type(expected), str(expected))
    else:
        assert_alike(accelerated, result, reference, expected)

    result, difference = run(dropped_in, torch_divv3), listed_difference(fresh)
    if isinstance(result, Exception):
        if computed_dtype(fresh) != torch.complex32:  # which is left to PyTorch
            assert_untouched(dropped_in, seed)
        if isinstance(expected, Exception):
            return handle.calls, None
        if "overlap" in str(result):
            return handle.calls, "an `out` that overlaps"
        assert "does not fit" in str(result) and difference.startswith("an operand"), result
    elif isinstance(expected, Exception):
        wraps_to_zero = "ZeroDivisionError" in str(expected) and difference.startswith("an operand")
        assert wraps_to_zero or difference == "uint16, uint32 and uint64", expected
    else:
        assert_alike(dropped_in, result, reference, expected, same_values=difference is None)
    return handle.calls, difference


def check_all(seeds):
    """Gives how many calls accelerate() took, and the listed differences that were met."""
    taken, differences = 0, set()
    for seed in seeds:
        try:
            calls, difference = check(seed)
        except Exception as error:
            raise AssertionError(f"seed {seed}: {error!r}") from error
        taken += calls
        differences.add(difference)
    return taken, differences - {None}
