"""The page for the results of a suite. Where a scenario met several targets, it has a column for each."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from cueline.model.results import Report, RunKey, ScenarioResult
from cueline.model.verdict import Outcome
from cueline.reports.findings import FINE
from cueline.reports.html.overview import overview
from cueline.reports.html.rows import Column, Row, flakiness, gist, list_page

_OPEN_AT_FIRST = 3


def render(report: Report) -> str:
    """The whole page."""
    by_key = _by_key(report.scenarios)
    targets = list(dict.fromkeys(result.target for result in report.scenarios if result.target))
    is_grid = len(targets) > 1 and len(by_key) < len(report.scenarios)
    rows = list(_grid_rows(by_key, targets) if is_grid else _list_rows(by_key, len(targets) > 1))
    rows.sort(key=lambda row: row.tone.rank)
    problems = 0 if is_grid else sum(row.tone not in FINE for row in rows[:_OPEN_AT_FIRST])
    counts = Counter(result.outcome for result in report.scenarios)
    return list_page(
        "report.html.jinja",
        rows,
        [_column(report, target) for target in targets] if is_grid else [],
        opened=1 if len(rows) == 1 else problems,
        groups={outcome.value: outcome for outcome in sorted(counts, key=lambda each: each.rank)},
        overview=overview(report, "result" if is_grid else "scenario"),
    )


def _by_key(results: Sequence[ScenarioResult]) -> dict[str, list[ScenarioResult]]:
    """The results of each row. One that repeats an id and a target gets a row of its own, so that none is hidden."""
    seen: Counter[RunKey] = Counter()
    rows = defaultdict(list)
    for result in results:
        seen[key := RunKey.of(result)] += 1
        rows[result.id + f" ({seen[key]})" * (seen[key] > 1) + " (no target)" * (not result.target)].append(result)
    return rows


def _list_rows(by_key: dict[str, list[ScenarioResult]], name_targets: bool) -> Iterator[Row]:
    for key, [result] in by_key.items():
        labels = [result.target] if name_targets and result.target else []
        yield Row(key, [result], result.outcome, [result.outcome.value], flakiness([result]), labels, gist(result))


def _grid_rows(by_key: dict[str, list[ScenarioResult]], targets: Sequence[str]) -> Iterator[Row]:
    for key, results in by_key.items():
        by_target = {result.target: result for result in results}
        outcomes = [result.outcome.value for result in results]
        worst = min(results, key=lambda result: result.outcome.rank)
        traits = flakiness(results) + ["targets differ"] * (len(set(outcomes)) > 1)
        # An unreadable file has no target, so its one result stands for the whole row.
        cells = results if "" in by_target else [by_target.get(target) for target in targets]
        yield Row(key, cells, worst.outcome, outcomes, traits, gist=gist(worst))


def _column(report: Report, target: str) -> Column:
    counts = Counter(result.outcome for result in report.scenarios if result.target == target)
    return Column(target, f"{counts[Outcome.PASSED]:,}/{counts.total() - counts[Outcome.SKIPPED]:,} passed")
