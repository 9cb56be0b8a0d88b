"""Reads many results files into one history: in order of time, with shards joined and copies left out."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from msgspec.structs import replace

from cueline.analysis.compare.comparison import Side
from cueline.analysis.trend.findings import trend
from cueline.analysis.trend.tracks import Entries, Entry
from cueline.analysis.trend.values import Figures, Point, Trend
from cueline.model.results import Report, RunKey
from cueline.reports.reading import read_report
from cueline.reports.text import counted
from cueline.reports.usage import Spent, costs_of, percentile, spent_by_target
from cueline.support.disk import real_path
from cueline.support.errors import UsageError
from cueline.support.intervals import wilson

_UNDATED = datetime.min.replace(tzinfo=UTC)
_LONGEST_WAIT = timedelta(hours=12)
"""Shards that start further apart belong to different runs."""


@dataclass
class _File:
    name: str
    head: Report
    """The report without its scenarios."""
    entries: Entries
    spent: dict[str, Spent]
    costs: dict[str, float]
    cost_is_partial: bool
    duration_of_runs: float

    @property
    def time(self) -> datetime:
        return datetime.fromisoformat(self.head.started) if self.head.started else _UNDATED

    @property
    def targets(self) -> set[str]:
        return {key.target for key in self.entries}


def read_trend(paths: Sequence[Path]) -> Trend:
    """The trend of these files. Raises `UsageError` if one cannot be read, or if none has a scenario."""
    warnings: list[str] = []
    files: dict[Path, _File] = {}
    for path in paths:
        if (real := real_path(path)) in files:
            warnings.append(f"{path} is given twice, and counts once.")
        else:
            files[real] = _read(path)
    warnings += [f"{each.name} has no scenario, and is left out." for each in files.values() if not each.entries]
    # The sort is stable, so files with no date stay in the order given.
    ordered = sorted((each for each in files.values() if each.entries), key=lambda each: each.time)
    if not ordered:
        raise UsageError("these results have no scenario. See the runs that made them.")
    singles = _without_copies([[each] for each in ordered], warnings)
    # Again, since a merged report may be given beside its shards.
    runs = _without_copies(_with_shards_joined(each for (each,) in singles), warnings)
    points = [_point(run) for run in runs]
    warnings += [
        f"The run of {point.files[0]} lacks {counted(point.missing_shards, 'shard')}."
        for point in points
        if point.missing_shards
    ]
    return trend(points, [_entries(run) for run in runs], warnings)


def _read(path: Path) -> _File:
    report = read_report(path)
    entries: Entries = {}
    for result in report.scenarios:
        if (key := RunKey.of(result)) in entries:
            raise UsageError(
                f"{path} has '{result.id}' twice for the target '{result.target}'. "
                "Give each scenario and target its own name, and use --runs for repeats."
            )
        entries[key] = Entry.of(result)
    costs, gaps = costs_of(report)
    duration = sum(result.duration for result in report.scenarios)
    head = replace(report, scenarios=[])
    return _File(str(path), head, entries, spent_by_target(report), dict(costs), bool(gaps), duration)


def _entries(run: Sequence[_File]) -> Entries:
    return {key: entry for each in run for key, entry in each.entries.items()}


def _without_copies(runs: Iterable[list[_File]], warnings: list[str]) -> list[list[_File]]:
    """Counting a run twice would make chance look like evidence."""
    kept = []
    seen: dict[object, list[tuple[str, dict[RunKey, Side]]]] = defaultdict(list)
    for run in runs:
        sides = {key: entry.side for key, entry in _entries(run).items()}
        # Without a date, only the measured times tell a copy from another run with the same outcomes.
        mark = run[0].head.started or round(sum(each.duration_of_runs for each in run), 9) or run[0].name
        if original := next((name for name, others in seen[mark] if others == sides), None):
            warnings.append(f"{run[0].name} repeats the results of {original}, which count once.")
        else:
            seen[mark].append((run[0].name, sides))
            kept.append(run)
    return kept


def _with_shards_joined(files: Iterable[_File]) -> list[list[_File]]:
    runs: list[list[_File]] = []
    for file in files:
        # With dates, the nearest run is the likeliest. Without, the first that still lacks this shard is.
        fitting = [run for run in (reversed(runs) if file.head.started else runs) if _belongs(file, run)]
        if fitting:
            next((run for run in fitting if run[0].targets == file.targets), fitting[0]).append(file)
        else:
            runs.append([file])
    return runs


def _belongs(file: _File, run: Sequence[_File]) -> bool:
    shard, first = file.head.shard, run[0].head.shard
    if shard is None or first is None or file.time - run[0].time > _LONGEST_WAIT:
        return False
    same_suite = (shard.suite, shard.count, file.head.commit) == (first.suite, first.count, run[0].head.commit)
    return same_suite and all(each.head.shard != shard for each in run)


def _point(run: Sequence[_File]) -> Point:
    head = run[0].head
    sides: dict[str, list[Side]] = defaultdict(list)
    for key, entry in _entries(run).items():
        if not entry.side.unreadable:
            sides[key.target].append(entry.side)
    costs = [cost for each in run for cost in each.costs.values()]
    return Point(
        files=[each.name for each in run],
        started=head.started,
        commit=head.commit,
        label=next((each.head.label for each in run if each.head.label), None),
        duration=sum(each.head.duration for each in run),
        cost=sum(costs) if costs else None,
        cost_is_partial=bool(costs) and any(each.cost_is_partial for each in run),
        missing_shards=max(0, head.shard.count - len(run)) if head.shard else 0,
        targets={target: _figures(target, own, run) for target, own in sides.items()},
    )


def _figures(target: str, sides: Sequence[Side], run: Sequence[_File]) -> Figures:
    passed, decided = sum(side.passed for side in sides), sum(side.decided for side in sides)
    spent = [each.spent[target] for each in run if target in each.spent]
    latencies = sorted(latency for each in spent for latency in each.latencies)
    tokens = [each.input_tokens + each.output_tokens for each in spent if each.unmeasured < each.replies]
    costs = [each.costs[target] for each in run if target in each.costs]
    return Figures(
        passed=passed,
        failed=decided - passed,
        error=sum(side.error for side in sides),
        unsure=sum(side.unsure for side in sides),
        skipped=sum(side.skipped for side in sides),
        pass_rate=passed / decided if decided else None,
        interval=wilson(passed, decided) if decided else None,
        latency=percentile(latencies, 50) if latencies else None,
        tokens=sum(tokens) if tokens else None,
        cost=sum(costs) if costs else None,
    )
