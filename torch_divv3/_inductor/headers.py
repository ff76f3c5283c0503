"""csrc/inductor/fused.h and the headers that it includes, as one text.

It is pasted into each kernel, which then needs no include path: a cached kernel or an AOTInductor
package builds anywhere, and the key of its binary covers the headers.
"""

import functools
import re
from pathlib import Path

_PACKAGE = Path(__file__).parent.parent
# setup.py copies the headers into a wheel.
_ROOT = _PACKAGE / "include" if (_PACKAGE / "include").is_dir() else _PACKAGE.parent / "csrc"


@functools.cache
def fused_header() -> str:
    return _expanded("inductor/fused.h", set())


def _expanded(name: str, pasted: set[str]) -> str:
    """`pasted` has the headers that are certain to have been seen by this point."""
    if name in pasted:
        return ""
    pasted.add(name)
    lines, depth = [], 0
    for line in (_ROOT / name).read_text().splitlines():
        depth += line.startswith("#if") - line.startswith("#endif")
        if included := re.match(r'#include "(.+)"', line):
            lines.append(_expanded(included[1], set(pasted) if depth else pasted))
        elif line.strip() and line != "#pragma once" and not line.lstrip().startswith("//"):
            lines.append(line)
    # AOTInductor puts all kernels into one file.
    guard = "DIVV3_" + re.sub(r"\W", "_", name).upper()
    return "\n".join([f"#ifndef {guard}", f"#define {guard}", *filter(None, lines), "#endif"])
