"""Turns the runs of a scenario into its one outcome."""

from collections.abc import Sequence

from cueline.engine.plan import Plan, result_of
from cueline.engine.warnings import add_warnings, excused_always
from cueline.model.results import Repeats, RunResult, ScenarioResult
from cueline.model.settings import Settings
from cueline.model.verdict import Outcome, worst
from cueline.support.intervals import wilson


def passes_needed(settings: Settings) -> int:
    if settings.required is not None:
        return settings.required
    # Dividing, not multiplying: 7 / 10 is exactly the float 0.7, while 0.7 * 10 need not be 7.
    return next(count for count in range(1, settings.runs + 1) if count / settings.runs >= settings.pass_rate)


def outcome_of(outcomes: Sequence[Outcome], needed: int) -> Outcome:
    passed = outcomes.count(Outcome.PASSED)
    undecided = [outcome for outcome in outcomes if outcome not in (Outcome.PASSED, Outcome.FAILED)]
    if passed >= needed:
        return Outcome.PASSED
    if passed + len(undecided) < needed:
        return Outcome.FAILED
    return worst(undecided)


def _outcome_if_rest(rest: Outcome, runs: Sequence[RunResult], settings: Settings) -> Outcome:
    return outcome_of([run.outcome for run in runs] + [rest] * (settings.runs - len(runs)), passes_needed(settings))


def is_decided(runs: Sequence[RunResult], settings: Settings) -> bool:
    """Whether the remaining runs cannot change the verdict."""
    return (
        len({_outcome_if_rest(rest, runs, settings) for rest in (Outcome.PASSED, Outcome.FAILED, Outcome.ERROR)}) == 1
    )


def conclude(plan: Plan, runs: Sequence[RunResult]) -> ScenarioResult:
    """A run that never finished counts as an error, so it decides nothing."""
    ordered = sorted(runs, key=lambda run: run.number)
    outcome, reason = _outcome_if_rest(Outcome.ERROR, ordered, plan.settings), ""
    if outcome is Outcome.SKIPPED:
        reason = next(run.reason for run in ordered if run.outcome is outcome)
    if (xfail := plan.scenario.xfail) is not None:
        if outcome is Outcome.PASSED:
            outcome, reason = Outcome.FAILED, f"passed, but is marked as a known failure ({xfail}). Remove 'xfail'."
        elif outcome is Outcome.FAILED and any(map(_had_error, ordered)):
            outcome, reason = Outcome.ERROR, f"a known failure ({xfail}), but 'xfail' does not excuse an error"
        elif outcome is Outcome.FAILED:
            outcome, reason = Outcome.SKIPPED, f"known failure: {xfail}"
    result = result_of(plan.scenario, plan.target_name, outcome, reason, ordered)
    warnings = (*plan.scenario.warnings, *(warning for run in ordered for warning in run.warnings))
    add_warnings(result, (*warnings, *excused_always(result, plan.settings.always)), strict=plan.settings.strict)
    if plan.settings.runs > 1:
        passed = sum(run.outcome is Outcome.PASSED for run in runs)
        result.repeats = Repeats(
            passed, len(runs), passes_needed(plan.settings), wilson(passed, len(runs)), plan.settings.stop_early
        )
    return result


def _had_error(run: RunResult) -> bool:
    if (run.reason and run.outcome is not Outcome.SKIPPED) or any(turn.error is not None for turn in run.turns):
        return True
    return any(check.outcome is Outcome.ERROR for turn in run.turns for check in turn.checks)
