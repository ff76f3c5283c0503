"""Importing the package, its public surface, and `python -m torch_divv3`."""

# ruff: noqa: E501  (the schemas are long)
from pathlib import Path

import torch
from expecttest import assert_expected_inline
from processes import python, run_python

import torch_divv3
from torch_divv3 import __main__
from torch_divv3._self_check import values


def test_the_schemas_which_exported_programs_hold():
    known = torch._C._dispatch_get_all_op_names()
    ours = {name for name in known if name.startswith(("cann::", "torch_divv3::"))}
    names = sorted(ours - {"torch_divv3::decomposition"})
    schemas = [torch._C._get_schema(*name.partition(".")[::2]) for name in names]
    assert_expected_inline(
        "\n".join(map(str, schemas)),
        """\
cann::div_v3(Tensor self, Tensor other, int mode=0) -> Tensor
cann::div_v3.Scalar(Tensor self, Scalar other, int mode=0) -> Tensor
cann::div_v3.Scalar_out(Tensor self, Scalar other, int mode=0, *, Tensor(a!) out) -> Tensor(a!)
cann::div_v3.out(Tensor self, Tensor other, int mode=0, *, Tensor(a!) out) -> Tensor(a!)
cann::div_v3_(Tensor(a!) self, Tensor other, int mode=0) -> Tensor(a!)
cann::div_v3_.Scalar(Tensor(a!) self, Scalar other, int mode=0) -> Tensor(a!)
cann::greater(Tensor self, Tensor other) -> Tensor
cann::greater.Scalar(Tensor self, Scalar other) -> Tensor
cann::greater.Scalar_out(Tensor self, Scalar other, *, Tensor(a!) out) -> Tensor(a!)
cann::greater.out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
cann::real_div(Tensor self, Tensor other) -> Tensor
cann::real_div.Scalar(Tensor self, Scalar other) -> Tensor
cann::real_div.Scalar_out(Tensor self, Scalar other, *, Tensor(a!) out) -> Tensor(a!)
cann::real_div.out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
cann::reshape(Tensor(a) self, SymInt[] shape) -> Tensor(a)
torch_divv3::accelerated(Tensor self, Tensor other, int mode) -> Tensor
torch_divv3::accelerated.Scalar(Tensor self, Scalar other, int mode) -> Tensor
torch_divv3::accelerated.Scalar_Tensor(Scalar self, Tensor other, int mode) -> Tensor
torch_divv3::corrected(Tensor self, Tensor other, int mode) -> Tensor
torch_divv3::corrected.Scalar(Tensor self, Scalar other, int mode) -> Tensor
torch_divv3::corrected.Scalar_Tensor(Scalar self, Tensor other, int mode) -> Tensor
torch_divv3::div(Tensor self, Tensor other, int mode) -> Tensor
torch_divv3::div.Scalar(Tensor self, Scalar other, int mode) -> Tensor
torch_divv3::div.Scalar_Tensor(Scalar self, Tensor other, int mode) -> Tensor
torch_divv3::div.Scalar_Tensor_out(Scalar self, Tensor other, int mode, *, Tensor(a!) out) -> Tensor(a!)
torch_divv3::div.Scalar_out(Tensor self, Scalar other, int mode, *, Tensor(a!) out) -> Tensor(a!)
torch_divv3::div.out(Tensor self, Tensor other, int mode, *, Tensor(a!) out) -> Tensor(a!)
torch_divv3::div_no_nan(Tensor self, Tensor other) -> Tensor
torch_divv3::div_no_nan.Scalar(Tensor self, Scalar other) -> Tensor
torch_divv3::div_no_nan.Scalar_Tensor(Scalar self, Tensor other) -> Tensor
torch_divv3::div_no_nan.Scalar_Tensor_out(Scalar self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
torch_divv3::div_no_nan.Scalar_out(Tensor self, Scalar other, *, Tensor(a!) out) -> Tensor(a!)
torch_divv3::div_no_nan.out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
torch_divv3::divmod(Tensor self, Tensor other) -> (Tensor, Tensor)
torch_divv3::divmod.Scalar(Tensor self, Scalar other) -> (Tensor, Tensor)
torch_divv3::divmod.Scalar_Tensor(Scalar self, Tensor other) -> (Tensor, Tensor)
torch_divv3::fmod(Tensor self, Tensor other) -> Tensor
torch_divv3::fmod.Scalar(Tensor self, Scalar other) -> Tensor
torch_divv3::fmod.Scalar_Tensor(Scalar self, Tensor other) -> Tensor
torch_divv3::fmod.Scalar_Tensor_out(Scalar self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
torch_divv3::fmod.Scalar_out(Tensor self, Scalar other, *, Tensor(a!) out) -> Tensor(a!)
torch_divv3::fmod.out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
torch_divv3::quotient_gradients(Tensor grad, Tensor dividend, Tensor divisor, bool for_dividend) -> (Tensor, Tensor)
torch_divv3::remainder(Tensor self, Tensor other) -> Tensor
torch_divv3::remainder.Scalar(Tensor self, Scalar other) -> Tensor
torch_divv3::remainder.Scalar_Tensor(Scalar self, Tensor other) -> Tensor
torch_divv3::remainder.Scalar_Tensor_out(Scalar self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
torch_divv3::remainder.Scalar_out(Tensor self, Scalar other, *, Tensor(a!) out) -> Tensor(a!)
torch_divv3::remainder.out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
torch_divv3::unravel_index(Tensor indices, SymInt[] shape) -> Tensor[]
torch_divv3::with_numbers(Tensor self, Tensor other, str name, int mode, bool self_is_number, bool other_is_number) -> Tensor[]
torch_divv3::with_numbers_single(Tensor self, Tensor other, str name, int mode, bool self_is_number, bool other_is_number) -> Tensor""",
    )


def test_importing_loads_no_compiler_and_accelerates_nothing():
    printed = run_python(
        """
        import sys, torch, torch_divv3
        torch_divv3.div_v3(torch.ones(3), 2), torch_divv3.div(3, torch.ones(3))
        torch.ones(3) // 2
        heavy = ("torch._dynamo", "torch._inductor", "torch.distributed.tensor", "sympy", "onnx")
        taken = torch_divv3._C.calls_taken(torch_divv3._C.Switch.accelerate)
        print([name for name in heavy if name in sys.modules], taken)
        """
    )
    assert printed == "[] 0\n"


def test_one_openmp_runtime_runs_the_kernels_on_several_threads():
    printed = run_python(
        """
        import os, torch, torch_divv3
        x = torch.empty(2**20)
        torch.set_num_threads(3)
        before = len(os.listdir("/proc/self/task"))
        torch_divv3.div_v3(x, x)
        paths = {line.split()[-1] for line in open("/proc/self/maps")}
        runtimes = [p for p in paths if any(n in p for n in ("libgomp", "libiomp", "libomp"))]
        print(len(runtimes), len(os.listdir("/proc/self/task")) - before)
        """
    )
    assert printed == "1 2\n"


def test_huge_pages_are_asked_for_unless_switched_off():
    source = """
        import os, re, torch
        os.dup2(1, 2)
        import torch_divv3
        result = torch_divv3.div_v3(torch.ones(1).expand(2**24), 2)
        middle = result.data_ptr() + result.nbytes // 2
        areas = open("/proc/self/smaps").read()
        for low, high, flags in re.findall(r"(?ms)^(\\w+)-(\\w+) .*?^VmFlags:(.*?)$", areas):
            if int(low, 16) <= middle < int(high, 16):
                print("hg" in flags)
    """
    kernel_has_them = Path("/sys/kernel/mm/transparent_hugepage/defrag").exists()
    assert run_python(source, forked=True) == f"{kernel_has_them}\n"
    for off in ("0", " Off"):
        assert run_python(source, TORCH_DIVV3_HUGE_PAGES=off, forked=True) == "False\n"
    printed = run_python(source, TORCH_DIVV3_HUGE_PAGES="never", forked=True)
    assert printed.count("is 'never', so it stays on") == 1
    assert printed.endswith(f"{kernel_has_them}\n")


def test_the_command():
    printed = python("-m", "torch_divv3")
    assert printed.startswith(f"torch_divv3 {torch_divv3.__version__}, ")
    assert f"CPU kernels: {torch_divv3.cpu_capability()}" in printed
    assert "(floor) [3.0, -4.0]" in printed
    assert "arithmetic: passed" in printed
    assert printed.count("times as fast") == 5


def test_the_command_explains_itself_without_running():
    printed = python("-m", "torch_divv3", "--help", forked=True)
    assert printed.startswith("usage: python -m torch_divv3")
    assert "times as fast" not in printed


def test_the_command_fails_on_a_wrong_bit(monkeypatch, capsys):
    def through_float32(x, y, mode):
        exact = torch_divv3.div_v3(x, y, mode)
        return exact.float().long() if x.dtype == torch.int64 else exact

    monkeypatch.setattr(values, "div_v3", through_float32)
    monkeypatch.setattr(__main__, "_show_race", lambda: None)
    assert __main__.main() == 1
    assert "16777217 and 1 gave 16777216, not 16777217" in capsys.readouterr().out
