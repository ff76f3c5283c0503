"""What --check finds on a CPU, and that its advice is true."""

import re

import pytest
import torch
from processes import ROOT
from reports import CHECK, PROFILE, rewritten, row_of
from samples import each

from torch_divv3._profiler import journal
from torch_divv3._profiler.findings import WRONG, Finding, Place, Site, Sums

WRONG_CALLS = """
    import torch
    x = torch.tensor([2 * 10**9, 15 * 10**8, 10**9], dtype=torch.int32)
    torch.tensor([16777222.0, 6.0]) // 3
    x // x.sum()
    torch.tensor([86399999]) // 1e3
    torch.tensor([16777217], dtype=torch.int32) % 2.0
    1001 % torch.tensor([10.0]).bfloat16()
    0 / torch.tensor([1e-5]).half()
    torch.tensor([560.0, 1]).bfloat16().floor_divide_(torch.tensor([3.0, 1]).bfloat16())
    torch.tensor([100.0]).half() / torch.tensor([102400, 102400])
    torch.arange(1.0, 9).half() % 0.3
    41 / torch.tensor([41.0])
    torch.arange(9) // 2, torch.rand(9) / 3, torch.tensor([-1e-10]) % 1.0
"""


@each("task", {"check": CHECK, "profile": PROFILE})
def test_it_tells_wrong_from_inexact_and_exact_cures_both(programs, monkeypatch, task):
    checked = programs.check(WRONG_CALLS, task=task)
    wrong = {3: 1, 4: 3, 5: 1, 6: 1, 7: 1, 8: 1, 9: 1, 10: 2}
    expected = {line: {"wrong": count} for line, count in wrong.items()}
    assert checked.counts() == expected | {11: {"inexact": 8}, 12: {"inexact": 1}}
    assert checked.status == (task == CHECK) and checked.report["verdict"] == "wrong"
    assert "first: 16777222.0 // 3 gave 5592406.0, not 5592407.0" in checked.text
    assert "inexact in 8 of 8 values, by 0.0012 at most" in row_of(checked.text, "program.py:11")
    assert checked.text.rindex("WRONG") < checked.text.index("inexact in")
    assert "Wrong values: 11. TORCH_DIVV3_EXACT=1 corrects them." in checked.text
    assert max(map(len, checked.text.splitlines())) <= 100

    monkeypatch.setenv("TORCH_DIVV3_EXACT", "1")
    cured = programs.check(WRONG_CALLS, task=task)
    assert (cured.status, cured.report["verdict"], cured.counts()) == (0, "right", {})
    assert "All right: " in cured.text


def test_inexact_values_alone_pass(programs):
    checked = programs.check("import torch; torch.arange(1.0, 9).half() % 0.3")
    assert (checked.status, checked.report["verdict"]) == (0, "inexact")
    assert "All right" not in checked.text


def test_a_switch_is_not_advised_for_a_result_that_does_not_fit(programs, monkeypatch):
    source = "import torch; torch.tensor([7], dtype=torch.uint8){} % -3"
    monkeypatch.setenv("TORCH_DIVV3_EXACT", "1")
    checked = programs.check(source.format(""))
    assert checked.findings()[1]["wrong"]["cure"] == "divide in int64"
    assert "EXACT" not in checked.text
    assert programs.check(source.format(".long()")).report["verdict"] == "right"


IDS = "import torch; ids = torch.arange(40_000_000 - 8192, 40_000_000); f = torch.tensor([41])\n"
LOSSES = [
    ("({} / {}).long()", "ids", "4", "n // 4"),
    ("torch.floor({} / {})", "ids.int()", "torch.tensor([7])", "n // 7"),
    ("({} / {}).ceil_()", "ids", "4.0", "-(-n // 4)"),
    ("({} / {}).view(2, -1).trunc()", "(-ids)", "3", "-(n // 3)"),
    ("torch.empty_like(ids).copy_({} / {})", "ids", "5", "n // 5"),
    ("({} / {}).unsqueeze_(0).to(torch.int32)", "ids", "6", "n // 6"),
    ("({} / {}).int()", "41", "f.expand(8192)", "1"),
    ("({} / {}).clone().double().long()", "ids", "9", "n // 9"),
    ("({} / {}).long()", "ids.to(torch.uint64)", "4", "n // 4"),
    ("({} / {}).ceil()", "210", "torch.full_like(ids, 7).byte()", "30"),
]


def test_a_quotient_that_is_lost_is_found_and_cured(programs):
    lines = [
        f"print(sum(v != {right} for v, n in zip({form.format(a, b)}.flatten().tolist(), "
        "ids.tolist())))"
        for form, a, b, right in LOSSES
    ]
    checked = programs.check(IDS + "\n".join(lines))
    found = [checked.findings()[line]["lost"] for line in range(2, 2 + len(LOSSES))]
    assert [str(finding["count"]) for finding in found] == checked.printed.split()
    assert checked.status == 1 and "cure at program.py:2: write // in place of /" in checked.text
    assert "first: trunc(39991811 / 4) gave 9997953, not 9997952" in checked.text

    cures = [
        f"assert ({rewritten(finding['cure'], a, b)}).tolist() == [{right} for n in ids.tolist()]"
        for finding, (_, a, b, right) in zip(found, LOSSES, strict=True)
    ]
    cured = programs.check(IDS + "\n".join(cures))
    assert (cured.status, cured.report["verdict"]) == (0, "right")


def test_a_quotient_that_python_may_round_is_not_called_right(programs):
    checked = programs.check(
        "import torch; int(torch.tensor(26248239) / 4), int(torch.tensor(9) / 4)"
    )
    assert (checked.report["verdict"], checked.counts()) == ("incomplete", {1: {"not_checked": 1}})
    assert "trunc(26248239 / 4) gave 6562060, not 6562059" in checked.text


def test_a_destination_that_wraps_is_wrong_and_a_rare_dtype_breaks_nothing(programs):
    source = """
        import torch
        torch.tensor([100, -5], dtype=torch.int8).remainder_(torch.tensor([-1000]))
        torch.floor_divide(torch.tensor([9]).int(), 2, out=torch.empty(1, dtype=torch.int8))
        torch.tensor([7.0]) / torch.tensor(3).to(torch.chalf), torch.tensor([1 + 1j]) / (3 + 1j)
        print("done")
    """
    checked = programs.check(source)
    assert (checked.printed, checked.counts()) == ("done\n", {2: {"wrong": 1}})


def test_a_quotient_that_is_used_otherwise_is_no_finding(programs):
    source = """
        (ids / 4).mean(), (ids / 4).double(), (ids / 4).bool(), (ids / 4 + 0.5).long()
        (ids / 4).sub_(1e7).floor(), (ids / 4)[:1].long(), (ids / 2.5).long()
        (ids % 2**24 / 7).long(), (ids.byte() / 255).floor(), (ids / ids.new_zeros(1)).floor()
        with torch.inference_mode():
            (ids / 4).mul_(0).long()
        for _ in range(99):
            ids / 4
            torch.ones(8192).long()  # in the memory that the quotient had
    """
    checked = programs.check(IDS + re.sub("(?m)^ {8}", "", source).rstrip())
    assert (checked.status, checked.counts()) == (0, {})


def test_compiled_code_counts_as_not_checked(programs, monkeypatch):
    source = """
        import torch
        @torch.compile(backend="eager")
        def step(x):
            x = x + 2
            print(end="")
            return x.tolist() and x // 3
        step(torch.tensor([16777220.0]))
        torch.compile(lambda x: x // 3, backend="aot_eager")(torch.ones(3))
        print(torch._dynamo.utils.counters["stats"]["unique_graphs"])
    """
    checked = programs.check(source)
    assert checked.printed == programs.run(source, "program.py").stdout
    assert checked.findings()[8]["not_checked"]["cure"] == "check it with TORCH_COMPILE_DISABLE=1"
    assert re.search(r"Not checked: \d compiled regions", checked.text)
    monkeypatch.setenv("TORCH_COMPILE_DISABLE", "1")
    assert programs.check(source).counts() == {6: {"wrong": 1}}


def test_nothing_is_called_right_beside_what_was_not_checked(programs):
    source = """
        import torch
        torch.arange(9) // 2
        torch.compile(lambda x: x + 1, backend="eager")(torch.ones(3))
    """
    checked = programs.check(source)
    assert (checked.status, checked.report["verdict"]) == (0, "incomplete")
    assert "right" not in checked.text.partition("torch_divv3:")[2].lower()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_another_device_counts_as_not_checked(programs):
    checked = programs.check("import torch; torch.ones(2).cuda() / 3")
    assert checked.counts() == {1: {"not_checked": 1}}


def test_results_random_numbers_and_errors_are_unchanged(programs):
    source = """
        import os
        os.environ["OMP_NUM_THREADS"] = "1"
        import torch
        from torch.utils._python_dispatch import TorchDispatchMode
        torch.manual_seed(0)
        class Logged(TorchDispatchMode):
            def __torch_dispatch__(self, function, types, args=(), kwargs=None):
                print(function)
                return function(*args, **kwargs)
        x, w = torch.randint(2**30, (9,)), torch.rand(9, requires_grad=True)
        with Logged(), torch.autocast("cpu"):
            print((x / 3).long(), 3 / w, x // 1e3)
        with torch.profiler.profile() as profile:
            x %= 1009
        print([event.name for event in profile.events()], x._version)
        (w.half() % 0.3).sum().backward()
        print(w.grad, torch.vmap(torch.remainder)(x, x + 1), (w.detach().to_sparse() / 2).values())
        print(torch.jit.trace(lambda x: x // 7, x).graph if hasattr(torch.jit, "trace") else 0)
        torch.set_default_device("meta")
        print(x // 1e3, x[:0] / 3, torch.ones(2) // 2, torch.get_num_threads())
        print(torch.rand(2, device="cpu"))
        x // 0
    """
    plain, checked = programs.run(source, "program.py"), programs.check(source)
    assert "ZeroDivisionError" in plain.stderr
    assert (checked.status, checked.printed) == (plain.returncode, plain.stdout)
    assert plain.stderr[plain.stderr.index("Traceback") :] in checked.text
    assert checked.report["totals"]["not_checked"] == 0


def test_the_journal_does_not_grow_with_the_calls(tmp_path):
    kept, site, sums = journal.Journal(str(tmp_path)), Site(Place("a.py", 1), None, "%"), Sums()
    sizes = []
    for call in range(3000):
        findings = {WRONG: Finding(call, "a long cause " * 30)} if call > 9 else {}
        sums.add(Sums(1, shape=[call], findings=findings))
        kept.write(site, sums)
        sizes.append(next(tmp_path.iterdir()).stat().st_size)
    assert sizes[0] < sizes[10] == sizes[-1]
    assert journal.read_all(tmp_path)[0].sites == {site: sums}


def test_memory_does_not_grow_with_the_calls(programs):
    source = """
        import resource, torch
        ids = torch.arange(2**26, 2**26 + 9)
        for rounds in (300, 3000):
            for _ in range(rounds):
                ids / 3, ids.float() // 3
            print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    """
    early, late = map(int, programs.check(source).printed.split())
    assert late - early < 1024  # KiB. A quotient's watch alone would add 3 MiB.


def test_the_json_has_the_keys_that_the_manual_gives(programs):
    def keys(value):
        if isinstance(value, dict):
            return set(value).union(*map(keys, value.values()))
        return set().union(*map(keys, value)) if isinstance(value, list) else set()

    schema = (ROOT / "docs" / "checking.md").read_text().partition("## The JSON report")[2]
    first_cells = re.findall(r"^\| (`.*?) \|", schema, flags=re.MULTILINE)
    documented = set(re.findall(r"`(\w+)`", " ".join(first_cells)))
    report = programs.check("import torch; torch.tensor([16777222.0]) // 3").report
    assert keys(report) == documented and report["version"] == 1
