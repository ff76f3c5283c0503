"""Takes a kernel through Huawei's compiler, with no chip, driver or CANN.

The last stage, which makes machine code, is in no package. So this gives the IR that precedes it.
"""

import importlib.util
import os
import re
import subprocess
import tempfile
from pathlib import Path

from triton._C.libtriton import ir
from triton.backends.ascend import compiler

TOOLS = Path(importlib.util.find_spec("ascendnpuir").submodule_search_locations[0], "bin")

# The flags that triton-ascend passes, and the last pass whose IR is wanted.
CHIPS = {
    "910B": (
        ["--target=Ascend910B1", "--enable-hivm-compile=true", "--enable-auto-multi-buffer=true"],
        "hivm-insert-free-lock-var-before-return",
    ),
    "950": (["--target=Ascend950PR_9599", "--disable-ffts"], "arith-expand"),
}


def triton_ir(source, options=None):
    context = ir.context()
    ir.load_dialects(context)
    return source.make_ir(options or compiler.NPUOptions(), {}, {}, context)


def lower(source, chip="910B"):
    options = compiler.NPUOptions(compile_on_910_95=chip == "950")
    metadata = dict(vars(options))
    optimised = compiler.make_ttir(triton_ir(source, options), metadata, options)
    linalg = compiler.ttir_to_linalg(optimised, metadata, options, named_ops=True)
    flags, last_pass = CHIPS[chip]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.mlir").write_text(compiler._parse_linalg_metadata(linalg, metadata)[0])
        log = subprocess.run(
            [
                *(TOOLS / "bishengir-compile", "kernel.mlir", *flags),
                *("--enable-hfusion-compile=true", "--enable-triton-kernel-compile=true"),
                f"--mlir-print-ir-after={last_pass}",
            ],
            cwd=folder,
            env={**os.environ, "PATH": str(TOOLS)},
            text=True,
            capture_output=True,
        ).stderr
    _, *dumps = log.split("// -----// IR Dump")
    assert dumps and "Cannot find hivmc" in dumps[-1], f"it stopped early: {log[-1500:]}"
    assert "overflow, " not in log, "its buffers fit only without double buffering"
    return dumps[-1]


def vector_instructions(text):
    return re.findall(r"hivm\.hir\.(v\w+)", text)


def loops(text):
    return len(re.findall(r"scf\.(?:for|while)", text))


def parameter_types(text):
    """Of the kernel, with "memref" for a pointer."""
    signature = next(line for line in text.splitlines() if "hacc.entry" in line)
    return re.findall(r"%arg\d+: (\w+)", signature)
