"""Runs PyTorch's own rounding division on our CPU kernels."""

import threading

from torch_divv3 import _C


class Acceleration:
    """Keeps acceleration on until `remove` is called or its ``with`` block ends."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._calls_before = _C.accelerated_calls()
        self._calls_at_removal: int | None = None
        _C.start_accelerating()

    @property
    def calls(self) -> int:
        """How many calls, in any thread, ran on our kernels while this handle was in force."""
        final = self._calls_at_removal
        return (_C.accelerated_calls() if final is None else final) - self._calls_before

    def remove(self) -> None:
        """Ends this handle. Acceleration stays on while another handle is in force."""
        with self._lock:
            if self._calls_at_removal is None:
                _C.stop_accelerating()
                self._calls_at_removal = _C.accelerated_calls()

    def __enter__(self) -> "Acceleration":
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()


def accelerate() -> Acceleration:
    """Speeds up ``//``, `torch.floor_divide` and `torch.div` with a rounding mode, in all threads.

    Only calls whose result is PyTorch's bit for bit are taken. The first call registers with the
    dispatcher, so make it at start-up, before other threads run operators.
    """
    return Acceleration()
