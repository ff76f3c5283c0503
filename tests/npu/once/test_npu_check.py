"""--check and --profile on the stand-in's chips."""

import re

import pytest
from npu_support import needs_capture, stand_in_only
from processes import ROOT
from reports import CHECK, PROFILE, rewritten, row_of

pytestmark = stand_in_only

ON_A_910B = """
    import torch_npu, torch, math
    ids = torch.tensor([5, 1301049985, 1301049985], dtype=torch.int32).npu()
    torch.arange(4096).int().npu() % 128
    ids // 7
    1301049985 % torch.full_like(ids, 1009)
    ids // torch.tensor([0, 1, 1301049985], dtype=torch.int32).npu()
    ids %= 1009
    torch.tensor([86399999]).npu() // 1e3
    torch.tensor([3.0]).npu() // 0.3
    torch.tensor([35.1916542]).npu() % (2 * math.pi)
    torch.linspace(1, 2, 999).npu() / torch.linspace(7, 3, 999).npu()
    torch.div(3, torch.linspace(7, 3, 999).npu())
"""


@pytest.mark.parametrize("task", [CHECK, PROFILE], ids=["check", "profile"])
def test_a_910bs_wrong_values_are_found_and_exact_cures_them(programs, monkeypatch, task):
    monkeypatch.setenv("FAKE_CANN_CHIP", "Ascend910B1")
    checked = programs.check(ON_A_910B, task=task)
    wrong = {line: {"wrong": count} for line, count in {5: 3, 6: 1, 7: 2, 9: 1}.items()}
    assert checked.counts() == wrong | {10: {"inexact": 1}}
    fault = "torch_npu's % is wrong above 2^24"
    assert row_of(checked.text, "program.py:7").split("\n    ")[1:] == [
        f"WRONG in 2 of 3 values: {fault}",
        "first: 1301049985 % 1009 gave -20, not 989",
        "cure: set TORCH_DIVV3_EXACT=1",
    ]
    assert "Other inputs may go wrong on 3 lines." in checked.text
    assert (f"right in 4,096 values, but {fault}" in checked.text) == (task == PROFILE)
    assert "first: 3.0 // 0.300000012 gave 10.0, not 9.0" in checked.text
    assert "Wrong values: 7. TORCH_DIVV3_EXACT=1 corrects them." in checked.text

    monkeypatch.setenv("TORCH_DIVV3_EXACT", "1")
    cured = programs.check(ON_A_910B, task=task)
    assert (cured.status, cured.report["verdict"]) == (0, "right")
    assert "may go wrong" not in cured.text


def test_a_950s_product_with_a_reciprocal_is_inexact(programs, monkeypatch):
    monkeypatch.setenv("FAKE_CANN_CHIP", "Ascend950PR_9599")
    source = "import torch; torch.tensor([41.0]).npu() / 41.0"
    assert programs.check(source).findings()[1]["inexact"]["cure"] == "set TORCH_DIVV3_EXACT=1"
    monkeypatch.setenv("TORCH_DIVV3_EXACT", "1")
    assert programs.check(source).report["verdict"] == "right"


def test_the_cure_of_a_lost_quotient_adds_the_switch_where_the_chip_needs_it(programs, monkeypatch):
    monkeypatch.setenv("FAKE_CANN_CHIP", "Ascend910B1")
    start = "import torch; a = torch.arange(2**27, 2**27 + 99).int().npu(); b = a * 0 + 3\n"
    found = programs.check(f"{start}(a / b).long()\n(a.long() / 3).cpu().long()").findings()
    cures = [found[line]["lost"]["cure"] for line in (2, 3)]
    assert cures == ["write // in place of /; set TORCH_DIVV3_EXACT=1", "write // in place of /"]
    by_tensor, by_scalar = rewritten(cures[0], "a", "b"), rewritten(cures[1], "a.long()", "3")
    assert list(programs.check(f"{start}{by_tensor}\n{by_scalar}").counts()) == [2]
    monkeypatch.setenv("TORCH_DIVV3_EXACT", "1")
    assert programs.check(f"{start}{by_tensor}").report["verdict"] == "right"


@needs_capture
@pytest.mark.parametrize("task", [CHECK, PROFILE], ids=["check", "profile"])
def test_a_replayed_graph_is_not_called_right(programs, monkeypatch, task):
    monkeypatch.setenv("FAKE_CANN_CHIP", "Ascend910B1")
    source = """
        import torch
        ids, graph = torch.zeros(88, dtype=torch.int32).npu(), torch.npu.NPUGraph()
        ids % 1009
        with torch.npu.graph(graph):
            buckets = ids % 1009
        ids.fill_(1301049985)
        graph.replay()
        print(buckets.cpu().unique().item())
    """
    checked = programs.check(source, task=task)
    assert checked.printed.split()[-1] == "-20"
    assert (checked.report["verdict"], checked.counts()) == ("incomplete", {5: {"not_checked": 1}})
    assert "Not checked: 1 call. These may hide wrong values." in checked.text
    assert "All right" not in checked.text


def test_the_manuals_walk_through(programs, monkeypatch):
    monkeypatch.setenv("FAKE_CANN_CHIP", "Ascend910B1")
    page = (ROOT / "docs" / "npu.md").read_text()
    shown = re.findall(r"```console\n\$ .*?\n(.*?)\n\n(.*?)```", page, flags=re.DOTALL)
    for is_exact, (printed, report) in zip("01", shown, strict=True):
        monkeypatch.setenv("TORCH_DIVV3_EXACT", is_exact)
        checked = programs.check("", ROOT / "examples" / "hashed_recommender.py")
        assert printed in checked.printed and checked.text.endswith(report)
