"""The counts that end a report."""

from collections import Counter

from cueline.core.results import Report
from cueline.core.verdict import Outcome
from cueline.reports.lines import OUTCOME_STYLES, Line, Span, line, plain_text
from cueline.reports.text import counted

_ORDER = (Outcome.PASSED, Outcome.FAILED, Outcome.ERROR, Outcome.UNSURE, Outcome.SKIPPED)


def tally(counts: Counter[Outcome]) -> Line:
    """Such as `3 passed, 1 failed`."""
    spans: list[Span] = []
    for outcome in _ORDER:
        if count := counts[outcome]:
            words = counted(count, "error") if outcome is Outcome.ERROR else f"{count:,} {outcome}"
            spans += [Span(", "), Span(words, OUTCOME_STYLES[outcome])]
    return line(*spans[1:])


def totals_line(report: Report) -> Line:
    counts = tally(Counter(result.outcome for result in report.scenarios)) or line("Nothing ran")
    return line(*counts, f" in {report.duration:.2f} s")


def totals(report: Report) -> str:
    return plain_text([totals_line(report)])
