"""The kernel tests on a copy of the whole library that is built with a sanitizer."""

import subprocess

import pytest
from processes import (
    LONG_CHILD_LIMIT,
    LONG_TEST_LIMIT,
    SLOWER_SETS,
    choosing,
    copy_of_the_project,
    python,
    run_kernel_tests,
)

import torch_divv3

pytestmark = [pytest.mark.timeout(LONG_TEST_LIMIT), pytest.mark.xdist_group("one build")]

# Python's build flags make signed overflow wrap, which would hide it. Without -fno-inline, GCC
# spends over twenty minutes on a single function that is marked `flatten`.
FLAGS = "-fno-sanitize-recover=all -fno-wrapv -fno-inline"
SYMBOLS = {"undefined": b"__ubsan_handle_add_overflow", "address": b"__asan_report_load"}


@pytest.fixture(scope="module", params=SYMBOLS)
def sanitized(request, tmp_path_factory):
    """The project, and the environment that it runs in."""
    project = copy_of_the_project(tmp_path_factory.mktemp("sanitized"))
    flags = dict.fromkeys(("CPPFLAGS", "LDFLAGS"), f"-fsanitize={request.param} {FLAGS}")
    python("setup.py", "build_ext", "--inplace", cwd=project, timeout=LONG_CHILD_LIMIT, **flags)
    (library,) = (project / "torch_divv3").glob("_C.*.so")
    assert SYMBOLS[request.param] in library.read_bytes()
    if request.param == "undefined":
        return project, {}
    # The C++ runtime must be there when AddressSanitizer starts, for it to follow exceptions.
    runtimes = [
        subprocess.check_output(["c++", f"-print-file-name={library}"], text=True).strip()
        for library in ("libasan.so", "libstdc++.so")
    ]
    return project, {"LD_PRELOAD": " ".join(runtimes), "ASAN_OPTIONS": "detect_leaks=0"}


@pytest.mark.parametrize("name", [torch_divv3.cpu_capability(), *SLOWER_SETS])
def test_the_kernel_tests_pass(sanitized, name):
    project, environment = sanitized
    run_kernel_tests(project, timeout=LONG_CHILD_LIMIT, **environment, **choosing(name))
