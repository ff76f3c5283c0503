"""Imports run one way. Each part may use only those of the lines before its own."""

import ast
import re

from processes import ROOT

PYTHON = [
    "_C _C_npu _environment _patches",
    "_torch_private",
    "_table",
    "_decompositions _hard_operands _loading distributed",
    "_inductor _router _triton",
    "_tracing triton",
    "_accelerate _drop_in _operators export",
    "_profiler _self_check",
    "__init__",
    "__main__",
]
CPP = [
    "core stamp",
    "rules",
    "ops",
    "autograd cpu portable transforms",
    "inductor interceptor",
    "npu python",
]


def upward(layers, edges):
    level = {part: index for index, line in enumerate(layers) for part in line.split()}
    return {(user, used) for user, used in edges if user != used and level[used] >= level[user]}


def python_edges():
    package = ROOT / "torch_divv3"
    parts = {path.name.partition(".")[0] for path in package.iterdir()} | {"_C_npu"}
    for path in package.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            names = [node.value] if isinstance(node, ast.Constant) else []  # for import_module
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [
                    f"{getattr(node, 'module', '')}.{each.name}".lstrip(".") for each in node.names
                ]
            for name in names:
                if isinstance(name, str) and re.fullmatch(r"torch_divv3(\.\w+)+", name):
                    used = name.split(".")[1]
                    yield (
                        path.relative_to(package).parts[0].removesuffix(".py"),
                        used if used in parts else "__init__",
                    )


def test_python():
    edges = set(python_edges())
    assert ("_drop_in", "_router") in edges
    assert upward(PYTHON, edges) == set()


def test_cpp():
    edges = {
        (path.relative_to(ROOT / "csrc").parts[0], used)
        for path in (ROOT / "csrc").rglob("*")
        if path.suffix in (".h", ".cpp")
        for used in re.findall(r'#include "(\w+)/', path.read_text())
    }
    assert ("ops", "rules") in edges
    assert upward(CPP, edges) == set()


def test_no_test_imports_another():
    sources = (path.read_text() for path in (ROOT / "tests").rglob("*.py"))
    assert [
        line
        for text in sources
        for line in re.findall(r"(?m)^\s*(?:from|import) \S*\btest_.*", text)
    ] == []
