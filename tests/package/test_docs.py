"""The manual's examples run and its links lead somewhere. tests/npu runs the NPU page's."""

import re

import pytest
from processes import ROOT, examples_of, run_python

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
WITH_EXAMPLES = [page for page in PAGES if examples_of(page) and page.name != "npu.md"]


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", page.read_text(), flags=re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_the_examples_run(page):
    run_python(
        f"for example in {examples_of(page)!r}: exec(example, {{'__name__': '__main__'}})",
        forked=True,
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_walk_through_of_the_check(programs):
    page = (ROOT / "docs" / "checking.md").read_text()
    before, after = re.findall(r"```console\n\$ .*?\n(.*?)```", page, flags=re.DOTALL)
    name = "examples/quotient_embedding.py"
    source = (ROOT / name).read_text()
    (programs.folder / "examples").mkdir()
    for text, shown, status in (
        (source, before, 1),
        (source.replace("ids / 4", "ids // 4"), after, 0),
    ):
        programs.write(text, name)
        checked = programs.check("", name)
        assert (checked.status, checked.printed + checked.text) == (status, shown)
