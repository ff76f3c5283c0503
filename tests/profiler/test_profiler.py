import re
import signal
import subprocess
import sys
import textwrap

import pytest
import torch
from processes import CHILD_LIMIT, ROOT
from samples import each

from torch_divv3._profiler import places, table
from torch_divv3._profiler.places import Place
from torch_divv3._profiler.recorder import Findings, Recorder, Site, Sums

TITLE = "\ntorch_divv3: the lines that divide"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))

    def run(source, *command):
        (tmp_path / "program.py").write_text(textwrap.dedent(source).lstrip())
        options = {"cwd": tmp_path, "capture_output": True, "text": True, "timeout": CHILD_LIMIT}
        return subprocess.run([sys.executable, *command], **options)

    return run


PROFILE = "-m", "torch_divv3", "--profile"


def row_of(report, line):
    """With the remarks below it."""
    return re.search(rf"^{re.escape(line)} .*(\n    .*)*", report, flags=re.MULTILINE)[0]


def test_rows_reasons_and_unchanged_results(run):
    source = """
        import torch
        x, f = torch.arange(300_000), torch.full((67,), 1e38)
        for _ in range(20):
            x //= 2
        f / 3
        torch.unravel_index(x[:9], (9, 9))
        x.int()[:5] % 2**40 if x[-1] else torch.ones(5).cfloat() / torch.ones(5)
        print(x.sum(), (f % 1e-3).isnan().sum(), x._version)
        try:
            x % 0
        except RuntimeError as error:
            print(error)
        torch.compile(lambda x: x + 1, backend="eager")(x)
        torch.ones(3, requires_grad=True).log().sum().backward()
    """
    finished = run(source, *PROFILE, "program.py")
    assert (finished.returncode, finished.stdout) == (0, run(source, "program.py").stdout)
    lines = finished.stderr[finished.stderr.index(TITLE) :].splitlines()
    assert max(map(len, lines)) <= 100
    assert re.match(
        r"program.py:4 +// +int64, scalar +300000 +20 +[\d.]+ ms +[\d.]+ .s +cpu$", lines[3]
    )
    assert "left to PyTorch: it is as quick here" in row_of(finished.stderr, "program.py:5")
    assert re.search(r"functional.py:\d+ .*\n    called from program.py:6", finished.stderr)
    assert "left to PyTorch:" in row_of(finished.stderr, "program.py:7")
    assert "called from program.py:14" in row_of(finished.stderr, "a backward pass")
    assert "torch.compile" in lines[-2] and lines[-1].startswith("Division is ")


@each("command", {"script": ["program.py"], "module": ["-m", "program"]})
def test_the_program_sees_what_python_shows_it(run, command):
    source = """
        import sys, __main__
        print(sys.argv, __file__, sys.path[0], __name__, __main__.sys is sys)
        print(type(__builtins__))
        sys.exit(3)
    """
    arguments = [*command, "--help", "--json", "-m", "two words"]
    finished = run(source, *PROFILE, *arguments)
    assert (finished.returncode, finished.stdout) == (3, run(source, *arguments).stdout)
    assert finished.stderr.endswith("will not help.\n")


@each("ending, status", [("{}[0]", 1), ("os.kill(os.getpid(), 2); time.sleep(9)", -signal.SIGINT)])
def test_the_table_follows_a_traceback(run, ending, status):
    # A job in the background inherits the order to ignore Ctrl-C.
    start = "import os, signal, time, torch; signal.signal(2, signal.default_int_handler)"
    finished = run(f"{start}\ntorch.ones(3) % 2\n{ending}", *PROFILE, "program.py")
    traceback, report = finished.stderr.split(TITLE)
    assert finished.returncode == status
    assert traceback.count("File ") == 1 and "line 3" in traceback
    assert "program.py:2" in report


def test_forked_and_spawned_workers_count(run):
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
    report = run(source, *PROFILE, "program.py").stderr
    assert row_of(report, "program.py:4").split()[5] == "20"
    assert row_of(report, "program.py:6").split()[5] == "1"


@each("command", {"script": ["absent.py"], "module": ["-m", "absent"]})
def test_a_missing_program_is_named(run, command):
    finished = run("", *PROFILE, *command)
    assert finished.returncode == 2 and "absent" in finished.stderr
    assert TITLE not in finished.stderr


def test_a_line_takes_one_row_whatever_its_shapes():
    recorder, y = Recorder(), torch.empty(5)
    for size in range(999):
        x = torch.empty([7, 1] if size % 3 else [size, 1])
        recorder.record("floor", x, y, x.expand(-1, 5), None, False, None, 2, 1, 0)
    (sums,) = recorder.findings().sites.values()
    assert (sums.calls, sums.pytorchs_seconds, sums.our_seconds) == (999, 1998, 999)
    assert sums.shape == [7, 5]


@each(
    "ours, workers, verdict",
    [
        (1, 0, "60.0% of 10.0 s. TORCH_DIVV3_ACCELERATE=1 should make it 2.00 times as fast."),
        (1, 3, "20.0% of 30.0 s. TORCH_DIVV3_ACCELERATE=1 should make it 1.20 times as fast."),
        (5.9, 0, "60.0% of 10.0 s. accelerate() will not help: expect 1.01 times the speed."),
    ],
)
def test_the_verdict(ours, workers, verdict):
    site = Site(
        Place("long" * 30 + ".py", 1), None, "%", "bfloat16, complex128", "cpu", None, False, None
    )
    main = Findings({site: Sums(10**8, 6, ours, [1000] * 8)}, 10, 3, False)
    lines = table.lines([main, *[Findings({}, 9, 9, False)] * workers])
    assert lines[-1] == f"Division is {verdict}"
    assert max(map(len, lines)) <= 100


def test_a_row_names_the_users_line_behind_a_subclass_or_a_mode(run):
    source = """
        import torch
        class Logged(torch.Tensor):
            @classmethod
            def __torch_function__(cls, function, types, args=(), kwargs=None):
                return super().__torch_function__(function, types, args, kwargs)
        class Mode(torch.utils._python_dispatch.TorchDispatchMode):
            def __torch_dispatch__(self, function, types, args=(), kwargs=None):
                return function(*args, **kwargs)
        x = torch.arange(9).as_subclass(Logged)
        x // 2
        x % 2
        with Mode(), torch.device("cpu"):
            torch.arange(9) % 3
    """
    report = run(source, *PROFILE, "program.py").stderr
    assert sorted(re.findall(r"program.py:(\d+)", report)) == ["10", "11", "13"]


@each("line, is_surrounded", [("(x * 3 + 1).abs() // 2", True), ("x[1:].sum() // 2", False)])
def test_compiling_is_suggested_for_a_large_share_among_elementwise_work(line, is_surrounded):
    place = places._place(compile(line, "a.py", "exec"), 1)
    sites = {Site(place, None, "//", "int64", "cpu", None, False, None): Sums(1, 50, 5)}
    for seconds, is_large in ((100, True), (1000, False)):
        lines = table.lines([Findings(sites, seconds, seconds, False)])
        assert ("torch.compile with accelerate()" in lines[-2]) == (is_surrounded and is_large)


def test_a_call_that_a_switch_took_shows_its_time_as_ours():
    site = Site(Place("a.py", 1), None, "%", "int32", "cpu", "corrected by exact()", True, None)
    report = "\n".join(table.lines([Findings({site: Sums(1, 2e-3, 2e-3, [4])}, 1, 1, False)]))
    assert re.search(r" - +2 ms +cpu\n +corrected by exact\(\)", report)
