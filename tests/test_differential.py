import pytest
from differential import check_all
from processes import ROOT


@pytest.mark.parametrize("first", [0, 2500])
def test_the_table_of_differences_is_all_that_differs_from_pytorch(set_threads, first):
    set_threads(1)
    taken, differences = check_all(range(first, first + 2500))
    table = (ROOT / "docs" / "drop-in.md").read_text()
    assert taken > 600
    assert [words for words in differences if f"| {words}" not in table] == []
