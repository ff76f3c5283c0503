"""Builds the C++ library against the torch that is importable here."""

from pathlib import Path

import torch
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CppExtension, include_paths

SOURCES = Path("csrc")
TORCH_MINOR = ".".join(torch.__version__.split(".")[:2])

FLAGS = [
    "-O2",
    "-g0",
    "-Wall",
    "-Wextra",
    *(f"-isystem{path}" for path in include_paths()),  # torch's warnings are not ours
    f"-idirafter{SOURCES.resolve() / 'autograd' / 'missing'}",
    "-fvisibility=hidden",
    # Only written-out multiply-adds may fuse, or bits would differ between instruction sets.
    # GCC 12 fuses despite the first flag in loops that it vectorises itself.
    "-ffp-contract=off",
    "-fno-tree-vectorize",
    # For at::parallel_for. It is not a link flag, so the one OpenMP runtime is torch's.
    "-fopenmp",
]


def sources(*folders: str) -> list[str]:
    return sorted(str(path) for folder in folders for path in (SOURCES / folder).rglob("*.cpp"))


def extension(name: str, folders: list[str]) -> CppExtension:
    return CppExtension(
        f"torch_divv3.{name}",
        sources(*folders),
        depends=[str(path) for path in SOURCES.rglob("*.h")],
        include_dirs=[str(SOURCES.resolve())],
        extra_compile_args=list(FLAGS),
    )


class Build(BuildExtension):
    """Also records the torch version, which the package checks before it loads the library."""

    def run(self) -> None:
        super().run()
        package = Path(self.get_ext_fullpath("torch_divv3._C")).parent
        (package / "_build_info.py").write_text(f'TORCH_VERSION = "{torch.__version__}"\n')


setup(
    install_requires=[f"torch=={TORCH_MINOR}.*", "numpy"],
    ext_modules=[extension("_C", ["ops", "autograd", "cpu", "portable", "python"])],
    cmdclass={"build_ext": Build},
)
