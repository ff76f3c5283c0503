"""docs/reference.md is current and complete, and its examples run. Triton's run in on_triton/."""

import doctest
import os
import re
import subprocess
import sys

import pytest
import torch
from processes import CHILD_LIMIT, ROOT

import torch_divv3.export
from docs import make_reference
from torch_divv3._profiler.command import parser

TEXT = make_reference.PAGE.read_text()
ENTRIES = dict(re.findall(r"^### `?(.*?)`?\n(.*?)(?=^##|\Z)", TEXT, flags=re.M | re.S))


def examples(language):
    found = {
        name: re.search(f"```{language}\n(.*?)```", text, re.S) for name, text in ENTRIES.items()
    }
    return [pytest.param(match[1], id=name) for name, match in found.items() if match]


def test_it_is_what_the_docstrings_give():
    assert make_reference.page() == TEXT, "run `make reference`"


def test_everything_public_has_an_entry_with_an_example():
    sources = "".join(path.read_text() for path in (ROOT / "torch_divv3").rglob("*.py"))
    names = {*torch_divv3.__all__, "divmod", *torch_divv3.export.__all__}
    names |= set(re.findall(r'"(TORCH_DIVV3_[A-Z]\w+)"', sources))
    names |= set(re.findall(r"--\w+", parser().format_usage()))
    assert names <= {name.split()[0] for name in ENTRIES}
    assert [name for name, text in ENTRIES.items() if "```" not in text] == []
    operators = [
        name for name in torch._C._dispatch_get_all_op_names() if name.startswith("cann::")
    ]
    assert all(f"torch.ops.{name.replace('::', '.')}(" in TEXT for name in operators)


@pytest.mark.parametrize("example", examples("pycon"))
def test_a_python_example(example):
    scope = {"torch": torch, "torch_divv3": torch_divv3}
    test = doctest.DocTestParser().get_doctest(example, scope, "example", None, 0)
    outcome = doctest.DocTestRunner().run(test)
    assert outcome.attempted and not outcome.failed


@pytest.mark.parametrize("example", examples("console"))
def test_a_shell_example(example, entry_point):
    *command, shown = example.removeprefix("$ ").replace("\n> ", "\n").splitlines()
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    options = {
        "cwd": ROOT,
        "env": os.environ | entry_point | {"PATH": path},
        "timeout": CHILD_LIMIT,
    }
    finished = subprocess.run("\n".join(command), shell=True, capture_output=True, **options)
    assert shown in map(str.strip, (finished.stdout + finished.stderr).decode().splitlines())
