"""Fusion in processes of other instruction sets, and from an installed package."""

import shutil

from processes import ROOT, SLOWER_SETS, choosing, copy_build_files, python, run_python
from samples import each


@each("instruction_set", SLOWER_SETS)
def test_slower_instruction_sets(instruction_set, tmp_path):
    source = """
        import torch
        from compiling import *
        def everything(x, y, a, b):
            return every_rounding(x, y) + every_rounding(x, -7) + every_rounding(a, b)
        inputs = *hard_pairs(torch.int64), *hard_pairs(torch.float32)
        assert is_fused(assert_compiles_to_eager(everything, *inputs))
    """
    run_python(source, TORCHINDUCTOR_CACHE_DIR=str(tmp_path), **choosing(instruction_set))


def test_the_headers_of_an_installed_package(tmp_path):
    """The build is setup.py's own, but of an empty library, for which ours is then put."""
    source, installed = tmp_path / "source", tmp_path / "installed"
    shutil.copytree(ROOT / "csrc", source / "csrc", ignore=shutil.ignore_patterns("*.cpp"))
    shutil.copytree(
        ROOT / "torch_divv3", source / "torch_divv3", ignore=shutil.ignore_patterns("*.so")
    )
    copy_build_files(source)
    python("setup.py", "bdist_wheel", cwd=source)
    shutil.unpack_archive(next(source.glob("dist/*.whl")), installed, "zip")
    shutil.rmtree(source)
    assert (installed / "torch_divv3.pth").exists()
    for library in ROOT.glob("torch_divv3/_C.*.so"):
        shutil.copy(library, installed / "torch_divv3")
    program = f"""
        import torch, torch_divv3
        from compiling import assert_compiles_to_eager, is_fused
        assert torch_divv3.__file__.startswith({str(installed)!r})
        calls = assert_compiles_to_eager(lambda x: torch_divv3.divmod(x, 7), torch.arange(99))
        assert is_fused(calls)
    """
    run_python(program, cwd=installed)
