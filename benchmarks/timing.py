"""One row of a benchmark, and how it is measured.

A suite is a function from a device to its cases, listed in __main__.py.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

import torch_divv3
from torch_divv3._self_check.race import race

Call = Callable[[], Any]

# These compute something else, so they are timed as the limit but their results are not compared.
ADD, LIMIT = "torch.add", "limit"


@dataclass
class Case:
    name: str
    elements: int
    ours: Call
    peers: dict[str, Call]
    # How many times as fast as a peer we mean to be.
    targets: dict[str, float] = field(default_factory=dict)
    # How far a peer's result may lie from ours, for those that round otherwise.
    rtol: float = 0.0
    atol: float = 0.0
    unchecked: tuple[str, ...] = ()  # peers that compute something else
    threads: int = 1
    # `ours` is plain eager PyTorch, and the peers are ways to speed it up.
    shows_gains: bool = False
    halves_targets: bool = False  # for narrower vectors than AVX-512's


@dataclass
class Result:
    suite: str
    name: str
    elements: int
    seconds: float
    speedups: dict[str, float]
    targets: dict[str, float]

    def missed(self) -> list[str]:
        return [peer for peer, target in self.targets.items() if self.speedups[peer] < target]


def measure(suite: str, case: Case, device: torch.device, seconds: float) -> Result:
    torch.set_num_threads(case.threads)
    synchronise = torch.get_device_module(device).synchronize
    with np.errstate(all="ignore"):
        name = case.name + _check_agreement(case, device)
        times = race({"ours": case.ours, **case.peers}, seconds, synchronise)
    speedups = {
        peer: (times[peer] / times["ours"]) ** (-1 if case.shows_gains else 1)
        for peer in case.peers
    }
    targets = {
        peer: _scaled(target) if case.halves_targets else target
        for peer, target in case.targets.items()
        if peer in speedups and device.type == "cpu"
    }
    return Result(suite, name, case.elements, times["ours"], speedups, targets)


def _scaled(target: float) -> float:
    """Narrower vectors get half the target, but never less than parity."""
    if torch_divv3.cpu_capability() == "avx512":
        return target
    return max(target / 2, min(target, 1))


def _check_agreement(case: Case, device: torch.device) -> str:
    """Gives a remark for the case's name. Only on the CPU are the peers known to be right."""
    ours, remark = _snapshot(case.ours()), ""
    for peer, call in case.peers.items():
        if peer in (ADD, LIMIT, *case.unchecked):
            continue
        try:
            torch.testing.assert_close(
                _snapshot(call()), ours, rtol=case.rtol, atol=case.atol, equal_nan=True
            )
        except AssertionError as difference:
            if device.type == "cpu":
                raise AssertionError(f"{case.name}: {peer} disagrees with us") from difference
            remark += f" ({peer} gives other values)"
    return remark


def _snapshot(result: Any) -> list[torch.Tensor]:
    """A copy, because contenders share their `out`."""
    parts = result if isinstance(result, (tuple, list)) else [result]
    parts = [part.to_numpy(writable=True) if hasattr(part, "to_numpy") else part for part in parts]
    return [torch.as_tensor(part).detach().to("cpu", copy=True) for part in parts]
