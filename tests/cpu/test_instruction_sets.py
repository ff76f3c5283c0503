"""Repeats the tests marked `kernels` under each slower instruction set that this machine has."""

import os
import platform
import re
import subprocess

import pytest
import samples
import torch
from oracle import assert_same
from processes import ROOT, SLOWER_SETS, choosing, python, run_python

import torch_divv3
from torch_divv3 import div_v3

MARK = re.compile(r"mark\.kernels")
each_slower_set = pytest.mark.parametrize("name", SLOWER_SETS)


def test_the_kernels_are_as_wide_as_pytorchs():
    pytorchs = torch.backends.cpu.get_cpu_capability().lower()
    if platform.machine() == "aarch64" and "ATEN_CPU_CAPABILITY" not in os.environ:
        pytorchs = "neon"
    assert torch_divv3.cpu_capability() == pytorchs.replace("default", "scalar")


@each_slower_set
def test_the_kernel_tests_pass(name):
    files = [path for path in ROOT.glob("tests/*/test_*.py") if MARK.search(path.read_text())]
    options = "-q", "-m", "kernels", "-k", "not decomposition", "-p", "no:cacheprovider"
    python("-m", "pytest", *options, *files, **choosing(name))


@each_slower_set
def test_complex_quotients_have_the_same_bits(name, tmp_path):
    source = f"""
        import samples, torch, torch_divv3
        results = [torch_divv3.div_v3(*samples.complex_operands(d)) for d in samples.COMPLEX]
        torch.save(results, {str(tmp_path / "results")!r})
        print(torch_divv3.cpu_capability())
    """
    assert run_python(source, **choosing(name)).strip() == name
    for dtype, theirs in zip(samples.COMPLEX, torch.load(tmp_path / "results"), strict=True):
        assert_same(div_v3(*samples.complex_operands(dtype)), theirs)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86 has several sets")
def test_no_wide_instruction_is_in_a_function_that_the_linker_could_share():
    command = ["objdump", "--disassemble", "--demangle", "--no-show-raw-insn"]
    listing = subprocess.check_output([*command, torch_divv3._C.__file__], text=True)
    functions = re.split(r"^[0-9a-f]+ <(.*)>:$", listing, flags=re.MULTILINE)[1:]
    wide = [
        name
        for name, code in zip(functions[::2], functions[1::2], strict=True)
        if re.search(r"\tv[a-z]\w+ .*%[xyz]mm", code)
    ]
    assert wide
    assert [name for name in wide if "::(anonymous namespace)::" not in name] == []
