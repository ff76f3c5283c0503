"""_patches.py lists every private interface that the package uses, and nothing else."""

import ast
import re

import pytest
from processes import ROOT

from torch_divv3._patches import PATCHES, PRIVATE_INTERFACES, patch

SOURCES = [p.read_text() for p in (ROOT / "torch_divv3").rglob("*.py") if p.name != "_patches.py"]
TEXT = "\n".join(SOURCES)
LISTED = {
    f"{line.split()[0].rstrip('.')}.{name}"
    for lines in PRIVATE_INTERFACES.values()
    for line in lines.strip().splitlines()
    for name in line.split()[1:]
}
PATCHED = {target.replace(":", ".") for target in PATCHES}
# The package's own attributes and operators, and the standard library's.
NOT_PYTORCHS = re.compile(r"\._(switch|prepare|replace|getframe)$|torch\.ops\.torch_divv3\.")


def names_in(node):
    """Dotted names, and attributes with a leading dot where their owner is unknown."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        return [f"{getattr(node, 'module', '')}.{each.name}".lstrip(".") for each in node.names]
    if isinstance(node, ast.Attribute):
        chain = ast.unparse(node)
        if re.fullmatch(r"torch(_npu)?(\.\w+)+", chain):
            return [chain]
        return [] if re.fullmatch(r"(self|cls)\.\w+", chain) else [f".{node.attr}"]
    if isinstance(node, ast.Call) and ast.unparse(node.func) in ("getattr", "hasattr", "setattr"):
        return [f".{getattr(node.args[1], 'value', '')}"]
    is_name = isinstance(node, ast.Constant) and re.fullmatch(r"torch[\w.:]+", str(node.value))
    return [node.value.replace(":", ".").rstrip(".")] if is_name else []


def unlisted(source):
    private = {
        name
        for node in ast.walk(ast.parse(source))
        for name in names_in(node)
        if re.match(r"(torch(_npu)?)?\.", name) and re.search(r"\._[a-zA-Z]", name)
    }
    return {name for name in private if not NOT_PYTORCHS.search(name) and not is_listed(name)}


def is_listed(name):
    """A listed name covers its attributes, and the modules on the way to it."""
    if name.startswith("."):
        return any(entry.endswith(name) for entry in LISTED)
    return any(
        f"{entry}.".startswith(f"{name}.") or name.startswith(f"{entry}.")
        for entry in LISTED | PATCHED
    )


def test_every_private_interface_is_listed():
    assert set().union(*map(unlisted, SOURCES)) == set()


@pytest.mark.parametrize(
    "source",
    [
        "torch._C._set_grad_enabled(False)",
        "from torch._inductor.ir import Buffer",
        "import torch._prims",
        "tensor._version",
        "getattr(tensor, '_base', None)",
        "sys.modules['torch_npu._logging']",
    ],
)
def test_a_new_use_would_be_found(source):
    assert unlisted(source)


def test_nothing_is_listed_in_vain():
    assert [name for name in LISTED if not re.search(rf"\b{name.split('.')[-1]}\b", TEXT)] == []
    assert [target for target in PATCHES if f'"{target}"' not in TEXT] == []


def test_only_listed_patches_can_be_made():
    assert "setattr(" not in TEXT
    with pytest.raises(KeyError, match="not in the list"):
        patch("torch:Tensor.__add__", lambda old: old)
