"""What the terminal shows once a suite has run."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from cueline.core.errors import Problem
from cueline.core.results import Report
from cueline.core.verdict import Outcome
from cueline.reports.failures import explanation, headline, repeat_lines
from cueline.reports.lines import BLANK, OUTCOME_STYLES, Line, Span, line
from cueline.reports.summary import totals_line
from cueline.reports.text import counted, shown_path


def report_lines(report: Report, root: Path | None = None) -> Iterator[Line]:
    """Pass rates, what was skipped, what went wrong, and then the counts."""
    repeated = [result for result in report.scenarios if result.outcome is Outcome.PASSED and result.repeats]
    for result in repeated:
        yield headline(result, root)
        yield from repeat_lines(result, root)
    skipped = [result for result in report.scenarios if result.outcome is Outcome.SKIPPED]
    for result in skipped:
        yield line(*headline(result, root), f" ({result.reason})" if result.reason else "")
    if repeated or skipped:
        yield BLANK
    for result in report.scenarios:
        if result.outcome not in (Outcome.PASSED, Outcome.SKIPPED) and not result.interrupted:
            yield from explanation(result, root)
            yield BLANK
    if unfinished := sum(result.interrupted for result in report.scenarios):
        label = Span("Interrupted", OUTCOME_STYLES[Outcome.ERROR])
        yield line(label, f": {counted(unfinished, 'scenario')} did not finish.")
    yield totals_line(report)


def problem_lines(problems: Iterable[Problem], root: Path, *, warning: bool = False) -> Iterator[Line]:
    """Scenarios of one file may share a problem, which is shown once."""
    for problem in dict.fromkeys(problems):
        label = Span("warning: ", "yellow") if warning else Span("")
        yield line(f"{shown_path(problem.file, root)}:{problem.line}: ", label, problem.message)
