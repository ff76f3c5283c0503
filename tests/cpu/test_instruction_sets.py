"""Repeats the tests marked `kernels` under each other instruction set of this kind of processor."""

import os
import platform
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
import samples
import torch
from oracle import assert_same
from processes import ROOT, SLOWER_SETS, choosing, copy_of_the_project, run_kernel_tests, run_python
from torch.utils.cpp_extension import library_paths

import torch_divv3
from torch_divv3 import div_v3

each_slower_set = pytest.mark.parametrize("name", SLOWER_SETS)


def test_the_kernels_are_as_wide_as_pytorchs():
    pytorchs = torch.backends.cpu.get_cpu_capability().lower()
    if platform.machine() == "aarch64" and "ATEN_CPU_CAPABILITY" not in os.environ:
        pytorchs = "neon"
    assert torch_divv3.cpu_capability() == pytorchs.replace("default", "scalar")


@each_slower_set
def test_the_kernel_tests_pass(name):
    run_kernel_tests(ROOT, **choosing(name))


@pytest.mark.skipif(torch_divv3.cpu_capability() != "avx2", reason="it stands in for AVX-512")
def test_the_kernel_tests_pass_on_a_model_of_avx512(tmp_path):
    project = copy_of_the_project(tmp_path)
    temp = ROOT / "build" / f"temp.{sysconfig.get_platform()}-{sys.implementation.cache_tag}"
    units = [temp / "build" / "units" / f"{part.name}.o" for part in (ROOT / "csrc").iterdir()]
    kernels = (temp / "csrc" / "cpu" / "kernels").glob("*.o")
    objects = [o for o in (*units, *kernels) if o.exists() and o.stem not in ("npu", "avx2")]
    flags = "-std=c++20 -O1 -fPIC -shared -fvisibility=hidden -ffp-contract=off -mavx2 -mfma -mf16c"
    libraries = [f"-L{library_paths()[0]}", "-lc10", "-ltorch", "-ltorch_cpu", "-ltorch_python"]
    library = project / "torch_divv3" / Path(torch_divv3._C.__file__).name
    model = Path(__file__).with_name("avx512_on_avx2.cpp")
    command = ["g++", *flags.split(), "-w", "-Wno-psabi", f"-I{ROOT / 'csrc'}", model, *objects]
    subprocess.run([*command, *libraries, "-o", library], check=True)
    assert (
        run_python("import torch_divv3 as d; print(d.cpu_capability())", cwd=project) == "avx512\n"
    )
    run_kernel_tests(project)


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
