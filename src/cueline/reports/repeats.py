"""Words for a scenario that was played several times."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from cueline.model.results import Repeats, RunResult, ScenarioResult
from cueline.model.verdict import Outcome
from cueline.reports.text import shown_path

_HAPPENED = {Outcome.FAILED: "failed", Outcome.ERROR: "had an error", Outcome.UNSURE: "was unsure"}


def rate_text(repeats: Repeats) -> str:
    low, high = repeats.interval
    return f"{repeats.passed}/{repeats.played} passed (95% interval {low:.0%} to {high:.0%}), {repeats.needed} needed"


def trouble_counts(result: ScenarioResult, root: Path | None = None) -> Iterator[str]:
    """Which check did not pass how often, the most frequent first."""
    counts: Counter[str] = Counter()
    for run in result.runs:
        counts.update(list(dict.fromkeys(_troubles(run, result.file, root))))
    for trouble, count in counts.most_common():
        yield f"{trouble} in {count} of {len(result.runs)} runs"


def _troubles(run: RunResult, file: str, root: Path | None) -> Iterator[str]:
    for turn in run.turns:
        if turn.error is not None:
            yield f"{shown_path(file, root)}:{turn.line}: the target had an error"
        for check in turn.checks:
            if check.outcome in _HAPPENED:
                yield f"{shown_path(check.file or file, root)}:{check.line}: {check.name} {_HAPPENED[check.outcome]}"
    if run.reason and run.outcome is not Outcome.SKIPPED:
        yield "there was an error outside the turns"
