"""The plots of a trend, worked out here so that the template only places them. Coordinates are percentages."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from cueline.analysis.trend.values import Counts, Figures, ScenarioTrend, Trend
from cueline.reports.trend.wording import counts_text, report_name
from cueline.reports.usage import money, seconds

COLOURS = 6
"""The number of line colours in the style sheet."""


class Dot(NamedTuple):
    """One value in one report."""

    x: float
    y: float
    label: str


class Curve(NamedTuple):
    """The values of one target, or of the whole report."""

    colour: int | None
    dots: list[Dot]

    @property
    def steps(self) -> list[tuple[Dot, Dot]]:
        return list(pairwise(self.dots))


class Plot(NamedTuple):
    """One figure through the reports, with its labels as text."""

    title: str
    latest: str
    """Empty if there are several curves."""
    ticks: list[str]
    """At the top, the middle and the bottom."""
    curves: list[Curve]


class Cell(NamedTuple):
    """Neighbouring reports in which a scenario had the same results."""

    start: int
    width: int
    kind: str
    share: float
    """Of its height, the part that is drawn as failed."""
    label: str


def targets(trend: Trend) -> list[str]:
    """In the order of their colours."""
    return list(dict.fromkeys(target for point in trend.reports for target in point.targets))


def position(trend: Trend, at: int) -> float:
    """Reports are evenly spaced, since some have no date."""
    return round(100 * (at + 0.5) / len(trend.reports), 2)


def plots(trend: Trend) -> list[Plot]:
    """The pass rate first. A figure that no report has gets no plot."""

    def by_target(value: Callable[[Figures], float | None]) -> dict[str | None, list[float | None]]:
        return {
            name: [value(point.targets[name]) if name in point.targets else None for point in trend.reports]
            for name in targets(trend)
        }

    cost = "Cost, at least" if any(point.cost_is_partial for point in trend.reports) else "Cost"
    found = [
        _plot(trend, "Pass rate", by_target(lambda each: each.pass_rate), "{:.1%}".format, is_rate=True),
        _plot(trend, "Time", {None: [point.duration or None for point in trend.reports]}, seconds),
        _plot(trend, "Median latency", by_target(lambda each: each.latency), seconds),
        _plot(trend, "Tokens", by_target(lambda each: each.tokens), "{:,.0f}".format),
        _plot(trend, cost, {None: [point.cost for point in trend.reports]}, money),
    ]
    return [plot for plot in found if plot]


def _plot(
    trend: Trend,
    title: str,
    series: Mapping[str | None, Sequence[float | None]],
    spell: Callable[[float], str],
    *,
    is_rate: bool = False,
) -> Plot | None:
    if not (known := [value for values in series.values() for value in values if value is not None]):
        return None
    low, high = (min(0.8, int(min(known) * 5) / 5), 1.0) if is_rate else (0.0, max(known) or 1.0)
    curves = []
    for name, values in series.items():
        of = f", {name}" if name else ""
        dots = [
            Dot(
                position(trend, at),
                round(100 * (high - y) / (high - low), 2),
                f"{spell(y)}{of}: {report_name(trend, at)}",
            )
            for at, y in enumerate(values)
            if y is not None
        ]
        curves.append(Curve(None if name is None else targets(trend).index(name) % COLOURS, dots))
    ticks = [f"{value:.0%}" if is_rate else spell(value) if value else "0" for value in (high, (high + low) / 2, low)]
    latest = next(iter(series.values()))[-1] if len(series) == 1 else None
    return Plot(title, "" if latest is None else spell(latest), ticks, curves)


def cells(scenario: ScenarioTrend) -> Iterator[Cell]:
    """Equal neighbours are joined, which keeps the page of a large and steady suite small."""
    at = 0
    for counts, same in groupby(scenario.history):
        width = len(list(same))
        if counts:
            where = f"#{at + 1}" if width == 1 else f"Each of #{at + 1} to #{at + width}"
            share = round(counts.failed / counts.decided, 2) if counts.decided else 0
            yield Cell(at, width, _kind(counts), share, f"{where}: {counts_text(counts)}")
        at += width


def _kind(counts: Counts) -> str:
    return "passed" if counts.decided else "error" if counts.error or counts.unsure else "skipped"
