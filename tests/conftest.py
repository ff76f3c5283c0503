import os
import re
import uuid

import pytest
import torch
from fusion_log import recording_failed_fusions
from hypothesis import settings
from processes import ROOT
from reports import Programs

import torch_divv3  # noqa: F401  (before any test imports the compiler)

# Compiled C++ is keyed by its whole source, so all processes and all runs share it. Cached graphs
# would come from an earlier state of our sources, so each process has a tag of its own for those.
os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(ROOT / "build" / "inductor")
torch.compiler.config.cache_key_tag = os.environ["TORCH_COMPILE_CACHE_KEY_TAG"] = uuid.uuid4().hex
os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"  # each test compiles one kernel at a time

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The longest tests start first, so that no worker is left with them at the end."""
    longest = "test_instruction_sets.py", "test_many_programs.py"
    items.sort(key=lambda item: item.path.name not in longest)


@pytest.fixture(autouse=True)
def failed_fusions():
    """An error in our lowering costs a user only speed, but fails any test."""
    with recording_failed_fusions() as messages:
        yield messages
    assert messages == []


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


@pytest.fixture
def programs(tmp_path, monkeypatch):
    return Programs(tmp_path, monkeypatch)
