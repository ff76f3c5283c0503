"""setup.py on a tiny library, and what happens when a library or a variable is wrong."""

import os
import platform
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest
import torch
from processes import ROOT, copy_build_files, python, run_python
from samples import each

import torch_divv3

MINOR = ".".join(torch.__version__.split(".")[:2])
PROBE = """
#define PROBE(name, value) \\
  extern "C" [[gnu::visibility("default")]] double name(double x) { return value; }
PROBE(rounded, x + 0x1p52 - 0x1p52)
PROBE(tenth, x * 0.1)
PROBE(third, x / 3)
PROBE(is_nan, x != x)
PROBE(unfused, x * x - 1)
"""


@pytest.fixture
def project(tmp_path):
    copy_build_files(tmp_path)
    shutil.copytree(ROOT / "csrc" / "stamp", tmp_path / "csrc" / "stamp")
    (tmp_path / "csrc" / "stamp" / "probe.cpp").write_text(PROBE)
    (tmp_path / "torch_divv3").mkdir()
    (tmp_path / "torch_divv3" / "__init__.py").touch()
    return tmp_path


def test_no_flag_changes_a_result_or_the_process(project):
    flags = "-Ofast -ffast-math -funsafe-math-optimizations -ffp-contract=fast -march=native"
    flags += " -fsingle-precision-constant -fcx-limited-range -mfpmath=387 -mpc32"
    python("setup.py", "build", cwd=project, CFLAGS=flags, CXXFLAGS=flags, LDFLAGS=flags)
    # The README runs Python in the source folder, so an install must ready that too.
    (library,) = project.glob("torch_divv3/_C.*.so")
    source = f"""
        import ctypes, math, numpy, torch
        library = ctypes.CDLL({str(library)!r})
        def probe(name, x):
            return ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)((name, library))(x)
        print(probe("rounded", 2.25), probe("tenth", 1), probe("third", 5) == 5 / 3)
        print(probe("is_nan", math.nan), probe("unfused", 1 + 2**-30) == 2**-29)
        print(float("1e-323") / 2, numpy.longdouble(1) + 2**-60 > 1)
    """
    assert run_python(source) == "2.0 0.1 True\n1.0 True\n5e-324 True\n"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86 has two dialects")
def test_the_assemblers_dialect_does_not_change_our_inline_assembly(tmp_path):
    source = tmp_path / "product.cpp"
    source.write_text("""
        #include "cpu/simd/avx512.h"
        using namespace divv3::simd;
        U64 product(U64 a, U64 b) { return multiply_low(a, b); }
    """)
    command = [os.environ.get("CXX", "g++"), "-std=c++20", "-O2", "-march=skylake-avx512"]
    command += [f"-I{ROOT / 'csrc'}", "-c", source, "-o"]
    for dialect in ("att", "intel"):
        subprocess.run([*command, tmp_path / dialect, f"-masm={dialect}"], check=True)
    assert (tmp_path / "att").read_bytes() == (tmp_path / "intel").read_bytes()


def test_a_compiler_that_insists_on_fast_math_stops_the_build(project):
    wrapper = project / "fast-g++"
    wrapper.write_text(f'#!/bin/sh\nexec {os.environ.get("CXX", "g++")} "$@" -ffast-math\n')
    wrapper.chmod(0o755)
    with pytest.raises(AssertionError, match="The compiler adds a flag such as -ffast-math"):
        python("setup.py", "build", cwd=project, CXX=str(wrapper))


def test_a_wheel_has_every_module(project):
    package = ROOT / "torch_divv3"
    unbuilt = shutil.ignore_patterns("*.so", "__pycache__")
    shutil.copytree(package, project / package.name, ignore=unbuilt, dirs_exist_ok=True)
    python("setup.py", "bdist_wheel", cwd=project)
    with zipfile.ZipFile(next(project.glob("dist/*.whl"))) as wheel:
        modules = {name for name in wheel.namelist() if name.endswith(".py")}
    assert "torch_divv3/triton.py" in modules
    assert modules >= {str(path.relative_to(ROOT)) for path in package.rglob("*.py")}


def test_a_wheel_after_an_upgrade_has_nothing_from_before(project):
    as_before = """
        import runpy, sys, torch
        torch.__version__ = "2.1.0"
        sys.argv = ["setup.py", "build"]
        runpy.run_path("setup.py")
    """
    run_python(as_before, cwd=project)
    (unit,) = project.glob("build/temp.*/**/stamp.o")
    (library,) = project.glob("build/lib.*/torch_divv3/_C.*.so")
    shutil.copy(library, library.with_name(library.name.replace("_C", "_C_npu")))
    compiled_at = unit.stat().st_mtime_ns

    python("setup.py", "bdist_wheel", cwd=project)
    assert unit.stat().st_mtime_ns > compiled_at
    version = torch_divv3.__version__  # which pyproject.toml must repeat
    (path,) = project.glob(f"dist/torch_divv3-{version}-*{platform.machine()}.whl")
    with zipfile.ZipFile(path) as wheel:
        assert [name for name in wheel.namelist() if ".so" in name] == [
            f"torch_divv3/{library.name}"
        ]
        metadata = wheel.read(f"torch_divv3-{version}.dist-info/METADATA").decode()
    assert f"Requires-Dist: torch=={MINOR}.*" in metadata


def test_an_isolated_build_asks_for_torch_only_if_none_is_installed(project):
    source = """
        import site, sys
        from setuptools import build_meta
        sys.path.remove({folder!r})  # as pip does
        if {is_empty}:
            site.getsitepackages, site.getusersitepackages = list, str
        print(build_meta.get_requires_for_build_wheel())
    """
    folder = str(Path(torch.__file__).parent.parent)
    for is_empty in (False, True):
        printed = run_python(source.format(folder=folder, is_empty=is_empty), cwd=project)
        assert ("torch" in printed.splitlines()[-1]) == is_empty


@pytest.fixture
def installed(tmp_path, entry_point):
    """A copy of the package, beside the record of its entry point."""
    shutil.copy(ROOT / "_torch_divv3_autoload.py", tmp_path)
    return shutil.copytree(Path(torch_divv3.__file__).parent, tmp_path / "torch_divv3")


def printed_by_importing_torch(package, setting, *options):
    source = """if True:
        import os, sys
        os.dup2(1, 2)
        import torch
        ours = sys.modules.get("torch_divv3")
        print(ours and ours._C.is_enabled(ours._C.Switch.accelerate))
    """
    variables = {"TORCH_DIVV3_ACCELERATE": setting, "TORCH_DEVICE_BACKEND_AUTOLOAD": "1"}
    return python(*options, "-c", source, cwd=package.parent, **variables)


@each("setting, printed", [("True", "True\n"), ("OFF", "None\n")])
def test_the_usual_spellings(installed, setting, printed):
    assert printed_by_importing_torch(installed, setting) == printed


def test_a_value_that_means_nothing_gives_one_warning(installed):
    printed = printed_by_importing_torch(installed, "maybe")
    assert printed.count("is 'maybe', so it stays off") == 1
    assert printed.endswith("False\n")


def test_a_library_for_another_torch_gives_one_warning_with_the_cure(installed):
    (library,) = installed.glob("_C.*.so")
    # Nothing but the stamp is left, so loading it would fail.
    library.write_bytes(b"\0torch_divv3 is built for torch 2.1.0\0")
    printed = printed_by_importing_torch(installed, "1")
    assert printed.count(f"for torch 2.1.0, but torch {torch.__version__} is installed") == 1
    assert "pip install --no-build-isolation" in printed and "uv sync" in printed
    assert printed.endswith("None\n")


def test_an_unbuilt_clone_gives_one_warning_even_if_warnings_are_errors(installed):
    next(installed.glob("_C.*.so")).unlink()
    printed = printed_by_importing_torch(installed, "1", "-Werror::UserWarning")
    assert printed.count("Run `make build`") == 1
    assert printed.endswith("None\n")
