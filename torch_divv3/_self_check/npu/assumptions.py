"""Tries what the NPU routes assume but CANN's sources do not show. A line is a fault."""

import operator
from collections.abc import Callable, Iterator
from functools import partial

import torch
from torch import Tensor

from torch_divv3._drop_in import div, floor_divide, fmod, remainder
from torch_divv3._hard_operands import describe_difference, hard_operands
from torch_divv3._operators import Mode, div_v3, greater, real_div
from torch_divv3._self_check.npu.against_cpu import compare
from torch_divv3._self_check.npu.route_checks import divisions
from torch_divv3._table.operands import name_of

_floor = partial(div_v3, mode=Mode.FLOOR)

_SAMPLES = 4096
# DivV3's tiling gives the first to one core in several tiles, and shares the second among all.
_LONG_LENGTHS = (24_571, 100_003)


def _int64_of_every_size(seed: int) -> Tensor:
    """Never zero."""
    generator = torch.Generator().manual_seed(seed)
    bits = torch.randint(-(2**63), 2**63 - 1, (_SAMPLES,), generator=generator)
    values = bits >> torch.randint(63, (_SAMPLES,), generator=generator)
    return values.where(values != 0, 1)


def _int64_floor() -> Iterator[str]:
    x, y = _int64_of_every_size(0), _int64_of_every_size(1)
    multiples = div_v3(x, y, Mode.TRUNC) * y
    for dividends in (x, multiples, multiples - 1):
        # This route is a single FloorDivide.
        yield from compare("floor", _floor, dividends, y)


def _int64_remainder() -> Iterator[str]:
    # On the 910B and the 950 this route is a single Remainder.
    yield from compare("remainder", remainder, _int64_of_every_size(0), _int64_of_every_size(1))


def _wrapping_arithmetic() -> Iterator[str]:
    x, y = _int64_of_every_size(0), _int64_of_every_size(1) << 32
    for dtype in (torch.int64, torch.int32):
        for call in (operator.add, operator.sub, operator.mul):
            yield from compare(call.__name__, call, x.view(dtype), y.view(dtype))


def _int64_comparisons() -> Iterator[str]:
    x = _int64_of_every_size(0)
    for y in (x ^ 1, x ^ (1 << 31), x ^ (1 << 32)):
        yield from compare("greater", greater, x, y)
        yield from compare("not equal", operator.ne, x, y)
    # It raises if the search for a zero divisor sees only the low half.
    yield from compare("real_div", real_div, x, torch.tensor([1 << 32]))


def _lowest_by_minus_one() -> Iterator[str]:
    for dtype in (torch.int8, torch.int16, torch.int32, torch.int64):
        x = torch.full((67,), torch.iinfo(dtype).min, dtype=dtype)
        for label, call in divisions(dtype).items():
            for y in (torch.full_like(x, -1), torch.tensor([-1], dtype=dtype)):
                yield from compare(f"{name_of(dtype)} {label}", call, x, y)


def _float_floor() -> Iterator[str]:
    """By Python's rule 1 // 0.1 would be 9. A broadcast takes the stock kernel."""
    x, y = torch.arange(1.0, 100.0), torch.tensor([0.1])
    operands = x.to("npu"), y.to("npu")
    floors, quotients = _floor(*operands).cpu(), real_div(*operands).cpu()
    yield from describe_difference("floor", x, y, floors, quotients.floor())


def _whole_float32_quotients() -> Iterator[str]:
    """The 910B divides 8-bit and 16-bit integers in float32."""
    y = torch.arange(1, _SAMPLES + 1)
    for x in (y, y * (65535 // y), y * (65535 // y) - 1):
        for label in ("mode 1", "mode 2"):
            call = divisions(torch.float32)[label]
            yield from compare(label, call, x.float(), y.float(), forgives=False)
            # A broadcast takes the stock kernel, even where DivV3 is installed.
            rows = x.float().expand(2, -1)
            yield from compare(f"{label}, broadcast", call, rows, y.float(), forgives=False)
    nearest, ties = partial(div, rounding_mode="round"), y * (32765 // y // 2 * 2 - 1)
    for x in (ties - 1, ties, ties + 1):
        yield from compare("round", nearest, x.short(), 2 * y.short())


def _near_multiples(dtype: torch.dtype, scale: float) -> tuple[Tensor, Tensor]:
    """Dividends of about `scale`, within a last place of a multiple of their divisors."""
    generator = torch.Generator().manual_seed(0)
    sizes, powers = torch.rand(2, 512, dtype=torch.float64, generator=generator)
    quotients = (2 ** (26 * powers)).floor()
    y = ((sizes - 0.5) * scale / quotients).to(dtype)
    return (quotients * y).to(dtype), y


def _float32_division() -> Iterator[str]:
    for scale in (1.0, 2.0**127):
        x, y = _near_multiples(torch.float32, scale)
        yield from compare("/", div, x, y)
        yield from compare("floor", floor_divide, x, y)


def _float32_products() -> Iterator[str]:
    """On a 910B the floor is found from an exact residual, and these remainders in stages."""
    for scale in (1.0, 2.0**127, 2.0**-120):
        x, y = _near_multiples(torch.float32, scale)
        yield from compare("floor", floor_divide, x, y)
        for scalar in (7 * scale / 16, 0.1 * scale):
            yield from compare("floor", floor_divide, x, scalar)
        yield from compare("fmod", fmod, x, 7 * scale / 2**10)


def _special_divisors() -> Iterator[str]:
    x, y = hard_operands(torch.float16)
    for call in (floor_divide, fmod):
        yield from compare(call.__name__, call, x, y)


def _float_remainders() -> Iterator[str]:
    """These are one Mod or FloorMod: of the AI CPU, or for float32 on a 950 of the AI Core."""
    for dtype in (torch.float32, torch.float64):
        x, y = _near_multiples(dtype, 1.0)
        for call in (fmod, remainder):
            for dividends in (x, x * 2.0**100):
                yield from compare(f"{name_of(dtype)} {call.__name__}", call, dividends, y)


def _int32_by_scalars() -> Iterator[str]:
    x = _int64_of_every_size(0).view(torch.int32)
    x[:2] = torch.tensor([-(2**31), 2**31 - 1])
    for scalar in (3, -2, 1009, 2**23 - 1025, 1025 - 2**23):
        for call in (remainder, floor_divide):
            yield from compare(call.__name__, call, x, scalar)


def _long_tensors() -> Iterator[str]:
    for dtype in (torch.float32, torch.float16):  # DivV3 lays out its buffers in two ways
        for length in _LONG_LENGTHS:
            index = torch.arange(length)
            x, y = (index % 251 - 125).to(dtype), (2 << index % 3).to(dtype)
            for label, call in divisions(dtype).items():
                yield from compare(f"{name_of(dtype)} {label}", call, x, y)


ASSUMPTIONS: dict[str, Callable[[], Iterator[str]]] = {
    "int64 FloorDivide is an exact floor": _int64_floor,
    "int64 Remainder has the sign of the divisor": _int64_remainder,
    "int32 and int64 Add, Sub and Mul are exact and wrap": _wrapping_arithmetic,
    "int64 comparisons see every bit": _int64_comparisons,
    "MIN / -1 wraps in every signed dtype": _lowest_by_minus_one,
    "float FloorDiv is floor(x / y)": _float_floor,
    "a float32 quotient that is a whole number or a half is exact": _whole_float32_quotients,
    "float32 division is within a last place, or half on a 950": _float32_division,
    "float32 products and sums are IEEE's, subnormals too": _float32_products,
    "Clamp keeps a NaN, and bounds an infinity": _special_divisors,
    "the AI CPU's float remainders are exact, and the 950's": _float_remainders,
    "int32 FloorDiv and FloorMod round only their quotient": _int32_by_scalars,
    "long tensors are right across tiles and cores": _long_tensors,
}


def check_zero_divisor() -> Iterator[str]:
    """Where this fails it may stop the device, so nothing should come after it."""
    for dtype in (torch.int8, torch.int32, torch.int64):
        x, y = torch.tensor([8, 9, 10], dtype=dtype), torch.tensor([2, 0, 5], dtype=dtype)
        beside = div_v3(x.to("npu"), y.to("npu"), Mode.FLOOR).cpu()[::2]
        x, y = x[::2], y[::2]
        yield from describe_difference(name_of(dtype), x, y, beside, div_v3(x, y, Mode.FLOOR))
