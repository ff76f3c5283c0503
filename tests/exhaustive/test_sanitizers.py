"""The kernel tests on a copy of the whole library built with AddressSanitizer and UBSan."""

import shutil
import subprocess

import pytest
from processes import LONG_CHILD_LIMIT, LONG_TEST_LIMIT, ROOT, SLOWER_SETS, choosing, python

import torch_divv3

pytestmark = [pytest.mark.timeout(LONG_TEST_LIMIT), pytest.mark.xdist_group("one build")]

# Python's build flags make signed overflow wrap, which would hide it. Without -fno-inline, GCC
# spends over twenty minutes on a single function that is marked `flatten`.
SANITIZE = "-fsanitize=address,undefined -fno-sanitize-recover=all -fno-wrapv -fno-inline"


@pytest.fixture(scope="module")
def sanitized(tmp_path_factory):
    project = tmp_path_factory.mktemp("sanitized") / "project"
    shutil.copytree(ROOT, project, ignore=shutil.ignore_patterns(".*", "build", "*.so"))
    flags = {"CPPFLAGS": SANITIZE, "LDFLAGS": SANITIZE}
    python("setup.py", "build_ext", "--inplace", cwd=project, timeout=LONG_CHILD_LIMIT, **flags)
    (library,) = (project / "torch_divv3").glob("_C.*.so")
    assert b"__asan_report_load" in library.read_bytes()
    assert b"__ubsan_handle_add_overflow" in library.read_bytes()
    return project


@pytest.mark.parametrize("name", [torch_divv3.cpu_capability(), *SLOWER_SETS])
def test_the_kernel_tests_pass(sanitized, name):
    # The C++ runtime must be there when AddressSanitizer starts, for it to follow exceptions.
    runtimes = [
        subprocess.check_output(["c++", f"-print-file-name={library}"], text=True).strip()
        for library in ("libasan.so", "libstdc++.so")
    ]
    environment = {"LD_PRELOAD": " ".join(runtimes), "ASAN_OPTIONS": "detect_leaks=0"}
    arguments = "-m", "pytest", "-q", "--capture=sys", "-m", "kernels"
    python(*arguments, cwd=sanitized, timeout=LONG_CHILD_LIMIT, **environment, **choosing(name))
