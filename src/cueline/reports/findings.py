"""What went wrong in a result, each thing at its place in a file."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cueline.model.results import RunResult, ScenarioResult
from cueline.model.verdict import Outcome
from cueline.reports.text import defused, visible
from cueline.support.errors import Problem

FINE = (Outcome.PASSED, Outcome.SKIPPED)


class Finding(NamedTuple):
    outcome: Outcome
    file: str
    line: int
    message: str


def went_wrong(result: ScenarioResult) -> bool:
    return result.outcome not in FINE


def distinct_warnings(results: Iterable[ScenarioResult]) -> list[Problem]:
    """Rows of a table, and scenarios under one `always` check, share warnings. Each counts once."""
    return list(dict.fromkeys(warning for result in results for warning in result.warnings))


def full_reason(result: ScenarioResult) -> str:
    """The reason for an error together with the warnings, which under `strict` are its cause."""
    if result.reason and result.outcome is Outcome.ERROR:
        return "\n".join([result.reason, *map(str, result.warnings)])
    return result.reason


def findings(result: ScenarioResult) -> list[Finding]:
    """At least one, and one for each place at most. Those that decided the outcome come first."""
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
