import os
import re
import tempfile

import pytest
import torch
from hypothesis import settings
from processes import ROOT

import torch_divv3  # noqa: F401  (before any test imports the compiler)

# Inductor's disk cache would serve code that an earlier state of the sources compiled.
_inductor_cache = tempfile.TemporaryDirectory(prefix="torch_divv3_inductor_")
os.environ["TORCHINDUCTOR_CACHE_DIR"] = _inductor_cache.name
os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"  # each test compiles one kernel at a time

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The longest tests start first, so that no worker is left with them at the end."""
    items.sort(key=lambda item: item.path.name != "test_instruction_sets.py")


def pytest_unconfigure():
    _inductor_cache.cleanup()


@pytest.fixture
def set_threads():
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


@pytest.fixture(params=["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"])
def device(request):
    return request.param


@pytest.fixture
def entry_point(tmp_path):
    """The entry point of pyproject.toml, as pip would record it."""
    (target,) = re.findall(r'backends"]\n(.*)', (ROOT / "pyproject.toml").read_text())
    record = tmp_path / "torch_divv3-0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Name: torch_divv3\nVersion: 0\n")
    (record / "entry_points.txt").write_text("[torch.backends]\n" + target.replace('"', ""))
    return {
        "PYTHONPATH": os.pathsep.join([str(tmp_path), str(ROOT)]),
        "TORCH_DEVICE_BACKEND_AUTOLOAD": "1",
    }
