"""Decides which scenarios and suites got worse, and which are only flaky."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from cueline.analysis.compare.comparison import LEVEL, Side
from cueline.analysis.compare.significance import Table, holm, pass_rates
from cueline.analysis.trend.change_points import Course, Series, Split, course, varies
from cueline.analysis.trend.tracks import Entries, Track, tracks
from cueline.analysis.trend.values import Counts, Drop, Point, ScenarioTrend, Status, TargetTrend, Trend


def trend(points: Sequence[Point], reports: Sequence[Entries], warnings: Sequence[str] = ()) -> Trend:
    """Tests the reports, which are in order of time. `points` has the figures of each."""
    found = tracks(reports)
    passes = [
        {at: (side.passed, side.decided) for at, side in each.comparable.items() if side.decided} for each in found
    ]
    # Pass rates leave errors out, so an agent that mostly crashes would otherwise look unchanged.
    no_errors = [
        {at: (side.played - side.error, side.played) for at, side in each.comparable.items() if side.played}
        for each in found
    ]
    courses, error_courses = _courses(passes), _courses(no_errors)
    scenarios = [_scenario(*each, len(points)) for each in zip(found, passes, courses, error_courses, strict=True)]
    errors = _suite_drops(found, no_errors, error_courses)
    suites = [
        TargetTrend(target=target, drop=drop, errors_since=rise.since if (rise := errors[target]) else None)
        for target, drop in _suite_drops(found, passes, courses).items()
    ]
    is_worse = any(each.status == "worse" for each in scenarios) or any(each.drop for each in suites)
    compared = any(track.current and len(series) > 1 for track, series in zip(found, passes, strict=True))
    return Trend(
        verdict="worse" if is_worse else "no evidence" if compared else None,
        warnings=[*warnings, *_warnings(found, scenarios)],
        reports=list(points),
        suites=suites,
        scenarios=scenarios,
    )


def _courses(series: Sequence[Series]) -> list[Course]:
    """The course of each series, with p-values corrected for their number.

    A series in which every run ended alike cannot raise a false alarm, so it is not counted.
    """
    tested = [at for at, each in enumerate(series) if len(each) > 1 and varies(each)]
    found = [course([series[at]], LEVEL / len(tested)) for at in tested]
    courses = [Course(0, [], None)] * len(series)
    for at, each, p in zip(tested, found, holm([each.now.p if each.now else 1.0 for each in found]), strict=True):
        past = [drop._replace(p=drop.p * len(tested)) for drop in each.past if drop.p * len(tested) <= LEVEL]
        courses[at] = Course(each.start, past, each.now and each.now._replace(p=p))
    return courses


def _suite_drops(found: Sequence[Track], series: Sequence[Series], courses: Sequence[Course]) -> dict[str, Drop | None]:
    """For each target, a significant drop over its scenarios. Many may break before any one of them can show it."""
    groups: dict[str, list[Series]] = defaultdict(list)
    for track, each, own in zip(found, series, courses, strict=True):
        if track.current and not track.latest.unreadable:
            groups[track.target].append(_since(each, own.start))
    drops: dict[str, Drop | None] = dict.fromkeys(groups)
    for target, group in groups.items():
        # With one series that varies, this would only repeat that scenario's own test.
        if len(varying := [each for each in group if varies(each)]) < 2:
            continue
        found_course = course(varying, LEVEL)
        if (split := found_course.now) and (p := split.p * len(groups)) <= LEVEL:
            tables = [table for each in group if (table := _table(_since(each, found_course.start), split.since))]
            drops[target] = _drop(split._replace(tables=tables, p=p))
    return drops


def _since(series: Series, start: int) -> Series:
    return {at: counts for at, counts in series.items() if at >= start}


def _table(series: Series, since: int) -> Table | None:
    sides = ([counts for at, counts in series.items() if (at >= since) == is_new] for is_new in (False, True))
    sums = [sum(column) for side in sides for column in zip(*side, strict=True)]
    return Table(*sums) if len(sums) == len(Table._fields) else None


def _drop(split: Split) -> Drop:
    old, new = pass_rates(split.tables)
    return Drop(
        since=split.since,
        until=split.until,
        old_rate=old,
        new_rate=new,
        old_runs=sum(table.old_runs for table in split.tables),
        new_runs=sum(table.new_runs for table in split.tables),
        p=split.p,
    )


def _scenario(track: Track, series: Series, own: Course, errors: Course, reports: int) -> ScenarioTrend:
    status = _status(track, series, own)
    return ScenarioTrend(
        id=track.id,
        target=track.target,
        status=status,
        drop=_drop(own.now) if own.now and (own.now.p <= LEVEL or status == "suspected") else None,
        past_drops=[_drop(each) for each in own.past],
        errors_since=errors.now.since if track.current and errors.now and errors.now.p <= LEVEL else None,
        edited=track.edited,
        history=[_counts(track.sides[at]) if at in track.sides else None for at in range(reports)],
    )


def _status(track: Track, series: Series, own: Course) -> Status:
    if not track.current:
        return "absent"
    if not track.latest.decided and not track.latest.untested:
        return "skipped"
    if own.now and own.now.p <= LEVEL:
        return "worse"
    if track.latest.untested:
        return "untested"
    if own.now and _stopped_passing(own.now.tables[0]):
        return "suspected"
    # A drop that was not significant is as good as noise, so it does not wipe the record clean.
    is_noise = not own.past and next(iter(series.values()))[0] > 0
    if _is_flaky(series if is_noise else _since(series, own.start)):
        return "flaky"
    if not track.latest.passed:
        return "failing"
    return "recovered" if own.past else "passing"


def _stopped_passing(table: Table) -> bool:
    return table.old_passed == table.old_runs and not table.new_passed


def _is_flaky(series: Series) -> bool:
    """Runs of one report disagree, or the outcome changed and changed back."""
    rates = [passed / runs for passed, runs in series.values()]
    return any(0 < rate < 1 for rate in rates) or sum(old != new for old, new in pairwise(rates)) > 1


def _counts(side: Side) -> Counts:
    if not (side.played or side.skipped):
        return Counts(error=1) if side.untested else Counts(skipped=1)
    return Counts(passed=side.passed, failed=side.failed, error=side.error, unsure=side.unsure, skipped=side.skipped)


def _warnings(found: Sequence[Track], scenarios: Sequence[ScenarioTrend]) -> Iterator[str]:
    sides = [side for track in found for side in track.sides.values()]
    if any(side.replayed for side in sides):
        yield "Some results were replayed from recordings. They repeat old runs, so they overstate the evidence."
    if any(side.stop_early for side in sides):
        yield "Some results were set to stop early, which biases pass rates and p-values. Run with --no-stop-early."
    changes = (pair for track in found for pair in pairwise(side.target for side in track.sides.values()))
    for old, new in dict.fromkeys(pair for pair in changes if pair[0] != pair[1]):
        yield f"The target '{new}' took the place of '{old}', so their results are one history."
    for each in scenarios:
        if each.drop and each.status in ("absent", "skipped"):
            yield f"'{each.id}' ({each.target}) was worse when last played. It is {each.status} now, and fails nothing."
