"""Which releases of torch_npu the build takes."""

import runpy
from types import SimpleNamespace

import pytest
import torch
from processes import ROOT


@pytest.fixture
def libraries_built(tmp_path, monkeypatch):
    """Runs setup.py, as far as its call of setup(), as if these releases were installed."""

    def run(torch_release, torch_npu_release):
        (tmp_path / "version.py").write_text(f"__version__ = '{torch_npu_release}'\n")
        spec = SimpleNamespace(origin=tmp_path / "__init__.py")
        given = {}
        with monkeypatch.context() as patch:
            patch.setattr(torch, "__version__", torch_release)
            patch.setattr("setuptools.setup", given.update)
            patch.setattr("importlib.util.find_spec", lambda name: spec)
            patch.setenv("TORCH_DEVICE_BACKEND_AUTOLOAD", "1")  # so that it is restored
            runpy.run_path(str(ROOT / "setup.py"))
        return [extension.name for extension in given["ext_modules"]]

    return run


@pytest.mark.parametrize(
    ("torch_release", "torch_npu_release"),
    [
        ("2.7.1+cpu", "2.7.1.post4"),
        ("2.7.1", "2.7.1.post10"),
        ("2.9.1", "2.9.1"),
        ("2.10.0+cpu", "2.10.0"),
        ("2.12.1", "2.12.0+git5dd8ef3"),
    ],
)
def test_a_release_that_fits(libraries_built, torch_release, torch_npu_release):
    assert "torch_divv3._C_npu" in libraries_built(torch_release, torch_npu_release)


@pytest.mark.parametrize(
    ("torch_release", "torch_npu_release", "needed"),
    [
        ("2.6.0", "2.6.0.post5", "2.7.1.post4"),
        ("2.7.1", "2.7.1.post2", "2.7.1.post4"),
        ("2.8.0", "2.8.0+git99", "2.8.0.post4"),
        ("2.9.0", "2.9.0", "2.9.0.post2"),
        ("2.10.0", "2.12.0", "2.10.0"),
    ],
)
def test_any_other_stops_the_build(libraries_built, torch_release, torch_npu_release, needed):
    with pytest.raises(SystemExit, match=f"needs torch_npu {needed} "):
        libraries_built(torch_release, torch_npu_release)
