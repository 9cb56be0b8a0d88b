"""Shows a trend on the terminal."""

from collections.abc import Iterator

from cueline.analysis.trend.values import Counts, Trend
from cueline.reports.lines import BLANK, Line, Span, line
from cueline.reports.text import one_line
from cueline.reports.trend.wording import headline, notes, report_table, sections, suite_findings

_MOST_MARKS = 40
_MOST_ROWS = 20
_STYLES = {"worse": "bold red", "suspected": "bold yellow", "untested": "bold magenta", "recovered": "bold green"}
_KEY = "Oldest report first: + passed, x failed, 0 to 9 the tenths that passed, ! not tested, s skipped, . absent"


def trend_lines(trend: Trend) -> Iterator[Line]:
    """The reports, the scenarios that need a look, and then the verdict."""
    rows = [[one_line(cell) for cell in row] for row in report_table(trend)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for number, row in enumerate(rows):
        yield line(Span("  ".join(map(str.ljust, row, widths)), "" if number else "dim"))
    yield BLANK
    if listed := list(_scenario_lines(trend)):
        yield from listed
        yield line(Span(_KEY, "dim"))
    yield from (line(Span(warning, "yellow")) for warning in trend.warnings)
    yield from map(line, suite_findings(trend))
    yield line(", ".join(f"{len(each.scenarios):,} {each.title.lower()}" for each in sections(trend)))
    yield line(Span(headline(trend), "bold red" if trend.verdict == "worse" else "bold"))


def _scenario_lines(trend: Trend) -> Iterator[Line]:
    several = len({target for point in trend.reports for target in point.targets}) > 1
    for section in sections(trend):
        rows = [(each, notes(trend, each)) for each in section.scenarios]
        if section.status in ("passing", "skipped"):
            rows = [(each, said) for each, said in rows if said]
        if not rows:
            continue
        yield line(Span(section.title, _STYLES.get(section.status, "bold")), Span(f": {section.meaning}", "dim"))
        shown = rows if section.status == "worse" else rows[:_MOST_ROWS]
        for scenario, said in shown:
            marks = "".join(map(_mark, scenario.history[-_MOST_MARKS:]))
            yield line(f"  {marks}  {scenario.id}", f" ({scenario.target})" * several)
            yield from (line(f"    {note}") for note in said)
        if len(rows) > len(shown):
            yield line(f"  and {len(rows) - len(shown):,} more, which --html and --json list")
        yield BLANK


def _mark(counts: Counts | None) -> str:
    if counts is None:
        return "."
    if not counts.decided:
        return "!" if counts.error or counts.unsure else "s"
    if counts.passed and counts.failed:
        return str(10 * counts.passed // counts.decided)
    return "+" if counts.passed else "x"
