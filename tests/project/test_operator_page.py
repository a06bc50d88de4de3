"""docs/operators.md says what this build reports."""

from docs.operators import PAGE, render
from tests.build_tree import report


def test_the_page_is_current():
    hint = "run `proa ops --json | python docs/operators.py`"
    assert PAGE.read_text() == render(report("ops")), hint
