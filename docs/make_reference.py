"""Writes reference.md from the package's docstrings. `make reference` runs it."""

import ast
import re
import textwrap
from pathlib import Path

import torch

import torch_divv3

PACKAGE = Path(torch_divv3.__file__).parent
PAGE = Path(__file__).with_name("reference.md")

# Each section's title, its source file, and the module from which users take its names.
SECTIONS = [
    ("Switches", "_accelerate.py", "torch_divv3"),
    ("Functions with PyTorch's rules", "_drop_in.py", "torch_divv3"),
    ("CANN's operators", "_operators.py", "torch_divv3"),
    ("Export", "export.py", "torch_divv3.export"),
    ("Triton", "triton.py", "torch_divv3.triton"),
]
LISTS = [("The command", "__main__.py"), ("Environment variables", "_environment.py")]

OPENING = """\
# Reference

<!-- `make reference` writes this page from the docstrings. Edit those. -->

Every example here runs as a test. Those in Python assume `import torch, torch_divv3.export`. Those
in the shell run in a clone, and show one line of their output.

`torch_divv3.__version__` is the release, and `import torch_divv3.distributed` adds the
[rules for DTensor](compile.md#dtensor). `torch.ops.torch_divv3` and all names with a leading
underscore are private."""

_HEADINGS = {"Args": "Arguments", "Returns": "Result", "Raises": "Errors"}


def parsed(file: str) -> ast.Module:
    """The source is read and not imported, since torch_divv3.triton needs Triton."""
    return ast.parse((PACKAGE / file).read_text())


def public_definitions(file: str, module: str) -> dict[str, ast.FunctionDef | ast.ClassDef]:
    """Of overloads, the last is the one with the docstring."""
    exported = [*torch_divv3.__all__, "divmod"]
    return {
        node.name: node
        for node in parsed(file).body
        if isinstance(node, ast.FunctionDef | ast.ClassDef)
        and (node.name in exported if module == "torch_divv3" else not node.name.startswith("_"))
    }


def markdown(docstring: str) -> list[str]:
    """The paragraphs of a docstring in Google's style."""
    paragraphs = []
    for paragraph in docstring.split("\n\n"):
        title, _, rest = paragraph.partition(":\n")
        body = textwrap.dedent(rest)
        if title == "Example":
            paragraphs.append(f"```{'pycon' if body.startswith('>>>') else 'py'}\n{body}\n```")
        elif title == "Returns":
            paragraphs.append(f"**{_HEADINGS[title]}.** {body}")
        elif title in _HEADINGS:
            items = re.sub(r"(?m)^(\S+):", r"- `\1`:", body).replace("\n    ", "\n  ")
            paragraphs += [f"**{_HEADINGS[title]}**", items]
        else:
            paragraphs.append(paragraph)
    return paragraphs


def entry(module: str, node: ast.FunctionDef | ast.ClassDef) -> list[str]:
    signature = ""
    if isinstance(node, ast.FunctionDef):
        for argument in (*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs):
            argument.annotation = None
        signature = f"({ast.unparse(node.args)})"
    heading = f"### {node.name}" if module != "torch_divv3.triton" else f"### triton.{node.name}"
    found = [heading, f"`{module}.{node.name}{signature}`", *markdown(ast.get_docstring(node))]
    packets = (getattr(torch.ops.cann, name, None) for name in (node.name, f"{node.name}_"))
    schemas = [
        str(getattr(packet, overload)._schema).replace("cann::", "torch.ops.cann.")
        for packet in filter(None, packets)
        for overload in packet.overloads()
    ]
    return found + ["**Operators**", "\n".join(["```text", *schemas, "```"])] * bool(schemas)


def listed_entries(file: str) -> list[str]:
    """For a module's docstring that lists terms, each with an indented text and an example."""
    paragraphs = []
    for paragraph in ast.get_docstring(parsed(file)).split("\n\n")[1:]:
        term, _, text = paragraph.partition("\n    ")
        if paragraph.startswith("    $"):
            paragraphs.append(f"```console\n{textwrap.dedent(paragraph)}\n```")
        elif text:
            paragraphs += [f"### {term}", textwrap.dedent(f"    {text}")]
        else:
            paragraphs.append(paragraph)
    return paragraphs


def page() -> str:
    paragraphs = [OPENING]
    for title, file, module in SECTIONS:
        paragraphs.append(f"## {title}")
        if module == "torch_divv3.triton":  # its functions share their arguments and errors
            paragraphs += markdown(ast.get_docstring(parsed(file)))
        for node in public_definitions(file, module).values():
            paragraphs += entry(module, node)
    for title, file in LISTS:
        paragraphs += [f"## {title}", *listed_entries(file)]
    return "\n\n".join(paragraphs) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
