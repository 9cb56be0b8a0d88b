"""Says for each check how many logged conversations broke it."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from cueline.model.results import CheckResult, Report
from cueline.model.verdict import Outcome
from cueline.reports.lines import OUTCOME_STYLES, Line, Span, line
from cueline.reports.text import counted, one_line
from cueline.support.secrets import clipped

_LONGEST_DETAIL = 60


def check_count_lines(report: Report) -> Iterator[Line]:
    """One line for each check, the most broken first. A conversation counts once, with its worst outcome."""
    counts: defaultdict[tuple[str, str | None, str, int], Counter[Outcome]] = defaultdict(Counter)
    for run in (run for result in report.scenarios for run in result.runs if run.logged):
        outcomes: dict[tuple[str, str | None, str, int], Outcome] = {}
        for check in run.checks or [check for turn in run.turns for check in turn.checks]:
            key = _key(check)
            if key not in outcomes or (check.outcome is not outcomes[key] and check.outcome.rank < outcomes[key].rank):
                outcomes[key] = check.outcome
        for key, outcome in outcomes.items():
            counts[key][outcome] += 1
    for (name, file, detail, _), count in sorted(counts.items(), key=lambda each: -each[1][Outcome.FAILED]):
        what = "in the rows' own checks" if file is None else one_line(clipped(detail, _LONGEST_DETAIL))
        failed = count[Outcome.FAILED]
        broken = f"broken by {failed:,} of {counted(count.total(), 'conversation')}"
        untested = [(count[Outcome.ERROR], "an error"), (count[Outcome.UNSURE], "unsure")]
        yield line(
            f"{name} ({what}): " if what else f"{name}: ",
            Span(broken, OUTCOME_STYLES[Outcome.FAILED] if failed else ""),
            *(Span(f", {words} in {number:,}", "yellow") for number, words in untested if number),
        )


def _key(check: CheckResult) -> tuple[str, str | None, str, int]:
    """Each row may have other operands, so the checks that stand in the log itself are counted by name."""
    return (check.name, None, "", 0) if check.file is None else (check.name, check.file, check.detail, check.line)
