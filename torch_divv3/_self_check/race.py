"""Times rival calls fairly on a noisy machine: in turn, keeping the best of each."""

import math
import time
from collections.abc import Callable, Mapping

_BATCH_SECONDS = 1e-3
_FEWEST_ROUNDS = 5


def race(
    contenders: Mapping[str, Callable[[], object]],
    seconds: float,
    synchronise: Callable[[], object] = lambda: None,
) -> dict[str, float]:
    """Seconds per call of each contender, after about `seconds` of racing."""

    def time_batch(call: Callable[[], object], calls: int) -> float:
        call()  # so that no contender pays for the state in which another left the caches
        synchronise()
        start = time.perf_counter()
        for _ in range(calls):
            call()
        synchronise()
        return (time.perf_counter() - start) / calls

    best = {name: time_batch(call, 1) for name, call in contenders.items()}
    end = time.perf_counter() + seconds
    rounds = 0
    while rounds < _FEWEST_ROUNDS or time.perf_counter() < end:
        for name, call in contenders.items():
            best[name] = min(best[name], time_batch(call, math.ceil(_BATCH_SECONDS / best[name])))
        rounds += 1
    return best
