import pytest
from differential import check_all
from processes import ROOT

DIFFERENCES = [
    "float16 and bfloat16, trunc or floor",
    "a float floor of a quotient",
    "a float floor or remainder after",
    "uint16, uint32 and uint64",
    "an operand that the result's dtype does not hold",
    "complex division",
    "an `out` that overlaps",
]


@pytest.mark.parametrize("first", [0, 2500])
def test_only_the_known_differences_from_pytorch_occur(set_threads, first):
    set_threads(1)
    taken, differences = check_all(range(first, first + 2500))
    assert taken > 600
    assert differences <= set(DIFFERENCES)


def test_the_manual_lists_each_difference():
    table = (ROOT / "docs" / "drop-in.md").read_text()
    assert [words for words in DIFFERENCES if f"| {words}" not in table] == []
