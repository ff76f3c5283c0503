"""A program runs under the command as it does alone, and all its processes give one report."""

import os
import signal
import subprocess
import sys

from reports import CHECK, PROFILE
from samples import each

WRONG = "torch.tensor([16777222.0]) // 3"


@each("task", {"check": CHECK, "profile": PROFILE})
@each("command", {"script": ["program.py"], "module": ["-m", "program"]})
def test_the_program_sees_what_python_shows_it(programs, monkeypatch, task, command):
    monkeypatch.setenv("PYTHONPATH", str(programs.folder), prepend=":")
    programs.write("print('my own')", "sitecustomize.py")
    source = """
        import sys, __main__
        print(sys.argv, __file__, sys.path, __name__, __main__.sys is sys, sys.flags)
        print(type(__builtins__), "torch" in sys.modules)
        sys.exit(3)
    """
    arguments = [*command, "--help", "--json", "--", "-m", "two words"]
    finished = programs.run(source, "-O", *task, *arguments)
    alone = programs.run(source, "-O", *arguments).stdout
    assert (finished.returncode, finished.stdout) == (3, "my own\n" + alone)
    assert "Nothing was checked: no process of the program imported torch." in finished.stderr


@each(
    "ending, status",
    [("{}[0]", 1), ("sys.exit(7)", 7), ("os._exit(0)", 1), ("os.kill(os.getpid(), 9)", -9)],
)
def test_the_report_follows_any_ending(programs, ending, status):
    checked = programs.check(f"import os, sys, torch\n{WRONG}\n{ending}")
    assert (checked.status, checked.counts()) == (status, {2: {"wrong": 1}})
    assert checked.text.count("File ") == (ending == "{}[0]")


def stopped(programs, source, stop):
    programs.write(source)
    command = [sys.executable, *CHECK, "--json", "report.json", "program.py"]
    options = {"stdout": subprocess.PIPE, "text": True, "start_new_session": True}
    # A job in the background inherits the order to ignore Ctrl-C.
    options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, cwd=programs.folder, **options) as job:
        assert job.stdout.readline() == "ready\n"
        stop(job.pid)
        return job.stdout.read(), job.wait()


def test_a_server_and_its_subprocess_report_after_sigterm(programs):
    source = f"""
        import subprocess, sys, time, torch
        {WRONG}
        if len(sys.argv) == 1:
            worker = subprocess.Popen([sys.executable, __file__, "worker"], stdin=-1, stdout=-1)
            worker.stdout.readline()
        print("ready", flush=True)
        time.sleep(99) if len(sys.argv) == 1 else sys.stdin.read()
    """
    _, status = stopped(programs, source, lambda pid: os.kill(pid, signal.SIGTERM))
    report = programs.report()
    assert status == report["program_status"] == -signal.SIGTERM
    assert (report["processes"], report["totals"]["wrong"]) == (2, 2)


@each("kill", {"the command": os.kill, "its group": os.killpg})
def test_ctrl_c_reaches_the_program_once(programs, kill):
    source = f"""
        import time, torch
        try:
            print("ready", flush=True)
            time.sleep(99)
        except KeyboardInterrupt:
            time.sleep(1)
            print({WRONG})
    """
    printed, status = stopped(programs, source, lambda pid: kill(pid, signal.SIGINT))
    assert (printed, status) == ("tensor([5592406.])\n", 1)


def test_killing_the_command_kills_the_program(programs):
    source = "import time; print('ready', flush=True); time.sleep(20); print('alive')"
    assert stopped(programs, source, lambda pid: os.kill(pid, 9)) == ("", -9)


def test_forked_and_spawned_workers_count(programs, monkeypatch):
    monkeypatch.setenv("TORCH_DEVICE_BACKEND_AUTOLOAD", "0")
    source = """
        import torch
        from torch.utils.data import DataLoader
        def collate(batch):
            return torch.tensor(batch) % 2
        if __name__ == "__main__":
            torch.ones(2) // 2
            for context, stay in (("fork", False), ("fork", True), ("spawn", False)):
                options = {"multiprocessing_context": context, "persistent_workers": stay}
                loader = DataLoader(range(5), collate_fn=collate, num_workers=1, **options)
                assert len(list(loader)) == 5
            with torch.multiprocessing.Pool(2) as pool:  # which ends by killing its workers
                pool.map(collate, [[1]] * 5)
    """
    rows = programs.check(source, task=PROFILE).report["rows"]
    assert {row["place"]["line"]: row["calls"] for row in rows} == {4: 20, 6: 1}


def test_torchruns_ranks_give_one_report(programs):
    launch = "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"
    checked = programs.check(f"import torch; {WRONG}", *launch, "--master-port=0", "program.py")
    assert (checked.status, checked.counts()) == (1, {1: {"wrong": 2}})
    assert checked.text.count("torch_divv3: ") == 1


def test_a_suite_that_passes_fails_the_check(programs):
    checked = programs.check(f"import torch\ndef test(): {WRONG}", "-m", "pytest", "program.py")
    assert "1 passed" in checked.printed
    assert (checked.status, checked.counts()) == (1, {2: {"wrong": 1}})


def test_a_command_on_the_path_is_followed(programs):
    checked = programs.check(f"import torch; {WRONG}", "sh", "-c", f"{sys.executable} program.py")
    assert checked.counts() == {1: {"wrong": 1}}


def test_an_installation_that_cannot_load_does_not_pass(programs):
    checked = programs.check("import sys; sys.modules['torch_divv3._C'] = None; import torch")
    assert (checked.status, checked.report["verdict"]) == (2, "incomplete")
    assert "it could not load torch_divv3" in checked.text


@each(
    "arguments, cause",
    [
        (["absent.py"], "there is no script or command 'absent.py'"),
        (["-m", "absent"], "there is no module 'absent'"),
        ([], "give a script"),
        (["--json", "absent/report.json", "program.py"], "cannot write to 'absent/report.json'"),
        (["--profile", "program.py"], "not allowed with"),
    ],
)
def test_a_bad_command_line_is_named(programs, arguments, cause):
    finished = programs.run("print('ran')", *CHECK, *arguments)
    assert (finished.returncode, finished.stdout) == (2, "") and cause in finished.stderr
