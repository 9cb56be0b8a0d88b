"""Adds warnings to a scenario's result, and applies the setting `strict`."""

from collections.abc import Iterable, Iterator

from cueline.model.results import CheckResult, RunResult, ScenarioResult
from cueline.model.scenario import Expect
from cueline.model.settings import Settings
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


def excused_shared_checks(result: ScenarioResult, settings: Settings) -> Iterator[Problem]:
    """A warning for each check of `always` or `at_end` whose failure `xfail` or a pass rate lets through."""
    if not settings.shared_checks or result.outcome not in (Outcome.PASSED, Outcome.SKIPPED):
        return
    excuse = "the pass rate" if result.outcome is Outcome.PASSED else "'xfail'"
    failed = (run for run in result.runs if run.outcome is Outcome.FAILED)
    for expect, check in results_of(settings.shared_checks, failed):
        if check.outcome is Outcome.FAILED:
            key = "always" if expect in settings.always else "at_end"
            message = (
                f"{expect.name}: this check of '{key}' failed in '{result.name}', and {excuse} excused it: "
                f"{check.reason}. Fix the agent, or move the check to the scenarios that it must hold for."
            )
            yield Problem(expect.location.file, expect.location.line, message)


def results_of(expects: Iterable[Expect], runs: Iterable[RunResult]) -> Iterator[tuple[Expect, CheckResult]]:
    """Each result that these runs have for one of these checks."""
    wanted = {(expect.location.line, expect.name, expect.detail): expect for expect in expects}
    for check in (check for run in runs for turn in run.turns for check in turn.checks):
        if expect := wanted.get((check.line, check.name, check.detail)):
            yield expect, check
