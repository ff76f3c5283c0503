"""The command line of `--check` and `--profile`."""

import argparse
import json
import os
import shutil
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import NoReturn

from _torch_divv3_autoload import RECORDING
from torch_divv3._profiler import journal, json_report, supervisor, table
from torch_divv3._profiler.findings import Run

_TASKS = ("--check", "--profile")
_STARTUP = Path(__file__).with_name("startup")

_USAGE = """\
%(prog)s [--json FILE]
       %(prog)s --check [--json FILE] (script | -m module | command) [argument ...]
       %(prog)s --profile [--json FILE] (script | -m module | command) [argument ...]"""


def parser() -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(
        "python -m torch_divv3",
        _USAGE,
        "Shows what is installed, checks it and races it against PyTorch. "
        "With --check or --profile, it examines a program of yours instead.",
        allow_abbrev=False,
    )
    task = made.add_mutually_exclusive_group()
    task.add_argument(
        "--check",
        action="store_true",
        help="run the program, and compare its divisions with the right values; "
        "the exit status is 1 if one was wrong",
    )
    task.add_argument(
        "--profile",
        action="store_true",
        help="run the program, time its divisions, and say whether accelerate() or exact() "
        "would help it",
    )
    made.add_argument(
        "--json", metavar="FILE", type=_file_to_write, help="also write the findings to FILE"
    )
    return made


def _file_to_write(name: str) -> Path:
    """Refuses a bad one at once, since a run may take hours."""
    path = Path(name)
    if path.is_dir() or not os.access(path if path.exists() else f"{path.parent}/", os.W_OK):
        raise argparse.ArgumentTypeError(f"cannot write to {name!r}")
    return path


def run_before_torch_is_imported() -> None:
    """Python imports the package before its __main__, and the command would wait for torch."""
    if sys.argv[:1] == ["-m"] and sys.orig_argv[-len(sys.argv)] == "torch_divv3":
        run_if_asked(interpreter_options=sys.orig_argv[1 : -len(sys.argv)])


def run_if_asked(interpreter_options: list[str]) -> None:
    """Exits, unless the command line asks for neither task. The options end in the `-m`."""
    ours, program = _split(sys.argv[1:])
    if not any(task in ours for task in _TASKS):
        return
    options = parser().parse_args(ours)
    flags = [*interpreter_options[:-1], *(last[:-1] for last in interpreter_options[-1:])]
    command = _command(program, [flag for flag in flags if flag != "-"])
    _run(command, program, "check" if options.check else "profile", options.json)


def _split(arguments: list[str]) -> tuple[list[str], list[str]]:
    """argparse would take the program's options for ours, and eat a `--` among them."""
    end = 0
    while end < len(arguments) and arguments[end].startswith(("--", "-h")):
        if arguments[end] == "--":
            return arguments[:end], arguments[end + 1 :]
        end += 2 if arguments[end] == "--json" else 1
    return arguments[:end], arguments[end:]


def _command(program: list[str], flags: list[str]) -> list[str]:
    is_module = program[:1] == ["-m"]
    if not program[is_module:]:
        parser().error("give a script, a module or a command to run")
    target = program[is_module]
    if is_module:
        if target.startswith(".") or not find_spec(target.partition(".")[0]):
            parser().error(f"there is no module {target!r}")
    elif shutil.which(target) and not target.endswith(".py"):
        return program
    elif not os.path.isfile(target):
        parser().error(f"there is no script or command {target!r}")
    return [sys.executable, *flags, *program]


def _run(command: list[str], program: list[str], task: str, json_file: Path | None) -> NoReturn:
    with tempfile.TemporaryDirectory(prefix="torch_divv3_", ignore_cleanup_errors=True) as folder:
        paths = filter(None, [str(_STARTUP), os.environ.get("PYTHONPATH")])
        variables = {RECORDING: f"{task}:{folder}", "PYTHONPATH": os.pathsep.join(paths)}
        programs_status = supervisor.run(command, os.environ | variables)
        run = Run(journal.read_all(Path(folder)))
    status = programs_status or (_status_of_check(run) if task == "check" else 0)
    if json_file:
        report = json_report.describe(run, task, program, programs_status)
        json_file.write_text(json.dumps(report, indent=2) + "\n")
    lines = table.of_check(run, programs_status) if task == "check" else table.of_profile(run)
    print(*lines, sep="\n", file=sys.stderr, flush=True)
    supervisor.exit_with(status)


def _status_of_check(run: Run) -> int:
    """An installation that cannot check anything must not pass."""
    return 2 if run.could_follow_nothing else int(run.has_wrong_values)


def record_if_asked() -> None:
    """For the program's own processes, once they have imported torch."""
    if setting := os.environ.get(RECORDING):
        from torch_divv3._profiler import recorder

        recorder.start(setting)
