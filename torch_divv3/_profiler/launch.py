"""Runs a program as `python` would, and reports when it has ended."""

import atexit
import builtins
import os
import runpy
import shutil
import sys
import tempfile
from pathlib import Path
from types import ModuleType

from torch_divv3._profiler import table
from torch_divv3._profiler.processes import Recording


def profile(target: str, arguments: list[str], is_module: bool) -> None:
    folder = Path(tempfile.mkdtemp(prefix="torch_divv3_profile_"))
    # So it runs after the program's threads, its own handlers and any traceback.
    atexit.register(_report, Recording(folder, os.getpid()), folder)
    sys.argv[:] = [target, *arguments]
    try:
        if is_module:
            runpy.run_module(target, {"__builtins__": builtins}, "__main__", alter_sys=True)
        else:
            _run_script(Path(target).absolute())
    except SystemExit:
        raise
    except BaseException as error:
        _show_without_our_frames(error)
        raise


def _run_script(path: Path) -> None:
    """runpy would give `sys.argv[0]` and `__file__` one spelling, where Python has two."""
    if not getattr(sys.flags, "safe_path", False):
        sys.path[0] = str(path.resolve().parent)
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(__file__=str(path), __builtins__=builtins, __annotations__={})
    exec(compile(path.read_bytes(), path, "exec"), vars(main))


def _show_without_our_frames(error: BaseException) -> None:
    """The error then goes on in silence, so that Python gives its exit status."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__name__") in (__name__, "runpy"):
        frames = frames.tb_next
    sys.excepthook(type(error), error.with_traceback(frames), frames)
    sys.excepthook = lambda *_: None


def _report(recording: Recording, folder: Path) -> None:
    if recording.is_in_main_process:
        print(*table.lines(recording.finish()), sep="\n", file=sys.__stderr__)
        shutil.rmtree(folder, ignore_errors=True)
