"""`compare` does not exit 0 when errors rose by more than chance."""

import pytest

from cueline.analysis.compare.comparison import compare
from cueline.model.results import Report
from cueline.reports.lines import plain_text
from cueline.reports.terminal.comparison import comparison_lines, comparison_markdown
from tests.support.compared import result


def compared(old, new):
    return compare(*(Report.of(result(runs, f"s{n}") for n, runs in enumerate(side)) for side in (old, new)))


@pytest.mark.parametrize(
    ("old", "new", "exit_code"),
    [
        (["p" * 10], ["p" + "e" * 9], 3),
        (["p" * 10], ["p" * 9 + "e"], 0),
        (["p" + "e" * 9], ["p" * 10], 0),
        (["ppeee"] * 9, ["ppeee"] * 9, 0),
        pytest.param(["ppp"] * 8, ["ppe"] * 8, 3, id="only the suite shows it"),
        pytest.param(["p" * 10, "p" + "e" * 9], ["p" + "e" * 9, "p" * 10], 3, id="a fall elsewhere hides nothing"),
        pytest.param(["p" * 20], ["f" * 10 + "e" * 10], 1, id="a regression comes first"),
    ],
)
def test_exit_code(old, new, exit_code):
    assert compared(old, new).exit_code == exit_code


def test_the_reports_say_where_errors_rose():
    comparison = compared(["p" * 10], ["p" + "e" * 9])
    for text in (plain_text(comparison_lines(comparison)), comparison_markdown(comparison)):
        assert "No evidence of a change in pass rates, but errors rose" in text
        assert "Runs with an error: 0/10 -> 9/10, a significant rise in 1 scenario" in text
        assert "9 errors (a significant rise)" in text
