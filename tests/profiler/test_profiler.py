"""The times that --profile adds to the check, and its verdict on them."""

import re

from reports import PROFILE, row_of
from samples import each

from torch_divv3._profiler import places, table
from torch_divv3._profiler.findings import Clock, Place, Process, Run, Site, Sums

TITLE = "\ntorch_divv3: the lines that divide"


def report_of(sites, *clocks):
    return table.of_profile(Run([Process({} if n else sites, c) for n, c in enumerate(clocks)]))


def test_rows_reasons_and_unchanged_results(programs):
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
    finished = programs.run(source, *PROFILE, "program.py")
    assert (finished.returncode, finished.stdout) == (0, programs.run(source, "program.py").stdout)
    lines = finished.stderr[finished.stderr.index(TITLE) :].splitlines()
    assert max(map(len, lines)) <= 100
    row = row_of(finished.stderr, "program.py:4")
    assert re.match(r"program.py:4 +// +int64, scalar +300000 +20 +[\d.]+ ms +[\d.]+ .s +cpu$", row)
    assert "left to PyTorch: it is as quick here" in row_of(finished.stderr, "program.py:5")
    assert re.search(r"functional.py:\d+ .*\n    called from program.py:6", finished.stderr)
    assert "left to PyTorch:" in row_of(finished.stderr, "program.py:7")
    assert "called from program.py:14" in row_of(finished.stderr, "a backward pass")
    assert "Not checked: 1 compiled region." in finished.stderr and lines[-1].startswith(
        "Division is "
    )


def test_a_row_shows_the_commonest_shape():
    sums = Sums()
    for size in range(999):
        sums.add(Sums(1, 2, 1, [7 if size % 3 else size, 5]))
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
    sites = {site: Sums(10**8, 6, ours, [1000] * 8)}
    lines = report_of(sites, Clock(10, 3), *[Clock(9, 9)] * workers)
    assert lines[-1] == f"Division is {verdict}"
    assert max(map(len, lines)) <= 100


def test_a_row_names_the_users_line_behind_a_subclass_or_a_mode(programs):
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
    report = programs.run(source, *PROFILE, "program.py").stderr
    assert sorted(re.findall(r"program.py:(\d+)", report)) == ["10", "11", "13"]


@each("line, is_surrounded", [("(x * 3 + 1).abs() // 2", True), ("x[1:].sum() // 2", False)])
def test_compiling_is_suggested_for_a_large_share_among_elementwise_work(line, is_surrounded):
    place = Place("a.py", 1, places._has_elementwise_neighbours(compile(line, "a.py", "exec"), 1))
    sites = {Site(place, None, "//", "int64", "cpu", None, False, None): Sums(1, 50, 5)}
    for seconds, is_large in ((100, True), (1000, False)):
        lines = report_of(sites, Clock(seconds, seconds))
        assert ("torch.compile with accelerate()" in lines[-2]) == (is_surrounded and is_large)


def test_a_call_that_a_switch_took_shows_its_time_as_ours():
    site = Site(Place("a.py", 1), None, "%", "int32", "cpu", "corrected by exact()", True, None)
    report = "\n".join(report_of({site: Sums(1, 2e-3, 2e-3, [4])}, Clock(1, 1)))
    assert re.search(r" - +2 ms +cpu\n +corrected by exact\(\)", report)
