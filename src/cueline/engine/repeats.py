"""Turns the runs of a scenario into its one outcome."""

from collections import Counter
from collections.abc import Sequence
from math import ceil

from cueline.engine.plan import Plan, result_of
from cueline.engine.warnings import add_warnings, excused_shared_checks
from cueline.model.results import Repeats, RunResult, ScenarioResult
from cueline.model.settings import Settings
from cueline.model.verdict import Outcome, worst
from cueline.support.intervals import wilson


def passes_needed(settings: Settings) -> int:
    """How many of the runs must pass."""
    if settings.required is not None:
        return settings.required
    # The product may be a little too high: 0.7 * 10 need not be 7, while 7 / 10 is exactly the float 0.7.
    near = max(ceil(settings.pass_rate * settings.runs) - 1, 1)
    return next(count for count in range(near, settings.runs + 1) if count / settings.runs >= settings.pass_rate)


def is_decided(counts: Counter[Outcome], settings: Settings) -> bool:
    """Whether the remaining runs cannot change the outcome. `counts` has the outcomes of those that finished."""
    return len({_outcome(counts, rest, settings) for rest in (Outcome.PASSED, Outcome.FAILED, Outcome.ERROR)}) == 1


def _outcome(counts: Counter[Outcome], rest: Outcome, settings: Settings) -> Outcome:
    """The scenario's outcome if all the remaining runs end as `rest`."""
    counts = counts + Counter({rest: settings.runs - counts.total()})
    needed = passes_needed(settings)
    if counts[Outcome.PASSED] >= needed:
        return Outcome.PASSED
    if counts.total() - counts[Outcome.FAILED] < needed:
        return Outcome.FAILED
    return worst(counts.keys() - {Outcome.PASSED, Outcome.FAILED})


def conclude(plan: Plan, runs: Sequence[RunResult]) -> ScenarioResult:
    """The scenario's result. A run that never finished counts as an error, so it decides nothing."""
    settings, reason = plan.settings, ""
    ordered = sorted(runs, key=lambda run: run.number)
    if settings.runs == len(runs) == 1:
        outcome = runs[0].outcome
    else:
        outcome = _outcome(Counter(run.outcome for run in runs), Outcome.ERROR, settings)
    if outcome is Outcome.SKIPPED:
        reason = next(run.reason for run in ordered if run.outcome is outcome)
    if (xfail := plan.scenario.xfail) is not None:
        if outcome is Outcome.PASSED:
            outcome, reason = Outcome.FAILED, f"passed, but is marked as a known failure ({xfail}). Remove 'xfail'."
        elif outcome is Outcome.FAILED and any(map(had_error, ordered)):
            outcome, reason = Outcome.ERROR, f"a known failure ({xfail}), but 'xfail' does not excuse an error"
        elif outcome is Outcome.FAILED:
            outcome, reason = Outcome.SKIPPED, f"known failure: {xfail}"
    result = result_of(plan.scenario, plan.target_name, outcome, reason, ordered)
    warnings = [warning for run in ordered for warning in run.warnings]
    add_warnings(
        result, [*warnings, *plan.late_spans, *excused_shared_checks(result, settings)], strict=settings.strict
    )
    if settings.runs > 1:
        passed = sum(run.outcome is Outcome.PASSED for run in runs)
        interval = wilson(passed, len(runs))
        result.repeats = Repeats(passed, len(runs), passes_needed(settings), interval, settings.stop_early)
    if plan.named:
        plan.named.correct(result, strict=settings.strict)
    return result


def had_error(run: RunResult) -> bool:
    """Whether anything in the run could not be tested, also if a failure outranks that."""
    if (run.reason and run.outcome is not Outcome.SKIPPED) or any(turn.error is not None for turn in run.turns):
        return True
    return any(check.outcome is Outcome.ERROR for turn in run.turns for check in turn.checks)
