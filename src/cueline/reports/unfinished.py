"""The report that stands in each report file until the real one replaces it. It is a stored format."""

from cueline.model.results import Report, ScenarioResult
from cueline.model.verdict import Outcome

_ID = "unfinished::"


def unfinished_report() -> Report:
    """A report with one error."""
    result = ScenarioResult(
        id=_ID,
        target="",
        name="unfinished",
        file="unfinished",
        line=1,
        outcome=Outcome.ERROR,
        reason="unfinished: the command that writes this file is still running, or it stopped early. See its output.",
        # Without this, an older `compare` would take the entry for an added scenario, which fails nothing.
        unreadable=True,
        runs=[],
    )
    return Report.of([result])


def is_unfinished(report: Report) -> bool:
    """Whether this is such a report, with no real result in it."""
    return [result.id for result in report.scenarios] == [_ID]
