"""Runs a program as a child process, so that its user notices no process in between."""

import ctypes
import os
import signal
import subprocess
import sys
from typing import NoReturn

_FORWARDED = (
    *(signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM),
    *(signal.SIGUSR1, signal.SIGUSR2),
)
_PR_SET_PDEATHSIG = 1
_SECONDS_TO_DIE = 0.25


def run(command: list[str], environment: dict[str, str]) -> int:
    """Gives the program's exit status, or minus the signal that killed it."""
    prctl = ctypes.CDLL(None).prctl
    program = subprocess.Popen(
        command,
        env=environment,
        close_fds=False,
        preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGKILL),  # which we cannot forward
    )
    witness = _witness(command)

    def forward(number: int, frame: object) -> None:
        nonlocal witness
        try:
            witness.wait(_SECONDS_TO_DIE)
            witness = _witness(command)
        except subprocess.TimeoutExpired:
            program.send_signal(number)

    for number in _FORWARDED:
        signal.signal(number, forward)
    return program.wait()


def _witness(command: list[str]) -> "subprocess.Popen[bytes]":
    """Ctrl-C, `killpg` and `pkill` reach the program themselves, and a second signal would cut its
    clean-up short. They also kill this idle process, which a signal to us alone does not."""
    return subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", "input()", *command],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )


def exit_with(status: int) -> NoReturn:
    """A negative status is a signal. A shell tells that from an exit, and ends its loop."""
    if status < 0:
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    sys.exit(status)
