"""Short rows, transposes, huge and tiny tensors, gradients and threads."""

from collections.abc import Iterator

import torch
from torch import Tensor

import torch_divv3
from benchmarks.operands import dividends, division, divisors
from benchmarks.timing import ADD, Call, Case
from torch_divv3._table.operands import name_of

MIB = 2**20


def _with_target(case: Case, peer: str, target: float) -> Case:
    case.targets[peer] = target
    return case


def broadcast(device: torch.device) -> Iterator[Case]:
    def real(name: str, x: Tensor, y: Tensor, target: float) -> Case:
        return _with_target(division(name, x.to(device), y.to(device), "real"), "torch", target)

    single = torch.float32
    for inner in (3, 2, 4, 8, 16):
        x = dividends(single, (65536, inner))
        by_row, by_column = (3, 2.5) if inner == 3 else (1, 1)
        yield real(f"(65536, {inner}) / ({inner})", x, divisors(single, (inner,)), by_row)
        yield real(f"(65536, {inner}) / (65536, 1)", x, divisors(single, (65536, 1)), by_column)
    images = dividends(single, (8, 3, 128, 128)).contiguous(memory_format=torch.channels_last)
    yield real("channels-last by channel", images, divisors(single, (3, 1, 1)), 1)
    x, y = dividends(single, (1024, 1024)), divisors(single, (1024, 1024))
    yield real("1024², divisor transposed", x, y.T, 3)
    yield real("1024², dividend transposed", x.T, y, 3)


def large(device: torch.device) -> Iterator[Case]:
    def operands(dtype: torch.dtype, size: int) -> tuple[Tensor, Tensor]:
        shape = (size // dtype.itemsize,)
        return dividends(dtype, shape).to(device), divisors(dtype, shape).to(device)

    fresh = division("fresh 64 MiB result", *operands(torch.float32, 64 * MIB), "real")
    yield _with_target(fresh, "torch", 2.5)
    yield division("fresh 640 MiB result", *operands(torch.float32, 640 * MIB), "real")
    floats = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
    for dtype in (*floats, torch.int16, torch.int32, torch.int64):
        x, y = operands(dtype, 64 * MIB)
        case = division(f"{name_of(dtype)} floor, 64 MiB out", x, y, "floor", torch.empty_like(x))
        yield _with_target(case, ADD, 1 / 1.25)
    x, y = operands(torch.int64, 640 * MIB)
    yield division("int64 floor, 640 MiB out", x, y, "floor", torch.empty_like(x))


def tiny(device: torch.device) -> Iterator[Case]:
    x, y = torch.arange(100, 108).to(device), torch.arange(1, 9).to(device)
    yield Case(
        "8 int64 by a tensor",
        8,
        lambda: torch_divv3.div_v3(x, y, 2),
        {"torch": lambda: torch.div(x, y, rounding_mode="floor")},
        {"torch": 1},
    )
    yield Case(
        "8 int64 by 7",
        8,
        lambda: torch_divv3.div_v3(x, 7, 2),
        {"torch": lambda: x // 7},
        {"torch": 1.5},
    )


def backward(device: torch.device) -> Iterator[Case]:
    def gradients(result: Tensor, inputs: tuple[Tensor, Tensor], grad: Tensor) -> Call:
        return lambda: torch.autograd.grad(result, inputs, grad, retain_graph=True)

    divisor_shapes = {"full": (512, 512), "a column": (512, 1), "one value": (1,)}
    for dtype in (torch.float32, torch.bfloat16, torch.float16):
        grad = torch.randn(512, 512, device=device).to(dtype) / 64
        for label, shape in divisor_shapes.items():
            x = (torch.rand(512, 512) + 0.5).to(device, dtype).requires_grad_()
            y = (torch.rand(shape) + 0.5).to(device, dtype).requires_grad_()
            yield Case(
                f"{name_of(dtype)} backward at 512², by {label}",
                grad.numel(),
                gradients(torch_divv3.div_v3(x, y), (x, y), grad),
                {"torch": gradients(x / y, (x, y), grad)},
                {"torch": 2},
                rtol=4 * torch.finfo(dtype).eps,
                atol=1e-4 if dtype == torch.float32 else 0.1,
            )


def threads(device: torch.device) -> Iterator[Case]:
    def on_threads(count: int, x: Tensor, y: Tensor, out: Tensor) -> Call:
        def call() -> Tensor:
            if torch.get_num_threads() != count:
                torch.set_num_threads(count)
            return torch_divv3.div_v3(x, y, 2, out=out)

        return call

    if device.type != "cpu":
        return
    for dtype in (torch.int64, torch.float32, torch.int8):
        for size in (2**14, 2**15, 2**16, 2**17, 2**18, 1_000_000):
            x, y = dividends(dtype, (size,)), divisors(dtype, (size,))
            out = torch.empty_like(x)
            yield Case(
                f"{name_of(dtype)} floor of {size:,} on two threads",
                size,
                on_threads(2, x, y, out),
                {"one thread": on_threads(1, x, y, out)},
                # Sizes that stay on one thread tie, and noise must not make that a miss.
                {"one thread": 1.7 if (dtype, size) == (torch.int64, 1_000_000) else 0.95},
            )
