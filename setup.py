"""Builds the C++ libraries against the torch, and any torch_npu, that is installed."""

import os
import re
import runpy
import shutil
import site
import sys
from importlib.util import find_spec
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.egg_info import egg_info

# pip hides the environment from the build, but the library must fit the torch that is there.
if not find_spec("torch"):
    for folder in (*site.getsitepackages(), site.getusersitepackages()):
        site.addsitedir(folder)
if not find_spec("torch"):
    setup(setup_requires=["torch>=2.7.1"])  # the installer fetches it, and runs this again
    sys.exit("torch_divv3 is built against PyTorch. Install that first.")

# Otherwise torch imports an installed torch_npu, which needs CANN. Its files alone are enough here.
os.environ["TORCH_DEVICE_BACKEND_AUTOLOAD"] = "0"

import torch
from torch.utils.cpp_extension import BuildExtension, CppExtension, include_paths

SOURCES = Path("csrc")
TORCH_MINOR = ".".join(torch.__version__.split(".")[:2])
APART = ("npu", "inductor", "core")  # the folders of csrc that give the main library no unit
SHIPPED = ("inductor/*.h", "core/*.h", "cpu/arithmetic/*.h", "cpu/simd/*.h", "cpu/loops/float_*.h")
# By release of torch. From 2.10 on, every torch_npu serves.
OLDEST_TORCH_NPU = {"2.7": "2.7.1.post4", "2.8": "2.8.0.post4", "2.9": "2.9.0.post2"}

# These follow the user's flags, and undo -Ofast and -ffast-math with all its parts. In a link,
# those would add code that makes the whole process flush subnormals.
EXACT = ["-O2", "-fno-fast-math"]
LINK_FLAGS = [*EXACT, "-fno-unsafe-math-optimizations"]
# Other flags that change floating point. They are dropped, as no opposite suits every compiler.
INEXACT = re.compile(
    r"-f(cx-|complex-arithmetic|single-precision|denormal-fp|fp-model|fp-eval|[\w-]*vectorize)"
    r"|-m(fpmath|pc\d|daz-ftz)"
)
FLAGS = [
    *EXACT,
    "-g0",
    "-DNDEBUG",  # as in PyTorch's own build. CFLAGS replaces Python's flags, which have it.
    "-Wall",
    "-Wextra",
    "-Werror=switch",  # a case that a new arithmetic or derivative lacks
    *(f"-isystem{path}" for path in include_paths()),  # torch's warnings are not ours
    f"-idirafter{SOURCES.resolve() / 'transforms' / 'missing'}",
    "-fvisibility=hidden",
    # A small division is mostly calls, and these make them direct.
    "-fno-semantic-interposition",
    "-fno-plt",
    # Only written-out multiply-adds may fuse, or bits would differ between instruction sets.
    # GCC 12 fuses despite the first flag in loops that it vectorises itself.
    "-ffp-contract=off",
    "-fno-tree-vectorize",
    "-fopenmp-simd",  # the loops that are marked for it are vectorised all the same
]


def sources(folder: str) -> list[str]:
    """One unit for the whole folder, since PyTorch's headers take longer to read than our code.

    The kernels see none of those headers, and each has an instruction set of its own.
    """
    files = sorted((SOURCES / folder).rglob("*.cpp"))
    kernels = [path for path in files if path.parent.name == "kernels"]
    text = "".join(
        f'#include "{path.relative_to(SOURCES)}"\n' for path in files if path not in kernels
    )
    unit = Path("build", "units", f"{folder}.cpp")
    if not unit.exists() or unit.read_text() != text:
        unit.parent.mkdir(parents=True, exist_ok=True)
        unit.write_text(text)
    return [str(path) for path in (unit, *kernels)]


def extension(name: str, folders: list[str], *releases: str) -> Extension:
    # ninja does not watch system headers, but it compiles again when the command changes.
    built_for = " ".join([torch.__version__, torch.version.git_version, sys.version, *releases])
    return CppExtension(
        f"torch_divv3.{name}",
        [source for folder in folders for source in sources(folder)],
        include_dirs=[str(SOURCES.resolve())],
        define_macros=[("DIVV3_BUILT_FOR", re.sub(r"\W", "_", built_for))],
        extra_compile_args=list(FLAGS),
        extra_link_args=list(LINK_FLAGS),
    )


def check_release(found: str) -> None:
    """Stops the build unless this torch_npu exports what csrc/npu/op_plugin.h declares."""
    minor = ".".join(found.split(".")[:2])
    oldest = OLDEST_TORCH_NPU.get(TORCH_MINOR, f"{TORCH_MINOR}.0")
    if release_order(TORCH_MINOR) < release_order("2.7"):
        oldest = f"{OLDEST_TORCH_NPU['2.7']} (with torch 2.7.1)"
    elif minor == TORCH_MINOR and release_order(found) >= release_order(oldest):
        return
    raise SystemExit(
        f"torch_npu {found} is installed with torch {torch.__version__}, but torch_divv3 needs "
        f"torch_npu {oldest} or a later release for the same torch, and CANN 9.0 or later. "
        "Install that, or uninstall torch_npu to build for the CPU alone."
    )


def release_order(release: str) -> list[int]:
    """2.7.1.post4+git1a2b gives [2, 7, 1, 4]."""
    return [int(number) for number in re.findall(r"(?:^|\.|post)(\d+)", release.split("+")[0])]


def extensions() -> list[Extension]:
    main = extension(
        "_C", [path.name for path in sorted(SOURCES.iterdir()) if path.name not in APART]
    )
    if not (installed := find_spec("torch_npu")):
        return [main]
    torch_npu = Path(installed.origin).parent
    version = runpy.run_path(str(torch_npu / "version.py"))
    check_release(version["__version__"])
    npu = extension(
        "_C_npu", ["npu", "stamp"], version["__version__"], version.get("git_version", "")
    )
    for folder in ("include", "include/third_party/acl/inc"):  # ACL's headers are in one or both
        npu.extra_compile_args.append(f"-isystem{torch_npu / folder}")
    npu.library_dirs.append(str(torch_npu / "lib"))
    npu.libraries.append("torch_npu")
    return [main, npu]


class Build(BuildExtension):
    def build_extensions(self) -> None:
        for name in self.compiler.executables:
            if command := getattr(self.compiler, name, None):
                setattr(self.compiler, name, [word for word in command if not INEXACT.match(word)])
        super().build_extensions()

    def build_extension(self, extension: Extension) -> None:
        if extension.name == "torch_divv3._C_npu":  # it calls the checks in the main library
            main = Path(self.get_ext_fullpath("torch_divv3._C"))
            extension.extra_link_args += [
                f"-L{main.parent}",
                f"-l:{main.name}",
                "-Wl,-rpath,$ORIGIN",
            ]
        super().build_extension(extension)

    def run(self) -> None:
        # An earlier build may have had another torch or torch_npu. Without ninja, setuptools would
        # keep its libraries, and with it the wheel would still get a leftover NPU library.
        for library in Path(self.build_lib, "torch_divv3").glob("*.so"):
            library.unlink()
        super().run()
        # Python started in this folder imports the sources even once the package is installed.
        self.copy_extensions_to_source()
        shutil.copy("torch_divv3.pth", self.build_lib)
        # Inductor's kernels are compiled from these. In this folder they are read in place.
        for header in (path for pattern in SHIPPED for path in SOURCES.glob(pattern)):
            target = Path(self.build_lib, "torch_divv3", "include", header.relative_to(SOURCES))
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(header, target)


class Metadata(egg_info):
    def run(self) -> None:
        if "sdist" not in self.distribution.commands:
            metadata = self.distribution.metadata
            metadata.install_requires = [*metadata.install_requires, f"torch=={TORCH_MINOR}.*"]
        super().run()


setup(ext_modules=extensions(), cmdclass={"build_ext": Build, "egg_info": Metadata})
