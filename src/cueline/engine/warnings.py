"""Adds warnings to a scenario's result, and applies the setting `strict`."""

from collections.abc import Iterable, Iterator, Sequence

from cueline.model.results import ScenarioResult
from cueline.model.scenario import Expect
from cueline.model.verdict import Outcome
from cueline.support.errors import Problem


def add_warnings(result: ScenarioResult, warnings: Iterable[Problem], *, strict: bool) -> None:
    """Under `strict`, a pass or an expected failure that has a warning becomes an error."""
    if not (every := (*result.warnings, *warnings)):
        return
    result.warnings = tuple(dict.fromkeys(every))
    is_expected_failure = result.outcome is Outcome.SKIPPED and any(
        run.outcome is Outcome.FAILED for run in result.runs
    )
    if strict and (result.outcome is Outcome.PASSED or is_expected_failure):
        result.outcome = Outcome.ERROR
        result.reason = "it has a warning, and 'strict' is set"


def excused_always(result: ScenarioResult, always: Sequence[Expect]) -> Iterator[Problem]:
    """A warning for each check of `always` that failed in a scenario which `xfail` or a pass rate lets through."""
    if not always or result.outcome not in (Outcome.PASSED, Outcome.SKIPPED):
        return
    excuse = "the pass rate" if result.outcome is Outcome.PASSED else "'xfail'"
    for turn in (turn for run in result.runs if run.outcome is Outcome.FAILED for turn in run.turns):
        # They are the last checks of each turn.
        for expect, check in zip(always, turn.checks[-len(always) :], strict=False):
            if check.outcome is Outcome.FAILED:
                message = (
                    f"{expect.name}: this check of 'always' failed in '{result.name}', and {excuse} excused it: "
                    f"{check.reason}. Fix the agent, or move the check to the scenarios that it must hold for."
                )
                yield Problem(expect.location.file, expect.location.line, message)
