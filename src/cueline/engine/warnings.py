"""Adds warnings to a scenario's result, and applies the setting `strict`."""

from collections.abc import Iterable

from cueline.core.errors import Problem
from cueline.core.results import ScenarioResult
from cueline.core.verdict import Outcome


def add_warnings(result: ScenarioResult, warnings: Iterable[Problem], *, strict: bool) -> None:
    """Under `strict`, a pass or an expected failure that has a warning becomes an error."""
    result.warnings = tuple(dict.fromkeys((*result.warnings, *warnings)))
    is_expected_failure = result.outcome is Outcome.SKIPPED and any(
        run.outcome is Outcome.FAILED for run in result.runs
    )
    if strict and result.warnings and (result.outcome is Outcome.PASSED or is_expected_failure):
        result.outcome = Outcome.ERROR
        result.reason = "it has a warning, and 'strict' is set"
