import pytest
from on_triton.support import DEVICE

from torch_divv3._triton import switch


@pytest.fixture
def switched_on(monkeypatch):
    monkeypatch.setattr(switch, "failure", None)
    with switch.switched(DEVICE, on=True):
        yield
