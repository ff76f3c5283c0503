import dataclasses
import importlib.util

import pytest
from on_triton.support import DEVICE, IS_INTERPRETED

from torch_divv3._triton import calls, switch, trials


@pytest.fixture
def switched_on(monkeypatch):
    monkeypatch.setattr(switch, "failure", None)
    with switch.switched(DEVICE, on=True):
        yield


@pytest.fixture
def nothing_tried(monkeypatch):
    monkeypatch.setattr(calls, "verdicts", {})


@pytest.fixture
def trusted(monkeypatch, nothing_tried):
    """For tests in which no kernel really runs."""
    monkeypatch.setattr(trials, "try_division", lambda *_: iter(()))
    monkeypatch.setattr(trials, "try_unravel", lambda *_: iter(()))


@pytest.fixture
def overflow_traps(monkeypatch):
    """What TRITON_DEBUG=1 turns on in a compiled kernel. An interpreter ignores the variable."""
    if not IS_INTERPRETED:
        pytest.skip("a trap would stop the device")
    if importlib.util.find_spec("triton.backends.ascend"):
        pytest.skip("triton-ascend's operators never trap")
    from triton.runtime.interpreter import interpreter_builder as builder

    monkeypatch.setattr(builder, "options", dataclasses.replace(builder.options, debug=True))
