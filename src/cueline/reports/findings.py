"""What went wrong in a result, where in the file, and in how many of its runs."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from cueline.model.results import Repeats, RunResult, ScenarioResult, title_of
from cueline.model.verdict import Outcome
from cueline.reports.text import defused, shown_path, visible
from cueline.support.errors import Problem

_HAPPENED = {Outcome.FAILED: "failed", Outcome.ERROR: "had an error", Outcome.UNSURE: "was unsure"}
FINE = (Outcome.PASSED, Outcome.SKIPPED)


class Finding(NamedTuple):
    """One thing that went wrong, at its place in a file."""

    outcome: Outcome
    file: str
    line: int
    message: str


def with_several_targets(results: Sequence[ScenarioResult]) -> list[ScenarioResult]:
    """The results of the scenarios that were played against more than one target."""
    if len({result.target for result in results}) < 2:
        return []
    counts = Counter(id for id, _ in {(result.id, result.target) for result in results})
    return [result for result in results if counts[result.id] > 1]


def titled(results: Sequence[ScenarioResult], *, all_targets: bool = False) -> list[ScenarioResult]:
    """The results for a reader: the target follows the name of a scenario that has several, or of every scenario."""
    ids = {result.id for result in (results if all_targets else with_several_targets(results)) if result.target}
    return [replace(each, name=title_of(each.name, each.target)) if each.id in ids else each for each in results]


def went_wrong(result: ScenarioResult) -> bool:
    """Whether the outcome is `failed`, `error` or `unsure`."""
    return result.outcome not in FINE


def distinct_warnings(results: Iterable[ScenarioResult]) -> list[Problem]:
    """Each warning once. The rows of a table, and the scenarios under one `always` check, share warnings."""
    return list(dict.fromkeys(warning for result in results for warning in result.warnings))


def full_reason(result: ScenarioResult) -> str:
    """The reason for an error together with the warnings, which under `strict` are its cause."""
    if result.reason and result.outcome is Outcome.ERROR:
        return "\n".join([result.reason, *map(str, result.warnings)])
    return result.reason


def findings(result: ScenarioResult) -> list[Finding]:
    """What went wrong: at least one finding, and at most one for each place. The deciding ones come first."""
    own = Finding(result.outcome, result.file, result.line, full_reason(result) or result.outcome.value)
    found = [own] if result.reason else []
    found += [finding for run in result.runs for finding in _of_run(run, result)]
    places: dict[tuple[str, int], Finding] = {}
    for finding in sorted(found, key=lambda each: each.outcome is not result.outcome):
        places.setdefault((finding.file, finding.line), finding)
    return list(places.values()) or [own]


def first_problem(run: RunResult, result: ScenarioResult) -> str:
    """Why one of the result's runs did not pass, safe to print."""
    deciding = (finding.message for finding in _of_run(run, result) if finding.outcome is run.outcome)
    return defused(visible(next(deciding, run.reason)))


def _of_run(run: RunResult, result: ScenarioResult) -> Iterator[Finding]:
    for turn in run.turns:
        if turn.error is not None:
            yield Finding(Outcome.ERROR, result.file, turn.line, turn.error)
        for check in turn.checks:
            if check.outcome not in FINE:
                yield Finding(check.outcome, check.file or result.file, check.line, f"{check.name}: {check.reason}")
    if run.reason and run.outcome not in FINE:
        yield Finding(Outcome.ERROR, result.file, result.line, run.reason)


def rate_text(repeats: Repeats) -> str:
    """Such as `9/10 passed (95% interval 60% to 98%), 8 needed`."""
    low, high = repeats.interval
    return f"{repeats.passed}/{repeats.played} passed (95% interval {low:.0%} to {high:.0%}), {repeats.needed} needed"


def problem_counts(result: ScenarioResult, root: Path | None = None) -> Iterator[str]:
    """Which check did not pass how often, the most frequent first."""
    counts: Counter[str] = Counter()
    for run in result.runs:
        counts.update(list(dict.fromkeys(_problems_of(run, result.file, root))))
    for problem, count in counts.most_common():
        yield f"{problem} in {count} of {len(result.runs)} runs"


def _problems_of(run: RunResult, file: str, root: Path | None) -> Iterator[str]:
    for turn in run.turns:
        if turn.error is not None:
            yield f"{shown_path(file, root)}:{turn.line}: the target had an error"
        for check in turn.checks:
            if check.outcome in _HAPPENED:
                yield f"{shown_path(check.file or file, root)}:{check.line}: {check.name} {_HAPPENED[check.outcome]}"
    if run.reason and run.outcome is not Outcome.SKIPPED:
        yield "there was an error outside the turns"
