"""For what needs an interpreter of its own."""

import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import forking

import torch_divv3

ROOT = Path(__file__).parents[2]

_SLOWER = {"avx512": ["avx2", "scalar"], "avx2": ["scalar"], "neon": ["scalar"], "scalar": []}
SLOWER_SETS = _SLOWER[torch_divv3.cpu_capability()]

# Seconds. A child must run out first, since a test that does ends its process and leaves the child.
CHILD_LIMIT = 840
LONG_CHILD_LIMIT = 3 * 3600
LONG_TEST_LIMIT = 2 * LONG_CHILD_LIMIT


def python(*arguments, cwd=ROOT, timeout=CHILD_LIMIT, forked=False, **environment):
    """Runs Python, which must succeed, and gives what it printed. See forking.py for `forked`."""
    path = os.pathsep.join(
        [
            str(ROOT / "tests"),
            str(ROOT / "tests" / "support"),
            *filter(None, [os.environ.get("PYTHONPATH")]),
        ]
    )
    arguments, environment = (
        list(map(str, arguments)),
        os.environ | {"PYTHONPATH": path} | environment,
    )
    if forked:
        finished = forking.run(arguments, cwd, environment, timeout)
    else:
        options = {"cwd": cwd, "env": environment, "timeout": timeout}
        finished = subprocess.run(
            [sys.executable, *arguments], capture_output=True, text=True, **options
        )
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


def choosing(instruction_set):
    """The environment under which a new process uses these kernels."""
    return {"ATEN_CPU_CAPABILITY": "default" if instruction_set == "scalar" else instruction_set}


def run_python(source, **options):
    return python("-c", textwrap.dedent(source), **options)


def examples_of(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def copy_build_files(folder):
    """All that setup.py needs beside the sources."""
    names = "setup.py", "pyproject.toml", "README.md", "_torch_divv3_autoload.py", "torch_divv3.pth"
    for name in names:
        shutil.copy(ROOT / name, folder)


def copy_of_the_project(folder):
    """Without anything that was built."""
    ignored = shutil.ignore_patterns(".*", "build", "*.so", "__pycache__")
    return shutil.copytree(ROOT, folder / "project", ignore=ignored)


def run_kernel_tests(project, **options):
    """Those that are marked as depending on the instruction set."""
    files = [p for p in project.glob("tests/*/test_*.py") if "mark.kernels" in p.read_text()]
    chosen = "-m", "kernels", "-k", "not decomposition", "-p", "no:cacheprovider"
    python("-m", "pytest", "-q", "--capture=sys", *chosen, *files, cwd=project, **options)
