"""The words for a trend, which the terminal and the HTML page share."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from cueline.analysis.trend.values import Counts, Drop, Point, ScenarioTrend, Status, Trend
from cueline.reports.text import counted
from cueline.reports.usage import money, seconds

_SECTIONS: dict[Status, tuple[str, str]] = {
    "worse": ("Worse", "by more than chance, and not recovered"),
    "suspected": ("Newly failing", "too few runs to rule out chance"),
    "untested": ("Could not be tested", "no run passed or failed in the latest report"),
    "recovered": ("Recovered", "no longer significantly below the earlier pass rate"),
    "flaky": ("Flaky", "both passes and failures, with no evidence of a drop"),
    "failing": ("Failing", "with no earlier pass to compare"),
    "absent": ("Absent", "not in the latest report"),
    "skipped": ("Skipped", "in the latest report"),
    "passing": ("Passing", "in the latest report, and not flaky"),
}


class Section(NamedTuple):
    """The scenarios that have one status."""

    status: Status
    title: str
    meaning: str
    scenarios: list[ScenarioTrend]


def sections(trend: Trend) -> list[Section]:
    """The most urgent first. Within each, the largest drop or the most failures come first."""

    def urgency(each: ScenarioTrend) -> tuple[float, float]:
        passed, decided = _totals(each)
        return each.drop.new_rate - each.drop.old_rate if each.drop else 0, passed / decided if decided else 1

    found = (Section(status, *words, sorted(trend.having(status), key=urgency)) for status, words in _SECTIONS.items())
    return [section for section in found if section.scenarios]


def headline(trend: Trend) -> str:
    """The verdict in one line."""
    worse, suspected, untested = (len(trend.having(status)) for status in ("worse", "suspected", "untested"))
    if trend.verdict == "worse":
        parts = ["the suite"] * any(each.drop for each in trend.suites) + [counted(worse, "scenario")] * bool(worse)
        text = f"Worse: {' and '.join(parts)}"
    elif trend.verdict:
        text = "Nothing is significantly worse"
    else:
        text = "Only one report, so nothing to compare yet" if len(trend.reports) == 1 else "Nothing could be compared"
    caveats = {
        f"{suspected:,} newly failing": suspected,
        "errors rose": trend.errors_rose,
        f"{untested:,} could not be tested": untested,
        "the latest run lacks a shard": trend.reports[-1].missing_shards,
    }
    return "; ".join([text, *(words for words, applies in caveats.items() if applies)])


def suite_findings(trend: Trend) -> Iterator[str]:
    """A sentence for each significant change in a target's scenarios taken together."""
    for suite in trend.suites:
        name = f"The suite on {suite.target}" if len(trend.suites) > 1 else "The suite"
        if suite.drop:
            yield f"{name} went from {_change(suite.drop, '.1%')} since {report_name(trend, suite.drop.since)}."
        if suite.errors_since is not None:
            yield f"{name} has significantly more errors since {report_name(trend, suite.errors_since)}."


def notes(trend: Trend, scenario: ScenarioTrend) -> list[str]:
    """What happened to a scenario, and when."""
    found = []
    if drop := scenario.drop:
        found.append(f"{_change(drop)} since {report_name(trend, drop.since)}")
    elif scenario.status in ("flaky", "failing"):
        passed, decided = _totals(scenario)
        found.append(f"passed {passed:,} of {counted(decided, 'run')} ({passed / decided:.0%})")
    for drop in scenario.past_drops:
        end = f", recovered in {report_name(trend, drop.until)}" if drop.until is not None else ""
        found.append(f"fell from {drop.old_rate:.0%} to {drop.new_rate:.0%} in {report_name(trend, drop.since)}{end}")
    if scenario.errors_since is not None:
        found.append(f"significantly more errors since {report_name(trend, scenario.errors_since)}")
    if scenario.edited is not None:
        found.append(f"edited in {report_name(trend, scenario.edited)}, so earlier reports do not count")
    if scenario.status == "absent":
        found.append(f"last in {report_name(trend, max(at for at, each in enumerate(scenario.history) if each))}")
    return found


def _totals(scenario: ScenarioTrend) -> tuple[int, int]:
    counts = [each for each in scenario.history[scenario.edited :] if each]
    return sum(each.passed for each in counts), sum(each.decided for each in counts)


def _change(drop: Drop, form: str = ".0%") -> str:
    p = "p under 0.0001" if drop.p < 0.0001 else f"p {drop.p:.2g}"
    old = f"{drop.old_rate:{form}} of {counted(drop.old_runs, 'run')}"
    return f"{old} to {drop.new_rate:{form}} of {drop.new_runs:,} ({p})"


def report_name(trend: Trend, at: int) -> str:
    """Such as `#12 nightly (2026-03-01 02:30, commit 3f2a9c1)`."""
    point = trend.reports[at]
    facts = ", ".join(filter(None, [time_text(point), point.commit and f"commit {point.commit[:7]}"]))
    return f"#{at + 1} {point.label or point.files[0]}" + (f" ({facts})" if facts else "")


def time_text(point: Point) -> str:
    """In UTC, to the minute. Empty if the report has no date."""
    return f"{datetime.fromisoformat(point.started).astimezone(UTC):%Y-%m-%d %H:%M}" if point.started else ""


def counts_text(counts: Counts) -> str:
    """Such as `8 passed, 2 failed`."""
    names = ("passed", "failed", "error", "unsure", "skipped")
    return ", ".join(f"{count:,} {name}" for name in names if (count := getattr(counts, name)))


def report_table(trend: Trend) -> list[list[str]]:
    """The headings, and then a row for each report and target. A column with nothing in it is left out."""
    several = len({target for point in trend.reports for target in point.targets}) > 1
    headings = ["#", "Started (UTC)", "Report", "Commit", "Time", "Cost", "Target"]
    rows = [[*headings, "Pass rate", "Runs", "Errors", "Unsure", "Latency", "Tokens"]]
    for number, point in enumerate(trend.reports, 1):
        name = point.label or point.files[0] + (f" and {len(point.files) - 1} more" if point.files[1:] else "")
        cost = "at least " * point.cost_is_partial + _known(point.cost, money)
        head = [str(number), time_text(point), name, (point.commit or "")[:7], _known(point.duration or None, seconds)]
        head.append(cost)
        if not point.targets:
            rows.append(head + [""] * (len(rows[0]) - len(head)))
        for target, each in point.targets.items():
            counts = [f"{each.passed:,}/{each.decided:,}", f"{each.error or ''}", f"{each.unsure or ''}"]
            spent = [_known(each.latency, seconds), _known(each.tokens, "{:,}".format)]
            rows.append([*head, target * several, _known(each.pass_rate, "{:.1%}".format) or "-", *counts, *spent])
            head = [""] * len(head)
    used = [any(column[1:]) for column in zip(*rows, strict=True)]
    return [[cell for cell, wanted in zip(row, used, strict=True) if wanted] for row in rows]


def _known(value: float | None, spell: Callable[[float], str]) -> str:
    return "" if value is None else spell(value)
