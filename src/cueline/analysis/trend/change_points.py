"""Finds the report since which a pass rate is lower, and how likely chance alone is to give such a drop.

The functions take one series for a scenario, or several for a suite. Reports are known by their place in time.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate, pairwise
from math import exp, lgamma, log
from typing import NamedTuple

from cueline.analysis.compare.comparison import LEVEL
from cueline.analysis.compare.significance import Table, exact_test

Series = Mapping[int, tuple[int, int]]
"""By report, in order: the runs that passed, and the runs that count. A report with no such run is left out."""

_MOST_STEPS = 500_000
"""The exact correction is given up beyond this. With so many runs, Bonferroni's loses little."""


class Split(NamedTuple):
    """A drop: the reports from `since` on, against those before it."""

    since: int
    until: int | None
    """The first report after the drop, if it is over."""
    tables: list[Table]
    p: float
    """Corrected for having tried every report as `since`."""


class Course(NamedTuple):
    """What happened to a pass rate."""

    start: int
    """The report at which it last rose or recovered. Earlier ones are no measure of what is normal now."""
    past: list[Split]
    """The drops that are over. They need not be significant."""
    now: Split | None
    """The likeliest drop since `start`. It need not be significant."""


def varies(series: Series) -> bool:
    """Whether some runs passed and some did not. Otherwise no test can find a change."""
    return 0 < sum(passed for passed, _ in series.values()) < sum(runs for _, runs in series.values())


def course(group: Sequence[Series], level: float) -> Course:
    """Follows the pass rate of one or more series, each of which varies. `level` is the p-value that will matter."""
    history = _History(group)
    start, fell, past = 0, None, []
    for (earlier, at), (_, end) in pairwise(history.periods()):
        if history.rate(at, end) < history.rate(earlier, at):
            fell = at if fell is None else fell
        elif fell is None:
            start = at
        elif exact_test(history.tables(start, fell, at, end)).worse > LEVEL:
            past.append(history.drop(start, at, level))
            start, fell = at, None
    now = history.drop(start, len(history.reports), level)
    if now and (again := history.passing_again(now)) is not None:
        past.append(history.drop(start, again, level))
        start, now = again, None
    return Course(history.reports[start], [each for each in past if each], now)


class _History:
    """Running totals. Its methods take positions in `reports`, and a range excludes its end."""

    def __init__(self, group: Sequence[Series]) -> None:
        self.reports = sorted({report for series in group for report in series})
        rows = [[series.get(report, (0, 0)) for report in self.reports] for series in group]
        self._totals = [
            (list(accumulate((each for each, _ in row), initial=0)), list(accumulate((n for _, n in row), initial=0)))
            for row in rows
        ]
        self._runs = [sum(column) for column in zip(*(runs for _, runs in self._totals), strict=True)]
        # Each series is moved to the common pass rate, so that adding an easy scenario does not look like a rise.
        common = sum(passed[-1] for passed, _ in self._totals) / self._runs[-1]
        self._passed = [
            sum(passed[at] + runs[at] * (common - passed[-1] / runs[-1]) for passed, runs in self._totals)
            for at in range(len(self._runs))
        ]

    def rate(self, start: int, end: int) -> float:
        return (self._passed[end] - self._passed[start]) / (self._runs[end] - self._runs[start])

    def _fit(self, start: int, end: int) -> float:
        return _log_likelihood(self._passed[end] - self._passed[start], self._runs[end] - self._runs[start])

    def tables(self, start: int, end: int, new_start: int, new_end: int) -> list[Table]:
        tables = (
            Table(p[end] - p[start], n[end] - n[start], p[new_end] - p[new_start], n[new_end] - n[new_start])
            for p, n in self._totals
        )
        return [table for table in tables if table.old_runs and table.new_runs]

    def periods(self) -> list[tuple[int, int]]:
        """The ranges of steady pass rate that fit best, where each further range costs a penalty."""
        count = len(self.reports)
        penalty = log(count) + 1.5
        best, starts, candidates = [0.0], [0], [0]
        for end in range(1, count + 1):
            fits = [(best[start] + self._fit(start, end), start) for start in candidates]
            fit, start = max(fits)
            best.append(fit - penalty)
            starts.append(start)
            # A start that is behind by a whole penalty can never catch up.
            candidates = [start for fit, start in fits if fit >= best[end]] + [end]
        bounds = [count]
        while bounds[-1]:
            bounds.append(starts[bounds[-1]])
        return list(pairwise(reversed(bounds)))

    def drop(self, start: int, end: int, level: float) -> Split | None:
        """The likeliest drop within a range, if the pass rate is lower after any of its reports."""
        places = [at for at in range(start + 1, end) if self.rate(at, end) < self.rate(start, at) - 1e-9]
        if not places:
            return None
        at = max(places, key=lambda at: self._fit(start, at) + self._fit(at, end))
        if not (tables := self.tables(start, at, at, end)):
            return None
        p = exact_test(tables).worse
        sizes = [after - before for before, after in pairwise(self._runs[start : end + 1])]
        corrected = min(1.0, p * (len(sizes) - 1))
        if len(self._totals) == 1 and len(sizes) > 2 and p <= level and corrected > 1e-6:
            corrected = _any_split(sizes, tables[0]) or corrected
        return Split(self.reports[at], self.reports[end] if end < len(self.reports) else None, tables, corrected)

    def passing_again(self, drop: Split) -> int | None:
        """Where the latest unbroken passes begin, if they are too many for the pass rate during the drop.

        So a scenario that failed every night is cleared by one pass, which is too little to form a period.
        """
        since = self.reports.index(drop.since)
        at = end = len(self.reports)
        while at > since + 1 and all(p[end] - p[at - 1] == n[end] - n[at - 1] for p, n in self._totals):
            at -= 1
        chance = 1.0
        for table in self.tables(since, at, at, end):
            chance *= (table.old_passed / table.old_runs) ** table.new_runs
        return at if chance <= LEVEL else None


def _log_likelihood(passed: float, runs: int) -> float:
    if not 0 < passed < runs:
        return 0.0
    return passed * log(passed / runs) + (runs - passed) * log((runs - passed) / runs)


def _any_split(sizes: Sequence[int], seen: Table) -> float | None:
    """How likely a drop as strong as `seen` is at any report, if the failures fell on the runs at random.

    `sizes` has the runs of each report. With two reports this is Fisher's test. `None` if it would take too long.
    """
    runs = seen.old_runs + seen.new_runs
    failures = runs - seen.old_passed - seen.new_passed
    if runs * failures > _MOST_STEPS:
        return None
    strength = _log_likelihood(seen.old_passed, seen.old_runs) + _log_likelihood(seen.new_passed, seen.new_runs)
    ways = _log_binomial(runs)
    # `chances` is by the number of failures so far, and covers the arrangements that showed no such drop yet.
    chances, played, total = {0: 1.0}, 0, 0.0
    for size in sizes[:-1]:
        left, played = runs - played, played + size
        following: dict[int, float] = {}
        for failed, chance in chances.items():
            rest = failures - failed
            for more in range(max(0, size - left + rest), min(size, rest) + 1):
                step = exp(ways(rest, more) + ways(left - rest, size - more) - ways(left, size))
                following[failed + more] = following.get(failed + more, 0.0) + chance * step
        chances = {}
        for failed, chance in following.items():
            fit = _log_likelihood(failed, played) + _log_likelihood(failures - failed, runs - played)
            if failed * runs < failures * played and fit >= strength - 1e-9:
                total += chance
            elif chance > 1e-18:
                chances[failed] = chance
    return min(1.0, total)


def _log_binomial(most: int) -> Callable[[int, int], float]:
    factorials = [lgamma(count + 1) for count in range(most + 1)]
    return lambda count, chosen: factorials[count] - factorials[chosen] - factorials[count - chosen]
