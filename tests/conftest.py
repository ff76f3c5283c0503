import os
import tempfile

import pytest
import torch
from hypothesis import settings

import torch_divv3

# Inductor's disk cache would serve code that an earlier state of the sources compiled.
_inductor_cache = tempfile.TemporaryDirectory(prefix="torch_divv3_inductor_")
os.environ["TORCHINDUCTOR_CACHE_DIR"] = _inductor_cache.name

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The longest tests start first, so that no worker is left with them at the end."""
    items.sort(key=lambda item: item.path.name != "test_instruction_sets.py")


def pytest_unconfigure():
    _inductor_cache.cleanup()


@pytest.fixture
def ours():
    """What the value tests divide with. test_other_devices.py puts the formulas in its place."""
    return torch_divv3


@pytest.fixture
def set_threads():
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


@pytest.fixture(params=["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"])
def device(request):
    return request.param
