"""Runs Python in a fork of a process that has imported PyTorch and its compiler, and nothing else.

That saves seconds for each child. It does not serve a test of what happens as those are imported.
"""

import multiprocessing.forkserver
import os
import runpy
import subprocess
import sys
import tempfile
from unittest import mock


def run(arguments, cwd, environment, timeout):
    """As subprocess.run. `arguments` start with -c or -m."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["torch._inductor.compile_fx", "torch.distributed.tensor"])
    with mock.patch.dict(os.environ, TORCH_DEVICE_BACKEND_AUTOLOAD="0"):
        multiprocessing.forkserver.ensure_running()
    with tempfile.NamedTemporaryFile("r") as out, tempfile.NamedTemporaryFile("r") as err:
        child = context.Process(
            target=_main, args=(arguments, cwd, environment, out.name, err.name)
        )
        child.start()
        child.join(timeout)
        child.kill()
        return subprocess.CompletedProcess(arguments, child.exitcode, out.read(), err.read())


def _main(arguments, cwd, environment, *outputs):
    for descriptor, path in enumerate(outputs, start=1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND), descriptor)
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(cwd)
    sys.path.insert(0, str(cwd))
    sys.modules["torch"]._import_device_backends()
    option, *sys.argv = arguments
    if option == "-m":
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    else:
        exec(sys.argv[0], {"__name__": "__main__"})
