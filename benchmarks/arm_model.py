"""Cycles for each element of the integer kernels on Arm cores, by LLVM's models. Not a timing.

qemu lists the instructions that the built kernel executes on a row, and llvm-mca estimates their
cycles. The figure is the difference between two lengths of row, which leaves out the set-up.
"""

import itertools
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).parent.parent
# LLVM's name for each core, and a processor of qemu's on which the kernels take the same paths.
CORES = {
    "Kunpeng 920": ("tsv110", "cortex-a76"),
    "Neoverse N1": ("neoverse-n1", "cortex-a76"),
    "Neoverse V1": ("neoverse-v1", "cortex-a76"),
    "Neoverse V2": ("neoverse-v2", "max"),
}
# With the element's name in csrc/core/dtypes.h, and the bits of the operands' sizes.
OPERANDS = {
    "int8": ("Char", 7),
    "uint8": ("Byte", 8),
    "int16": ("Short", 15),
    "uint16": ("UInt16", 16),
    "int32": ("Int", 31),
    "uint32": ("UInt32", 32),
    "int64": ("Long", 63),
    "uint64": ("UInt64", 64),
    "small int64": ("Long", 30),
}
ARITHMETICS = ("Trunc", "Floor", "Ceil", "Nearest", "Remainder", "Fmod", "DivMod")
LAYOUTS = ("by a tensor", "by one divisor", "one dividend")
SHORT_ROW = 128  # as in arm_model.cpp
MOST_CYCLES_BY_ONE_INT64 = 4.5  # on the Kunpeng 920


def output_of(*command: str | Path, **options: object) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def build(program: Path) -> None:
    """Links the very object that `make test-arm` puts into the library."""
    link = 'g++ -std=c++17 -O2 -fno-tree-vectorize -static -Icsrc "$@" $(find build -name neon.o)'
    script = f"make build >&2 && {link}"
    output_of(
        ROOT / "tests/arm/run", "sh", "-c", script, "-", "benchmarks/arm_model.cpp", "-o", program
    )


def instructions_by_address(program: Path) -> dict[int, str]:
    listing = output_of("llvm-objdump-19", "--disassemble", "--no-show-raw-insn", program)
    # A trace needs no targets, and llvm-mca would give each call a hundred cycles.
    listing = re.sub(r"\tbl(r?)\t", r"\tb\1\t", re.sub(r"0x\w+ <.*", ".", listing))
    listing = listing.replace("\tret\n", "\tbr\tx30\n")
    return {int(at, 16): text for at, text in re.findall(r"(?m)^ +(\w+): +\t(.*)", listing)}


def traces(program: Path, instructions: dict[int, str], cpu: str, *arguments: str) -> list[str]:
    log = program.with_suffix(".log")
    one_by_one = {**os.environ, "QEMU_SINGLESTEP": "1", "QEMU_ONE_INSN_PER_TB": "1"}  # old, new
    options = "-cpu", cpu, "-d", "exec,nochain", "-D", log
    output_of("qemu-aarch64", *options, program, *arguments, env=one_by_one)
    addresses = re.findall(r"\[\w+/(\w+)/", log.read_text())
    return "\n".join(instructions[int(at, 16)] for at in addresses).split("yield")[1::2]


def cycles(runs: list[str], core: str) -> tuple[float, float]:
    """Ours and the plain loop's, for each element."""
    regions = "".join(f"# LLVM-MCA-BEGIN\n{run}\n# LLVM-MCA-END\n" for run in runs)
    options = "-mtriple=aarch64", f"-mcpu={core}", "-iterations=1", "-all-views=0", "-summary-view"
    report = output_of("llvm-mca-19", *options, input=regions)
    ours, plain, ours_long, plain_long = map(int, re.findall(r"Total Cycles: +(\d+)", report))
    return (ours_long - ours) / SHORT_ROW, (plain_long - plain) / SHORT_ROW


def rows(program: Path, match: str) -> Iterator[list[str]]:
    instructions = instructions_by_address(program)
    for operands, layout, arithmetic in itertools.product(OPERANDS, LAYOUTS, ARITHMETICS):
        name, (element, bits) = f"{operands} {arithmetic.lower()}, {layout}", OPERANDS[operands]
        if not re.search(match, name):
            continue
        arguments = element, arithmetic, layout, str(bits)
        cpus = {cpu for _, cpu in CORES.values()}
        runs = {cpu: traces(program, instructions, cpu, *arguments) for cpu in cpus}
        figures, missed = [], []
        for title, (core, cpu) in CORES.items():
            ours, plain = (round(figure, 1) for figure in cycles(runs[cpu], core))
            is_capped = (core, element, layout) == ("tsv110", "Long", "by one divisor")
            figures += [str(ours), str(plain)]
            if ours > plain or (is_capped and ours > MOST_CYCLES_BY_ONE_INT64):
                missed.append(title)
        yield [name, *figures, ", ".join(missed)]


def report(match: str) -> None:
    print(
        "Cycles for each element by LLVM's models, each beside a plain scalar loop's. No timing.\n"
    )
    headings = ["case", *(name for core in CORES for name in (core, "plain")), "missed on"]
    with tempfile.TemporaryDirectory() as folder:
        build(program := Path(folder, "arm_model"))
        for row in itertools.chain([headings, ["---"] * len(headings)], rows(program, match)):
            print("|", " | ".join(row), "|", flush=True)
